import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from chatbot.evaluation.selection import evaluate_selection
from chatbot.models.config import SHIPPED
from chatbot.models.model import Model
from chatbot.ranking.selection import HEAD, Selector
from chatbot.records import Entry, Group, no_progress
from chatbot.text.habits import habits
from chatbot.training.associations import train_style
from chatbot.training.checkpoint import TrainingState
from chatbot.training.job import Job, run_job
from chatbot.training.selection import fit_order

# Every other network folds case away, and the topic is random, so only the way of typing tells who speaks.
WAYS = (str.upper, str.lower, str.title)
WORDS = ["disk", "mount", "boot", "wifi", "kernel", "sound", "driver", "screen", "update", "login"]


def conversations(count, seed):
    """The replying speaker's earlier turn is the oldest of four, and its later one shows no style."""
    rng = random.Random(seed)

    def said(way):
        return way(" ".join(rng.sample(WORDS, 3)))

    speakers = [rng.sample(WAYS, 2) for _ in range(count)]
    return [(said(own), said(other), "?", said(other), said(own)) for own, other in speakers]


def exchanges(count, seed):
    return [Entry(turns[:-1], turns[-1], "log", dialogue=at) for at, turns in enumerate(conversations(count, seed))]


def in_each_way(count, seed):
    return [
        Group(each.context, texts, tuple(text == each.reply for text in texts))
        for each in exchanges(count, seed)
        for texts in [tuple(way(each.reply) for way in WAYS)]
    ]


def share_right(groups, scores):
    best = scores.reshape(len(groups), -1).argmax(1)
    return np.mean([group.labels[place] for group, place in zip(groups, best, strict=True)])


@pytest.fixture(scope="module")
def style():
    torch.manual_seed(0)
    return train_style(exchanges(2000, 0), 600)


@pytest.fixture(scope="module")
def model(style):
    model = replace(Model.load(SHIPPED / "english"), style=style)
    fit_order(model, in_each_way(40, 1))
    return Model.from_files(model.files())


def test_the_reply_is_typed_as_its_own_speaker_types(model):
    groups = in_each_way(40, 2)
    assert share_right(groups, Selector(model).score(groups).pipeline) > 0.9
    assert share_right(groups, Selector.load(None, ["hello"]).score(groups).pipeline) < 0.6


def test_the_judges_head_decides_the_order(model):
    groups, contrary = in_each_way(20, 2), Model.from_files(model.files())
    contrary.judge.head(HEAD).direct.weight.data *= -1
    assert share_right(groups, Selector(contrary).score(groups).pipeline) < 0.1


def test_scores_follow_their_candidates_in_any_order_and_copies_tie(model):
    group = Group(
        ("", "MY DISK IS FULL", "which one?"), ("THE BOOT DISK", "", "nice day", "THE BOOT DISK"), (True,) * 4
    )
    forwards = Selector(model).score([group]).pipeline
    backwards = Selector(model).score([replace(group, candidates=group.candidates[1:][::-1], labels=(True,) * 3)])
    assert forwards[0] == forwards[3] > forwards[2]
    np.testing.assert_allclose(backwards.pipeline[::-1], forwards[1:], atol=1e-4)


def test_style_is_dropped_where_it_tells_nothing_and_leaves_no_file(model, style, tmp_path):
    plain = replace(Model.load(SHIPPED / "english"), style=style)
    sound = "my sound driver fails", "reinstall the sound driver", "happy birthday"
    fit_order(plain, [Group(sound[:1], sound[1:], (True, False))])
    model.save(tmp_path)
    (path := tmp_path / "test.txt").write_text("1\tDISK\twifi\tBOOT\n0\tDISK\twifi\tboot\n")
    assert "style" in evaluate_selection(path, tmp_path).rows
    plain.save(tmp_path)
    assert "style" not in evaluate_selection(path, tmp_path).rows


def test_a_model_stored_with_four_blended_weights_and_no_head_still_orders(tmp_path):
    Model.load(SHIPPED / "english").save(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    config["blend"] = {"lexical": 5.2, "infersent": 0.4, "imn": 0.6, "association": 0.3}
    (tmp_path / "config.json").write_text(json.dumps(config))
    group = Group(("my wifi keeps dropping",), ("happy birthday", "which wireless card is it?"), (False, True))
    assert Selector(Model.load(tmp_path)).score([group]).pipeline.argmax() == 1


def test_train_learns_style_and_fits_the_head(log_file, tmp_path, monkeypatch):
    monkeypatch.setattr("chatbot.training.job.train", lambda *_: TrainingState(0))  # the slow networks have their tests
    logs = log_file([(turns[0], turns[-1]) for turns in conversations(1200, 0)])
    lines = [
        f"{label:d}\t{g.context[0]}\t{text}\n"
        for g in in_each_way(30, 1)
        for text, label in zip(g.candidates, g.labels, strict=True)
    ]
    (valid := tmp_path / "valid.txt").write_text("".join(lines))
    run_job(Job([logs], tmp_path / "model", valid), no_progress)
    groups = [replace(each, context=each.context[:1]) for each in in_each_way(40, 2)]
    assert share_right(groups, Selector(Model.load(tmp_path / "model")).score(groups).pipeline) > 0.9


def test_habits_tell_apart_what_spelling_folds_together():
    bags = habits(["ok, thanks", "OK thanks!!", "ok, thanks", "", "好的。\ud800"])
    same, other, again, empty, odd = (set(terms.tolist()) for terms, _ in bags.split())
    assert same == again != other
    assert empty and odd and not habits([]).size
