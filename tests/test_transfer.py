"""InferSent's transfer tasks: both layouts, the protocol on vectors of known content, and the command."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from chatbot import ChatbotError
from chatbot.evaluation.probes import pearson, predict
from chatbot.evaluation.transfer import read_tasks
from chatbot.models.config import SHIPPED
from chatbot.models.model import Model
from chatbot.sources.transfer import Example, make_task

THINGS = ["film", "book", "meal", "hotel", "song", "play", "phone", "trip", "game", "show", "café", "lesson"]
REVIEWS = [(f"the {thing} was {word}", label) for thing in THINGS for label, word in enumerate(("awful", "wonderful"))]
PAIRS = [(f"a {THINGS[at]}", f"the {THINGS[at - at % 2]}", 4.5 - 3 * (at % 2)) for at in range(12)]


def write_task(path, examples):
    text = "".join(json.dumps(dict(zip(Example._fields, each, strict=True))) + "\n" for each in examples)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


def predicted(splits, labels, *vectors):
    examples = [
        Example(split, ("",) * len(vectors), label) for split, label in zip(splits, labels.tolist(), strict=True)
    ]
    return predict(make_task("task", examples, [Path("task.jsonl")]), vectors)


def test_folds_test_every_example_once_and_never_on_what_was_fitted():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(2, size=200), rng.normal(size=(200, 300))  # wide enough to be learnt by heart
    blind = predicted(["folds"] * 200, labels, noise)
    assert blind.true.tolist() == labels.tolist()
    assert (blind.guessed == labels).mean() < 0.62
    faint = 1e-4 * (labels[:, None] + 0.1 * noise[:, :1])
    assert (predicted(["folds"] * 200, labels, np.hstack([faint, noise[:, 1:5]])).guessed == labels).mean() > 0.98


def test_test_labels_take_no_part_in_the_fit():
    rng = np.random.default_rng(0)
    vectors, splits = rng.normal(size=(300, 20)), ["train"] * 150 + ["valid"] * 50 + ["test"] * 100
    labels = vectors[:, :3].argmax(1)
    honest = predicted(splits, labels, vectors)
    misled = predicted(splits, np.concatenate([labels[:200], (labels[200:] + 1) % 3]), vectors)
    assert (honest.guessed == honest.true).mean() > 0.8
    assert (honest.guessed.tolist(), honest.validation) == (misled.guessed.tolist(), misled.validation)


def test_relatedness_is_learnt_between_the_grades_from_a_pairs_difference():
    rng = np.random.default_rng(0)
    u, scores = rng.normal(size=(400, 8)), rng.uniform(1, 5, 400)
    v = u + (5 - scores[:, None]) * rng.choice([-1, 1], u.shape)
    found = predicted(["train"] * 300 + ["test"] * 100, scores, u, v)
    assert abs(found.guessed - scores[300:]).mean() < 0.12  # the nearest grade would be .25 off
    assert pearson(found.guessed, found.true) > 0.99


def test_the_command_scores_a_folder_beside_the_bare_words(command, tmp_path):
    write_task(tmp_path / "mr.jsonl.gz", [("folds", [text], label) for text, label in REVIEWS])
    splits = {"one": PAIRS, "two": [(a, b, float(at)) for at, (a, b, _) in enumerate(PAIRS[:5])]}
    write_task(tmp_path / "<b>.jsonl", [(name, [a, b], score) for name in splits for a, b, score in splits[name]])
    (tmp_path / "notes.json").write_text('{\n"about": "not a task"}')
    figures = json.loads(command("evaluate", tmp_path, "--json", "--report", tmp_path / "a.html")[1])
    assert list(figures) == ["mr", "<b>"]
    assert [(each["metric"], each["examples"], each["published"]) for each in figures.values()] == [
        ("accuracy", 24, 0.811),
        ("pearson", 17, None),
    ]
    assert figures["mr"]["score"] > 0.9
    assert list(figures["mr"]["provenance"]["data"]) == ["mr.jsonl.gz"]
    words, correlations = Model.load(SHIPPED / "english").words, []
    for pairs in splits.values():
        means = [[each.states.mean(0) for each in words.encode(pair[:2])] for pair in pairs]
        cosines = [u @ v / np.linalg.norm(u) / np.linalg.norm(v) for u, v in means]
        correlations.append(np.corrcoef(cosines, [pair[2] for pair in pairs])[0, 1])
    own = figures["<b>"]
    assert own["words"]["score"] == pytest.approx(np.mean(correlations), abs=1e-3)
    assert own["difference"]["score"] == pytest.approx(own["score"] - own["words"]["score"], abs=2e-4)
    assert own["difference"]["score"] != 0
    page = (tmp_path / "a.html").read_text()
    assert ("&lt;b&gt;" in page, "<b>" in page, "not comparable" in page) == (True, False, True)


def test_a_model_does_not_differ_from_itself(command, tmp_path):
    path = write_task(tmp_path / "sts.jsonl", [("all", [a, b], score) for a, b, score in PAIRS])
    task = json.loads(command("evaluate", path, "--model", "shipped", "--model", SHIPPED / "english", "--json")[1])
    assert task["sts"]["A"] == task["sts"]["B"]
    assert task["sts"]["difference"] == {"score": 0, "interval": [0, 0]}


@pytest.fixture
def senteval(tmp_path):
    sick = ["pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment"]
    sick += [f"7\t{a}\t{b}\t{score}\t{'ENTAILMENT' if score > 3 else 'NEUTRAL'}\r" for a, b, score in PAIRS * 2]
    mrpc = ["\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String"]
    mrpc += [f'{int(score > 3)}\t1\t2\t"{a}\t{b}' for a, b, score in PAIRS * 2]
    trec = [f"{'HUM:ind' if label else 'LOC:city'} {text} : why ?" for text, label in REVIEWS]
    files = {
        "MR/rt-polarity.neg": [text for text, label in REVIEWS if not label],
        "MR/rt-polarity.pos": [text for text, label in REVIEWS if label] + [""],
        **{f"SST/binary/sentiment-{part}": [f"{a}\t{b}" for a, b in REVIEWS] for part in ("train", "dev", "test")},
        **{f"TREC/{part}.label": trec for part in ("train_5500", "TREC_10")},
        **{f"MRPC/msr_paraphrase_{part}.txt": mrpc for part in ("train", "test")},
        **{f"SICK/SICK_{part}.txt": sick for part in ("train", "trial", "test_annotated")},
    }
    for part in ("deft-forum", "deft-news", "headlines", "images", "OnWN", "tweet-news"):
        files[f"STS/STS14-en-test/STS.input.{part}.txt"] = [f"{a}\t{b}" for a, b, _ in PAIRS[:4]]
        files[f"STS/STS14-en-test/STS.gs.{part}.txt"] = ["", "1.5", "4.5", ""]
    for name, lines in files.items():
        (path := tmp_path / "data" / "downstream" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", "latin-1" if name.startswith(("MR/", "TREC")) else "utf-8")
    return tmp_path


def test_sentevals_folder_is_read(senteval):
    tasks = read_tasks(senteval)
    assert {task.name: (task.kind, len(task.examples), task.examples[-3]) for task in tasks} == {
        "mr": ("classes", 24, ("folds", ("the show was wonderful",), 1)),
        "sst": ("classes", 72, ("test", ("the café was wonderful",), 1)),
        "trec": ("classes", 48, ("test", ("the café was wonderful : why ?",), "HUM")),
        "mrpc": ("classes", 48, ("test", ('"a show', "the game"), 0)),
        "sick-r": ("relatedness", 72, ("test", ("a show", "the game"), 1.5)),
        "sick-e": ("classes", 72, ("test", ("a show", "the game"), "neutral")),
        "sts14": ("similarity", 12, ("OnWN", ("a meal", "the meal"), 4.5)),
    }
    assert tasks == read_tasks(senteval / "data") == read_tasks(senteval / "data" / "downstream")


def test_a_damaged_senteval_file_is_named(senteval):
    (senteval / "data/downstream/TREC/TREC_10.label").write_text("<html>404 Not Found</html>")
    with pytest.raises(ChatbotError, match=r"TREC_10\.label, line 1"):
        read_tasks(senteval)


FOLDED = [("folds", [text], label) for text, label in REVIEWS]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([*FOLDED, ("folds", ["a", "b", "c"], 1)], "line 25: not an example"),
        ([*FOLDED, ("folds", ["a"], None)], "line 25: not an example"),
        ([*FOLDED, ("folds", ["a"], float("nan"))], "line 25: not an example"),
        ([*FOLDED, ("folds", ["a", "b"], 1)], "as many texts"),
        ([*FOLDED, ("folds", ["a"], "good")], "type of label"),
        ([*FOLDED, ("dev", ["a"], 1)], "has the splits dev, folds"),
        ([*FOLDED, ("folds", ["a"], 2)], "needs 10 examples with the label 2, and has 1"),
        (FOLDED[::2], "is the same"),
    ],
)
def test_a_task_that_cannot_be_scored_is_explained(command, tmp_path, examples, message):
    assert message in command("evaluate", write_task(tmp_path / "a.jsonl", examples))[0]


def test_misuse_of_a_folder_is_explained(command, tmp_path):
    assert "holds no transfer tasks" in command("evaluate", tmp_path)[0]
    for name in ("a.jsonl", "a.jsonl.gz"):
        write_task(tmp_path / name, FOLDED)
    assert "two files of the task a" in command("evaluate", tmp_path)[0]
    assert "Leave out --scores" in command("evaluate", tmp_path, "--scores", tmp_path / "out")[0]
