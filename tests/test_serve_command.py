"""`chatbot serve` and `app.py`, as processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from web_support import build_shop

from chatbot.web.serving import bind

APP = [sys.executable, str(Path(__file__).parents[1] / "app.py")]


def test_a_public_server_prints_its_address_and_secret_and_stops_cleanly(tmp_path):
    command = [*APP, "--index", build_shop(tmp_path), "--port", "0", "--public"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CHATBOT_")}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url, _, _, secret = (server.stderr.readline().split()[-1] for _ in range(4))
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert (
                    client.post("/api/reply", json={"text": "When do you close?"}).json()["text"] == "We close at 5pm."
                )
                assert client.get("/api/entries").status_code == 401
                assert client.get("/api/entries", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stderr.read() == ""
    assert server.returncode == 0


@pytest.mark.parametrize(("secret", "words"), [("", "another --port"), ("short", "CHATBOT_SECRET must be")])
def test_a_busy_port_or_a_weak_secret_is_a_short_error(tmp_path, secret, words):
    with bind("127.0.0.1", 0) as taken:
        taken.listen()
        command = [*APP, "--index", tmp_path / "index", "--port", str(taken.getsockname()[1])]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CHATBOT_SECRET": secret})
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert words in result.stderr
    assert not (tmp_path / "index").exists()
