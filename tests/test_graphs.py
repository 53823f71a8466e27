"""Each traced graph against the torch code that it was traced from, on inputs of other shapes than the first."""

import subprocess
import sys
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from torch import nn

from chatbot.models import graphs
from chatbot.models.bilstm import BiLSTM
from chatbot.models.config import PAPER_IMN, VERIFIER, EncoderName, IMNConfig, InferSentConfig
from chatbot.models.imn import IMN
from chatbot.models.infersent import InferSent
from chatbot.models.judge import Head
from chatbot.models.policy import WIDTH, Policy
from chatbot.models.spans import Spans
from chatbot.models.subject import Subject
from chatbot.models.words import TokenBatch, Tokens

LENGTHS = [[1], [7], [3, 9, 1, 4], [90, 2], [2] * 12]
CONTEXTS = [[[0]], [[0, 1, 2]], [[3], [0, 1, 2], [0, 1, 2, 3, 1]]]
either_first = pytest.mark.parametrize("step", [1, -1])


def shaken(module):
    """With no weight left at zero."""
    torch.manual_seed(0)
    for weight in module.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return module.eval()


def words_of(lengths):
    rng = np.random.default_rng(len(lengths))
    shapes = [
        (rng.integers(0, 9, size), rng.normal(size=(size, 16)), rng.integers(0, 96, (size, 18))) for size in lengths
    ]
    return TokenBatch.of([Tokens(*each) for each in shapes])


def agree(run):
    expected = run()  # with gradients on, torch runs it
    with torch.inference_mode():
        torch.testing.assert_close(run(), expected, atol=1e-4, rtol=1e-4)


def traced(module):
    return {name for name, graph in graphs._GRAPHS[module].items() if graph.session}


@either_first
@pytest.mark.parametrize("encoder", get_args(EncoderName))
def test_infersent(encoder, step):
    infersent = shaken(InferSent(InferSentConfig(encoder, 8), 16))
    for words in map(words_of, LENGTHS[::step]):
        agree(lambda words=words: infersent(words))
    sentences = infersent(words_of(LENGTHS[2]))
    for contexts in CONTEXTS[::step]:
        agree(lambda contexts=contexts: infersent.contexts(sentences, contexts))
    assert traced(infersent) >= {"_contexts", *["forward"] * encoder.startswith("bilstm")}


@either_first
@pytest.mark.parametrize("config", [IMNConfig(), VERIFIER, replace(PAPER_IMN, units=12, aggregation_units=10)])
def test_imn(config, step):
    imn = shaken(IMN(config, 16, 9))
    if config.projection:
        imn.rarity.uniform_()
    pairs = [([4, 1], [[0]], [[1]]), ([5, 2, 90, 1], [[0, 1]], [[2, 3, 0]]), ([3, 9, 1, 4], CONTEXTS[2], [[1, 2]] * 3)]
    for lengths, contexts, candidates in pairs[::step]:
        agree(lambda: imn(imn.encode(words_of(lengths)), contexts, np.array(candidates)))  # noqa: B023
    assert traced(imn) == ({"_encode", "_score"} if config.projection else set())


@either_first
def test_the_subject_network(step):
    subject = shaken(Subject(16))
    subject.rarity.uniform_()
    for words in map(words_of, LENGTHS[::step]):
        agree(lambda words=words: (subject(words).weights, subject(words).takes, subject.lasting(words)))
    assert traced(subject) == {"_name", "lasting"}


@either_first
def test_the_policy(step):
    policy = shaken(Policy(torch.arange(3), torch.ones(3), torch.zeros(4), torch.ones(4)))
    messages = torch.randn(4, WIDTH)
    for contexts in CONTEXTS[::step]:
        agree(lambda contexts=contexts: policy.contexts(messages, contexts))
    assert traced(policy) == {"_contexts"}


def test_a_head_of_the_judge():
    head = shaken(Head(["one", "other"], 3))
    for shape in [(1, 4), (7, 4), (2, 5, 4), (3, 4)]:
        agree(lambda features=9 * torch.randn(shape): head(features))  # noqa: B008
        assert traced(head) == {"forward"}


def test_a_graph_follows_its_weights():
    layer, spans, tokens = shaken(BiLSTM(5, 6)), Spans([3, 9, 1]), torch.randn(13, 5)
    agree(lambda: layer(tokens, spans))
    layer.load_state_dict(BiLSTM(5, 6).state_dict())
    agree(lambda: layer(tokens, spans))
    layer.train()(tokens, spans).sum().backward()
    torch.optim.Adam(layer.parameters(), 0.1, fused=True).step()
    layer.eval()
    agree(lambda: layer(tokens, spans))
    assert traced(layer) == {"forward"}


def test_a_reply_imports_none_of_the_slow_packages(built, faq_file, log_file):
    bot = built(faq_file([("When do you open?", "At nine.")]), log_file([["I want a kayak", "We have those"]]))
    code = "import sys, chatbot; chatbot.Bot.open(sys.argv[1]).reply('a kayak, please'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, bot.index], capture_output=True, text=True, check=True)
    assert {"onnxruntime"} == {"onnxruntime", "scipy", "sklearn", "transformers"} & {*loaded.stdout.split()}


def test_code_that_looks_at_its_values_is_left_to_torch():
    class Branching(nn.Module):
        @graphs.graphed()
        def forward(self, values):
            return values * 2 if values.sum(0) > 0 else values

    module = Branching().eval()
    for value in (1.0, -1.0):
        agree(lambda value=value: module(torch.tensor([value])))
    assert not traced(module)
