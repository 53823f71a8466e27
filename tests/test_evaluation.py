"""`chatbot evaluate` on benchmark files, on logs and on a built bot, with the shipped weights."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

from chatbot import Bot, ChatbotError
from chatbot.cli.main import app
from chatbot.evaluation import whole_index
from chatbot.evaluation.cases import evaluate_bot
from chatbot.evaluation.json_output import as_json
from chatbot.evaluation.report import render
from chatbot.evaluation.selection import evaluate_selection
from chatbot.evaluation.summary import as_text
from chatbot.groups import derive_groups
from chatbot.ranking.selection import Selector
from chatbot.records import Group, no_progress
from chatbot.sources.reading import read_sources

MARKUP = "<script>alert(1)</script> <b>bold</b>"
TOPICS = ["kayak", "printer", "password", "invoice", "tent", "wifi", "refund", "battery", "parcel", "keyboard"]
FAQ = {
    "When do you close?": "We close at six.",
    "How do I return an item?": "Print the label\nand post it.",
    "How do I reset my password?": "Choose Forgot password.",
}


def fix(topic):
    return f"Try this fix for your {topic}"


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    """Groups with one right reply, two, none, only right ones, and a wrong one that repeats the right one."""
    replies = [fix(topic) for topic in TOPICS]
    groups = [
        ("my kayak leaks", replies, {0}),
        ("my printer and my password both fail", replies, {1, 2}),
        ("good morning", replies, set()),
        ("anything will do", replies, set(range(10))),
        (f"my tent leaks {MARKUP}", [*replies[:9], fix("tent")], {4}),
    ]
    path = tmp_path_factory.mktemp("benchmark") / "test.txt"
    path.write_text(
        "".join(
            f"{int(at in right)}\thello\t{question}\t{text}\n"
            for question, texts, right in groups
            for at, text in enumerate(texts)
        )
    )
    return path


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    faq = write_lines(folder / "faq.jsonl", [{"question": question, "answer": FAQ[question]} for question in FAQ])
    with Bot.build([faq], folder / "index", minutes=0) as bot:
        yield bot


def test_the_command_counts_groups_and_its_scores_give_its_figures(benchmark, tmp_path):
    figures = json.loads(run(benchmark, "--json", "--scores", tmp_path / "scores", "--report", tmp_path / "a.html"))
    assert figures["groups"] == {
        "read": 5,
        "scored": 3,
        "without_right": 1,
        "without_wrong": 1,
        "several_right": 1,
        "repeating_right": 1,
    }
    assert list(figures["rows"]) == ["random", "length", "lexical", "InferSent", "IMN", "pipeline"]
    assert figures["rows"]["lexical"]["P@1"] == pytest.approx(2 / 3, abs=1e-4)  # the repeated reply wins its tie
    scores = np.loadtxt(tmp_path / "scores").reshape(5, 10)
    assert scores[4, 4] == scores[4, 9]
    wins = [scores[0].argmax() == 0, scores[1].argmax() in (1, 2), False]
    assert figures["rows"]["pipeline"]["P@1"] == pytest.approx(np.mean(wins), abs=1e-4)
    assert (figures["index_recall"]["replies"], figures["index_recall"]["contexts"]) == (10, 3)
    assert "5 read and 3 scored" in (tmp_path / "a.html").read_text()


def test_the_report_is_self_contained_and_shows_text_literally(benchmark):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(render(evaluate_selection(benchmark)))
    assert f"my tent leaks {MARKUP}" in texts
    assert not {"script", "b", "link", "a"} & {tag for tag, _ in tags}
    assert [attributes["src"][:11] for _, attributes in tags if "src" in attributes] == ["data:image/"] * 2


def test_recall_over_shards_equals_one_exact_search(monkeypatch):
    monkeypatch.setattr(whole_index, "SHARD", 50)
    replies = [f"{fix(topic)} on day {day}" for topic in TOPICS for day in range(12)]
    groups = [Group((f"my {TOPICS[at // 12]} broke on day {at % 12}",), (replies[at],), (True,)) for at in (3, 64, 119)]
    selector = Selector.load(None, replies)
    similarity = selector.context_vectors([group.context for group in groups]) @ selector.reply_vectors(replies).T
    ranks = (similarity >= similarity[range(3), (3, 64, 119)][:, None]).sum(1)
    before, after = whole_index.index_recall(selector, groups, replies, no_progress).rows.values()
    assert [one.value for one in before.values()] == [(ranks <= cut).mean() for cut in (1, 10, 100)]
    assert after["recall@100"] == before["recall@100"]


def test_a_raw_log_gets_contexts_and_negatives_that_never_equal_the_reply(tmp_path):
    def chat(topic, reply):
        turns = [("user", "hello"), ("user", f"my {topic} broke"), ("assistant", reply)]
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    chats = [chat(topic, fix(topic)) for topic in TOPICS] + [chat("boat", fix("kayak").upper()), chat("tent", "Sorry")]
    log = write_lines(tmp_path / "log.jsonl", chats)
    groups = list(derive_groups(read_sources([log])[0].entries))
    assert groups[0].context == ("hello\nmy kayak broke",)
    assert all(len({text.lower() for text in group.candidates}) == 10 for group in groups)
    assert "Sorry" not in groups[4].candidates
    text = as_text(evaluate_selection(log, recall_contexts=0))
    assert "12 read and 12 scored" in text
    assert "drawn at random" in text
    assert "whole index" not in text


def test_a_bot_on_cases(shop, tmp_path):
    cases = [
        {"history": ["When do you close?"], "accept": ["We close at six."]},
        {"history": ["How do I return an item?"], "accept": ["Other", "Print the label and post it."]},
        {"history": ["How do I reset my password?"], "accept": ["We close at six."]},
        {"history": [f"who painted the moon {MARKUP}"], "accept": []},
    ]
    path = write_lines(tmp_path / "cases.jsonl", cases)
    figures = json.loads(run(path, "--index", shop.index, "--json", "--scores", tmp_path / "scores"))
    replies = [shop.answer(case["history"]) for case in cases]
    given, right = np.array([reply.text is not None for reply in replies]), np.array([True, True, False, False])
    assert (figures["cases"], figures["top1"]) == (4, 0.667)
    assert figures["coverage"] == given.mean()
    assert figures["declined"] == (not given[3])
    assert figures["right"] == ((given & right).sum() + (not given[3])) / 4
    assert figures["curve"][0] == {"threshold": 0, "coverage": 1, "precision": 0.5}
    assert np.loadtxt(tmp_path / "scores") == pytest.approx([reply.confidence for reply in replies], abs=1e-3)
    page = render(evaluate_bot(shop, path))
    assert "Line 3" in page
    assert "<script>" not in page


def test_a_bot_on_held_out_exchanges(shop, tmp_path):
    rows = [("When do you close?", "We close at six."), ("Do you sell boats?", "We do not.")]
    path = write_lines(tmp_path / "new.jsonl", [{"question": question, "answer": answer} for question, answer in rows])
    result = evaluate_bot(shop, path)
    assert (result.figures["top1"].size, result.figures["declined"].size) == (1, 1)
    assert as_json(result)["top1"] == 1
    assert "built from 1 of these" in as_text(result)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "1\ta\tb\n1\tc\td\n", [], "no context with both"),
        ("a.jsonl", '{"history": ["a"], "accept": []}', [], "--index"),
        ("a.jsonl", '{"history": ["a"], "accept": []}\n{"history": ["a"]}', ["--index", "INDEX"], "line 2: not a case"),
        ("a.txt", "1\ta\tb\n", ["--index", "INDEX", "--model", "INDEX"], "not both"),
        ("a.txt", "1\ta\tb\n", ["--scores", "FILE"], "is the file being evaluated"),
        ("a.txt", "1\ta\tb\n", ["--report", "no/such/folder.html"], "Cannot write"),
    ],
)
def test_misuse_is_explained(shop, tmp_path, name, content, options, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ChatbotError, match=message):
        run(tmp_path / name, *[{"INDEX": shop.index, "FILE": tmp_path / name}.get(word, word) for word in options])
