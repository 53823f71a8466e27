"""Reports that can be cited, and `chatbot evaluate --model A --model B`."""

import hashlib
import json
import shlex
import shutil
from importlib.metadata import version

import numpy as np
import pytest
from scipy import stats

from chatbot.evaluation.intervals import bootstrapped, paired_difference
from chatbot.models.config import SHIPPED
from chatbot.models.judge import Head
from chatbot.models.model import Model
from chatbot.ranking.selection import HEAD

MARKUP = "<script>alert(1)</script>\x1b[2J"
TOPICS = ["kayak", "printer", "password", "invoice", "tent", "wifi", "refund", "battery"]


@pytest.fixture
def benchmark(tmp_path):
    """A group for each topic, and one with no right reply."""
    lines = [
        f"{int(asked == topic)}\tmy {asked} is broken {MARKUP}\tTry this fix for your {topic}\n"
        for asked in ["day", *TOPICS]
        for topic in TOPICS
    ]
    (path := tmp_path / "my test.txt").write_text("".join(lines))
    return path


@pytest.fixture(scope="module")
def contrary(tmp_path_factory):
    """The shipped model with a judge that shuns shared spellings."""
    model = Model.load(SHIPPED / "english")
    model.judge[HEAD] = head = Head(["lexical"], hidden=0)
    head.direct.weight.data[0, 0] = -1000
    model.save(folder := tmp_path_factory.mktemp("contrary"))
    return folder


def test_a_report_names_what_gives_its_figures_again(command, benchmark, contrary, tmp_path):
    copy = shutil.copytree(SHIPPED / "english", tmp_path / "copy")
    (copy / "result.json").write_text("{}")
    shipped, copied, other = (
        json.loads(command("evaluate", benchmark, *model, "--recall-contexts", 0, "--json")[1])
        for model in ([], ["--model", copy], ["--model", contrary])
    )
    first, second, third = (each["provenance"]["models"][0]["fingerprint"] for each in (shipped, copied, other))
    assert first == second != third
    cited, content = other["provenance"], hashlib.sha256(benchmark.read_bytes()).hexdigest()
    assert (cited["data"], cited["version"]) == ({"my test.txt": content}, version("retrieval-chatbot"))
    again = shlex.split(cited["command"])[1:]
    assert json.loads(command(*again, "--json")[1]) == other
    text = command(*again, "--report", tmp_path / "a.html")[1]
    for shown in (text, (tmp_path / "a.html").read_text()):
        assert all(part in shown for part in (third, content, cited["version"], "--recall-contexts 0"))


def test_the_replies_of_imns_layout_are_hashed_too(command, tmp_path):
    (tmp_path / "responses.txt").write_text("1\trestart it\n2\tgood night\n")
    (tmp_path / "test.txt").write_text("0\tmy wifi drops __EOS__ which card\t1\t2\n")
    cited = json.loads(command("evaluate", tmp_path / "test.txt", "--json")[1])["provenance"]
    assert list(cited["data"]) == ["test.txt", "responses.txt"]


def test_a_bots_report_changes_with_its_entries(command, built, faq_file, tmp_path):
    (cases := tmp_path / "cases.jsonl").write_text('{"history": ["When do you open?"], "accept": ["At nine."]}')
    cited = []
    for answer in ("At nine.", "At ten."):
        bot = built(faq_file([("When do you open?", answer)]), minutes=0)
        cited += json.loads(command("evaluate", cases, "--index", bot.index, "--json")[1])["provenance"]["models"]
    assert cited[0]["name"] != cited[1]["name"]
    assert cited[0]["fingerprint"] == cited[1]["fingerprint"]


def test_two_models_are_compared_group_by_group(command, benchmark, contrary, tmp_path):
    both = ["evaluate", benchmark, "--model", "shipped", "--model", contrary]
    figures = json.loads(command(*both, "--json", "--scores", tmp_path / "scores")[1])
    command("evaluate", benchmark, "--model", contrary, "--recall-contexts", 0, "--scores", tmp_path / "alone")
    scores = np.loadtxt(tmp_path / "scores")
    assert scores[:, 1] == pytest.approx(np.loadtxt(tmp_path / "alone"))
    chosen = scores.reshape(9, 8, 2)[1:].argmax(1)
    a, b = np.arange(8) == chosen.T
    assert a.sum() > b.sum()
    assert figures["rows"]["B - A"]["P@1"] == b.mean() - a.mean()
    assert {each["group"]: each["given"] for each in figures["disagreements"] if each["winner"] == "A"} == {
        at + 2: f"Try this fix for your {TOPICS[chosen[at, 1]]}" for at in np.flatnonzero(a & ~b)
    }
    text = command(*both, "--report", tmp_path / "a.html")[1]
    page = (tmp_path / "a.html").read_text()
    assert all(f"Only A is right: {(a & ~b).sum()}" in shown for shown in (text, page))
    assert ("&lt;script&gt;" in page, "<script>" in page, "\x1b" in text) == (True, False, False)


def test_a_third_model_is_refused(command, benchmark):
    assert "3 times" in command("evaluate", benchmark, *["--model", "shipped"] * 3)[0]


def test_pairing_finds_a_small_steady_gain():
    rng = np.random.default_rng(0)
    first = 0.9 * rng.random(400)
    second = first + 0.01 * rng.random(400)
    found = paired_difference(first, second)
    assert (found.low, found.high) == pytest.approx(stats.ttest_rel(second, first).confidence_interval(), abs=1e-5)
    assert found.low > 0


def test_the_paired_interval_of_shares_covers_the_truth():
    cells = np.random.default_rng(0).choice(4, (2000, 60), p=[0.3, 0.02, 0.08, 0.6])  # neither, A, B, both
    found = [paired_difference(row % 2 == 1, row >= 2) for row in cells]
    assert 0.93 < np.mean([each.low <= 0.06 <= each.high for each in found]) < 0.98
    assert paired_difference(np.ones(5), np.ones(5)).high > 0.2  # five agreements prove little


def test_the_bootstrap_weighs_its_parts_alike():
    values = np.concatenate([np.random.default_rng(0).normal(size=900), np.full(100, 10)])
    found = bootstrapped(lambda rows: values[rows].mean(), np.arange(1000) >= 900)
    assert found.value == pytest.approx((values[:900].mean() + 10) / 2)
    assert found.high - found.low == pytest.approx(1.96 * stats.sem(values[:900]), rel=0.1)
