"""Telling which place a conversation is about, and so whose address to give."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chatbot.models.config import SHIPPED
from chatbot.models.model import Model
from chatbot.models.spans import Spans
from chatbot.models.subject import Named, Subject, subjects, token_terms
from chatbot.recall.encodings import encode_texts
from chatbot.recall.features import find_subjects
from chatbot.sources.reading import read_sources
from chatbot.training.examples import TokenCache, texts_of
from chatbot.training.statistics import count_rarity
from chatbot.training.subjects import find_shared_facts, train_subject

SYLLABLES = ["ka", "lo", "mi", "zu", "ren", "tor", "vel", "pa", "dun", "shi"]
PLACES = [f"{first}{second} {second}{first}".title() for first in SYLLABLES for second in SYLLABLES if first != second]


def visit(place, rng):
    """The place that was offered is the subject, not the two that are named after it."""
    near, far = rng.sample([other for other in PLACES if other != place], 2)
    offer = ["Where can I eat?", f"Try {place} tonight.", "What is nearby?", f"Close by are {near} and {far}."]
    return [*offer, "What is the address?", f"It is at {1000 + 37 * PLACES.index(place)} Main Street."]


@pytest.fixture
def visits(log_file):
    rng = random.Random(0)
    return read_sources([log_file([visit(place, rng) for place in PLACES for _ in range(3)])])[0].entries


@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=4), min_size=2, max_size=13), st.booleans())
def test_subjects_equal_a_plain_loop_over_the_turns(messages, with_reply):
    torch.manual_seed(len(messages))
    spans = Spans([len(each) for each in messages])
    terms = token_terms(np.concatenate(messages), spans)
    named = Named(terms, torch.rand(terms.shape), torch.rand(len(messages), 3), spans)
    context, reply = list(range(len(messages) - 1)), len(messages) - 1
    turns = [(reply, 0)] * with_reply + [(turn, 1 + age % 2) for age, turn in enumerate(context[::-1][:10])]
    expected, left = Counter(), 1.0
    for turn, role in turns:
        own, take = slice(spans.starts[turn], spans.ends[turn]), float(named.takes[turn, role])
        for term, weight in zip(terms[own].ravel().tolist(), named.weights[own].ravel().tolist(), strict=True):
            expected[term] += left * take * weight
        left *= 1 - 0.98 * take
    size = (sum(weight**2 for weight in expected.values()) + 1e-3) ** 0.5

    found = subjects(named, [[0], context], [0, reply] * with_reply)
    second = found.rows == 1
    assert found.terms[second].tolist() == sorted(expected)
    assert found.weights[second].tolist() == pytest.approx([expected[term] / size for term in sorted(expected)], 1e-4)


def test_conversations_that_were_given_one_address_are_paired(visits):
    others = find_shared_facts(visits).others
    assert len(others) > 0.9 * 3 * len(PLACES)
    for anchor, matches in others.items():
        assert {visits[match].reply for match in matches} == {visits[anchor].reply}
        assert visits[anchor].dialogue not in {visits[match].dialogue for match in matches}


def test_a_canned_reply_pairs_nothing(log_file):
    canned = [[f"I need {PLACES[0]}, ticket {number}", "Call us on 555 0142 7788."] for number in range(80)]
    others = [[f"hello {number}", "hi"] for number in range(9000)]
    assert find_shared_facts(read_sources([log_file(canned + others)])[0].entries).others == {}
    assert len(find_shared_facts(read_sources([log_file(canned[:40] + others)])[0].entries).others) == 40


def test_logs_with_no_figures_leave_the_network_as_it_was(log_file):
    entries = read_sources([log_file([[f"hello {place}", "hi"] for place in PLACES])])[0].entries
    model = Model.load(SHIPPED / "english")
    before = model.files()
    train_subject(model, TokenCache(model.words), [find_shared_facts(entries)], 10, 60)
    assert model.files() == before


def test_the_network_learns_which_name_is_the_subject_and_which_replies_last(visits):
    torch.manual_seed(0)
    model = Model.load(SHIPPED / "english")
    model.subject = Subject(model.words.width).eval()
    count_rarity(model, texts_of(visits))

    def share_found():
        rng = random.Random(1)
        turns = [turn for _ in range(2) for place in PLACES for turn in visit(place, rng)[:-1]]
        vectors = find_subjects(
            encode_texts(model, "log", turns), np.arange(len(turns)).reshape(-1, 5).tolist()
        ).dense()
        return np.mean((vectors[: len(PLACES)] @ vectors[len(PLACES) :].T).argmax(1) == np.arange(len(PLACES)))

    before = share_found()
    train_subject(model, TokenCache(model.words), [find_shared_facts(visits)], 40, 600)
    assert before < 0.5 < 0.9 < share_found()
    address, offer = encode_texts(model, "log", ["It is at 77 Main Street.", "Try Kalo Loka tonight."])
    assert address.lasting > 0.5 > offer.lasting
