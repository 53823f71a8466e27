import random

import numpy as np
import pytest
import torch

from chatbot.models.dropout import Dropout
from chatbot.models.policy import WIDTH, Policy
from chatbot.records import Entry
from chatbot.training.examples import texts_of
from chatbot.training.policies import train_policies

SLOTS = {"day": "On which day?", "guests": "For how many guests?", "name": "In what name?"}
VALUES = {
    "day": ["on Monday", "on Friday", "tomorrow", "next Sunday"],
    "guests": ["for two people", "for six of us", "for ten guests", "for four people"],
    "name": ["under the name Lee", "my name is Kim", "the name is Roy", "my name is Ana"],
}
DONE = "Our host will ring you."


def booking(rng):
    """The agent asks, in a fixed order, for whatever the visitor has not yet said."""
    told = rng.sample(list(SLOTS), rng.randint(0, 2))
    opening = rng.choice(["I need a table", "can I book", "a reservation please", "hi, a table"])
    turns = [" ".join([opening, *(rng.choice(VALUES[slot]) for slot in told)])]
    for slot in [each for each in SLOTS if each not in told]:
        turns += [SLOTS[slot], rng.choice(VALUES[slot]) + rng.choice(["", " please", " I think", ", thanks"])]
    return [*turns, DONE]


def test_a_bot_learns_to_ask_for_what_the_conversation_still_lacks(built, log_file):
    rng = random.Random(0)
    logs = log_file([booking(rng) for _ in range(420)])
    histories = {
        ("we would like a table on Tuesday",): SLOTS["guests"],
        ("table wanted, my name is Sam", SLOTS["day"], "on Thursday"): SLOTS["guests"],
        ("table wanted for three people", SLOTS["day"], "on Thursday"): SLOTS["name"],
        ("table wanted, my name is Sam", SLOTS["day"], "on Thursday", SLOTS["guests"], "for five people"): DONE,
        ("table wanted", SLOTS["day"], "on Thursday", SLOTS["guests"], "for five people"): SLOTS["name"],
    }
    bot = built(logs, trusted=True)
    assert "held-out MRR" in bot.report.adaptation
    assert {history: bot.answer(history).text for history in histories} == histories


@pytest.mark.parametrize("seed", range(5))
def test_contexts_that_share_a_lane_get_the_vectors_that_they_get_alone(seed):
    torch.manual_seed(seed)
    policy, rng = Policy(torch.arange(3), torch.ones(3), torch.zeros(4), torch.ones(4)).eval(), random.Random(seed)
    torch.nn.init.normal_(policy.speaker)
    dialogues = [rng.choices(range(9), k=rng.randint(1, 8)) for _ in range(4)]
    contexts = [turns[:end] for turns in dialogues for end in range(1, len(turns) + 1, rng.randint(1, 2))]
    messages = torch.randn(9, WIDTH)
    alone = torch.cat([policy.contexts(messages, [context]) for context in contexts])
    with torch.no_grad():
        assert torch.allclose(policy.contexts(messages, contexts), alone, atol=1e-5)


def test_policies_that_learn_side_by_side_from_the_same_logs_end_the_same():
    rng = random.Random(0)
    entries = [
        Entry(tuple(turns[:at]), turns[at], "log", dialogue=number)
        for number, turns in enumerate(booking(rng) for _ in range(10))
        for at in range(1, len(turns), 2)
    ]
    sentences = {text: np.random.default_rng(at).normal(size=8) for at, text in enumerate(texts_of(entries))}
    one, same, other = train_policies([entries, entries, entries[5:]], sentences, 100)
    assert torch.equal(one.table, same.table)
    assert not torch.allclose(one.table, other.table)


def test_dropout_drops_its_share_and_keeps_the_mean_in_training_only():
    torch.manual_seed(0)
    dropout, values = Dropout(0.3), torch.ones(100_000)
    dropped = dropout(values)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropout.eval()(values), values)
