import random

import numpy as np
import pytest
import torch

from chatbot.evaluation.selection import evaluate_selection
from chatbot.groups import derive_groups
from chatbot.models.config import SHIPPED
from chatbot.models.model import Model
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Group
from chatbot.training.associations import train_association
from chatbot.training.selection import fit_blend

# No word model can know which code answers which.
CODES = dict(zip(["qxz", "vrk", "jjw", "zub", "kyf", "wpo"], ["甲", "乙", "丙", "丁", "戊", "己"], strict=True))


def exchanges(count, seed, *, shuffled=False):
    """The code is two turns back, so the last message alone does not tell the reply."""
    rng = random.Random(seed)
    asked = rng.choices(list(CODES), k=count)
    answered = rng.sample(asked, count) if shuffled else asked
    return [
        Entry((f"about {code}", "go on", "which one?"), CODES[reply], "log", dialogue=number)
        for number, (code, reply) in enumerate(zip(asked, answered, strict=True))
    ]


def fitted(entries, groups):
    torch.manual_seed(0)
    model = Model.load(SHIPPED / "english")
    model.association = train_association(entries, 600)
    fit_blend(model, groups, Selector(model).score(groups))
    return model


@pytest.fixture(scope="module")
def model():
    return Model.from_files(fitted(exchanges(1500, 0), list(derive_groups(exchanges(60, 1)))).files())


def test_it_learns_from_earlier_turns_and_serves_recall(model):
    selector, replies = Selector(model), tuple(CODES.values())
    contexts = [(f"about {code}", "go on", "which one?") for code in CODES]
    scores = selector.score([Group(context, replies, (False,) * len(replies)) for context in contexts])
    recalled = selector.context_vectors(contexts) @ selector.reply_vectors(replies).T
    for each in (scores.association, scores.pipeline, recalled):
        assert each.reshape(len(CODES), -1).argmax(1).tolist() == list(range(len(CODES)))


def test_text_with_no_known_wording_scores_and_equal_candidates_tie(model):
    scores = Selector(model).score([Group(("???", ""), ("…", "甲", "…"), (True, False, False))]).association
    assert np.isfinite(scores).all()
    assert scores[0] == scores[2]


def test_it_is_dropped_when_it_does_not_help_and_leaves_no_file(model, tmp_path):
    useless = fitted(exchanges(1500, 0, shuffled=True), list(derive_groups(exchanges(100, 1, shuffled=True))))
    assert useless.association is None
    model.save(tmp_path)
    assert Model.load(tmp_path).association is not None
    useless.save(tmp_path)
    assert Model.load(tmp_path).association is None


def test_evaluation_gives_it_a_row_only_when_the_model_has_one(model, tmp_path):
    (path := tmp_path / "test.txt").write_text(
        "1\tabout qxz\tgo on\twhich one?\t甲\n0\tabout qxz\tgo on\twhich one?\t乙\n"
    )
    assert "association" in evaluate_selection(path, Selector(model)).rows
    assert "association" not in evaluate_selection(path, SHIPPED / "english").rows


def test_a_bot_with_it_answers_from_logs_and_an_faq(model, tmp_path, built, log_file, faq_file):
    model.save(tmp_path / "model")
    logs = log_file([[f"about {code}", "go on", "which one?", reply] for code, reply in CODES.items()])
    bot = built(logs, faq_file([("When do you open?", "At nine.")]), model=tmp_path / "model")
    assert bot.answer(["it is about vrk", "go on", "so which one?"]).candidates[0].text == "乙"
    assert bot.reply("what time do you open").text == "At nine."


def test_dialogues_of_nothing_but_emoji_train():
    entries = [Entry((mark,), mark * 2, "log", dialogue=number) for number, mark in enumerate("👍🎉🙏" * 140)]
    network = train_association(entries, 600)
    assert network.replies(network(network.read(["👍", "hello"]))).isfinite().all()
