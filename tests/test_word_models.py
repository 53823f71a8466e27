"""Downloading and converting a word model, and the choice among its converted forms."""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save

from chatbot import ChatbotError
from chatbot.models import conversion
from chatbot.models.config import ENGLISH, MULTILINGUAL, READER, WordsConfig
from chatbot.models.contextual import ContextualWords

TEXTS = ["my wifi keeps dropping", "which card is it", "an intel one", "thanks", "我的订单到哪里了", "no " * 70]
ABSENT = WordsConfig("example/not-downloaded", "0" * 40)
CLOSE = 0.97  # what the probe asks for. Without VNNI, x86 clips large int8 sums, and agrees less than other CPUs


def agreement(words, original):
    """The mean cosine of each token's state with the original model's."""
    with torch.no_grad():
        pairs = [
            (torch.tensor(each.states), original(torch.tensor(each.ids)[None].long()).last_hidden_state[0])
            for each in words.encode(TEXTS)
        ]
    return float(torch.cat([torch.cosine_similarity(*pair, -1) for pair in pairs]).mean())


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """A machine with no network and no downloads."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    sizes = BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2)
    BertModel(sizes).save_pretrained(tmp_path / "tiny")
    shutil.copy(conversion.fetch(ENGLISH) / "tokenizer.json", tmp_path / "tiny")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return conversion.identify(str(tmp_path / "tiny"))


@pytest.mark.parametrize("config", [ENGLISH, MULTILINGUAL, READER], ids=["English", "multilingual", "reader"])
def test_a_message_is_close_to_the_original_and_the_same_in_any_batch(config):
    words = ContextualWords(config)
    assert agreement(words, conversion.load_transformer(config)) > CLOSE
    texts = [*TEXTS, *(f"order {word} is late" for word in "abcdefg" * 8)]
    for text, batched in zip(texts[:12], words.encode(texts), strict=False):
        np.testing.assert_array_equal(words.encode([text])[0].states, batched.states)


def test_float32_is_made_only_when_int8_fails_the_probe(tiny, capfd):
    capfd.readouterr()
    original, words, folder = conversion.load_transformer(tiny), ContextualWords(tiny), conversion.converted(tiny)
    assert capfd.readouterr() == ("", "")
    assert logging.root.isEnabledFor(logging.WARNING)
    assert CLOSE < agreement(words, original) < 0.999_999
    np.testing.assert_array_equal(
        words.encode(["the card", "the shop"])[1].states, words.encode(["the shop"])[0].states
    )
    assert [path.name for path in folder.glob("*.onnx")] == ["int8.onnx"]

    model = onnx.load(folder / "int8.onnx")
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.INT8:
            weights.raw_data = weights.raw_data[::-1]
    onnx.save(model, folder / "int8.onnx")
    assert agreement(ContextualWords(tiny), original) > 0.999_999


@pytest.mark.parametrize("exact", ["0", "1"])
def test_an_adapted_model_is_converted_beside_the_plain_one(tiny, monkeypatch, exact):
    monkeypatch.setenv("CHATBOT_EXACT", exact)
    plain, changed = conversion.load_transformer(tiny), conversion.load_transformer(tiny)
    up, down, layer = torch.randn(32, 2) / 3, torch.randn(2, 3072) / 3, "encoder.layer.0.output.dense"
    changed.get_submodule(layer).weight.data += up @ down
    adapted = ContextualWords(tiny, save({f"{layer}.up": up, f"{layer}.down": down}))
    assert agreement(adapted, changed) > CLOSE > agreement(adapted, plain)
    assert agreement(ContextualWords(tiny), plain) > CLOSE


@pytest.mark.parametrize(
    ("agreeing", "failing", "exact", "chosen"),
    [
        ("int8 int7 float32", "", False, "int8"),
        ("int7 float32", "int8", False, "int7"),
        ("float32", "int8 int7", False, "float32"),
        ("blocks float32", "", False, "blocks"),
        ("float32", "blocks", False, "float32"),
        ("int8 int7 float32", "", True, "float32"),
    ],
)
def test_an_older_folder_serves_offline_in_its_first_form_that_agrees(
    agreeing, failing, exact, chosen, offline, monkeypatch, tmp_path
):
    """Each form multiplies by a factor of its own, and takes one message a call as those folders' forms do."""
    factors = {name: 1 + number for number, name in enumerate(agreeing.split())} | dict.fromkeys(failing.split(), -1)
    monkeypatch.setattr(conversion, "converted", lambda config: tmp_path)
    monkeypatch.setenv("CHATBOT_EXACT", str(int(exact)))
    (tmp_path / "tokenizer.json").write_text(
        '{"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}', encoding="utf-8"
    )
    np.save(tmp_path / "embeddings.npy", np.ones((1, 4), np.float16))
    np.savez(tmp_path / "probe.npz", **dict.fromkeys(("embedded", "states"), np.ones((1, 3, 4), np.float32)))
    for name, factor in factors.items():
        graph = f"""<ir_version: 8, opset_import: ["": 17]>
            form (float[1, tokens, 4] embedded) => (float[1, tokens, 4] states) <float factor = {{{factor}}}>
            {{ states = Mul(embedded, factor) }}"""
        onnx.save(onnx.parser.parse_model(graph), tmp_path / f"{name}.onnx")
    assert [each.states.mean() for each in ContextualWords(ABSENT).encode(["a", "b"])] == [factors[chosen]] * 2


def test_a_gpu_does_not_need_the_download_of_a_converted_model(request, monkeypatch):
    words = ContextualWords(ENGLISH)
    conversion.fetch(ENGLISH)
    assert conversion.has_original(ENGLISH)
    request.getfixturevalue("offline")
    monkeypatch.setattr("chatbot.models.runtime.training_device", lambda: torch.device("cuda"))
    np.testing.assert_array_equal(words.encode(["thanks"] * 100)[-1].states, words.encode(["thanks"])[0].states)


def test_a_missing_word_model_says_what_to_do(offline):
    with pytest.raises(ChatbotError, match=r"Cannot download .* Connect to huggingface\.co once, .* HF_ENDPOINT"):
        conversion.fetch(ABSENT)


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.size = 3_000_000 if self.path.endswith(".safetensors") else 10
        self.send_response(200 if "/resolve/" in self.path else 404)
        etag = hashlib.sha1(self.path.encode()).hexdigest()
        for name, value in {"X-Repo-Commit": ABSENT.revision, "ETag": etag, "Content-Length": self.size}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(bytes(self.size))


def test_a_mirror_is_asked_once_and_the_download_shows_its_size_and_progress(tmp_path):
    program = f"""
import logging, sys
from chatbot.models.conversion import WordsConfig, fetch
logging.getLogger("chatbot").setLevel(logging.INFO)
logging.basicConfig()
sys.stderr.isatty = lambda: True
fetch({ABSENT}), fetch({ABSENT})"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        shown = subprocess.run([sys.executable, "-c", program], env=settings, capture_output=True, text=True).stderr
        server.shutdown()
    assert shown.count("Downloading the word model example/not-downloaded (3 MB)") == 1
    assert "3.00M/3.00M" in shown or "3.00MB / 3.00MB" in shown
    assert sum(path.endswith("/config.json") for path in server.asked) == 2  # its HEAD and its GET
