"""The networks against slow, plain versions of themselves."""

import pickle
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from chatbot import ChatbotError
from chatbot.models import runtime
from chatbot.models.bilstm import BiLSTM
from chatbot.models.classic import ClassicWords
from chatbot.models.config import MODEL_FORMAT, PAPER_IMN, SHIPPED, EncoderName, IMNConfig
from chatbot.models.encoders import make_encoder, word_importance
from chatbot.models.imn import IMN
from chatbot.models.model import Model
from chatbot.models.original import load_original
from chatbot.models.spans import Spans
from chatbot.models.words import TokenBatch
from chatbot.ranking.selection import Selector
from chatbot.records import Group

LONG = " ".join(["the quick brown fox jumps over ten lazy dogs today"] * 6)
TEXTS = ["my wifi keeps dropping", "which card is it", "an intel one", "thanks", LONG, "try another driver"]
lengths = st.lists(st.integers(1, 12), min_size=1, max_size=70)


@pytest.fixture(scope="module")
def shipped():
    return Model.load(SHIPPED / "english")


@pytest.fixture(scope="module")
def classic():
    words = sorted(set(" ".join(TEXTS).split()))
    return ClassicWords(words, np.random.default_rng(0).normal(size=(len(words), 16)))


@settings(max_examples=25)
@given(lengths)
def test_the_laned_bilstm_equals_torchs_on_each_sequence(lengths):
    torch.manual_seed(0)
    layer, tokens, spans = BiLSTM(5, 7), 3 * torch.randn(sum(lengths), 5), Spans(lengths)
    expected = torch.cat([layer.lstm(each)[0] for each in tokens.split(lengths)])
    states = layer(tokens, spans)
    torch.testing.assert_close(states, expected, atol=1e-5, rtol=0)
    weight = layer.lstm.weight_ih_l0_reverse
    gradients = [torch.autograd.grad(each.square().sum(), weight)[0] for each in (states, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)
    with torch.no_grad():
        gates = torch.nn.functional.linear(tokens, *layer.input_layer())
        scanned = layer.summarise_gates(gates, spans.starts, spans.lengths)
        torch.testing.assert_close(scanned, layer.summarise(tokens, spans), atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", get_args(EncoderName))
def test_an_encoder_ignores_the_rest_of_its_batch(name):
    torch.manual_seed(0)
    encoder, sizes = make_encoder(name, 6, 4), [1, 9, 3]
    tokens = torch.randn(sum(sizes), 6)
    alone = torch.cat([encoder(each, Spans([len(each)])) for each in tokens.split(sizes)])
    assert alone.shape == (3, encoder.width)
    torch.testing.assert_close(encoder(tokens, Spans(sizes)), alone, atol=1e-5, rtol=0)
    assert float(word_importance(encoder, tokens).sum()) == pytest.approx(1)


def test_thanks_has_one_vector_and_one_score_whatever_it_is_batched_with(shipped):
    np.testing.assert_allclose(shipped.encode(["thanks"])[0], shipped.encode([LONG, "thanks"])[1], atol=1e-5)
    alone = Group(("here is your refund",), ("thanks",), (True,))
    others = [replace(alone, candidates=("thanks", LONG), labels=(True, False)), Group((LONG, LONG), (LONG,), (True,))]
    one, batched = Selector(shipped).score([alone]), Selector(shipped).score(others)
    for name in ("imn", "infersent", "lexical"):
        assert getattr(one, name)[0] == pytest.approx(getattr(batched, name)[0], abs=1e-5)


@pytest.mark.parametrize("config", [IMNConfig(), replace(PAPER_IMN, units=12, aggregation_units=10)])
def test_imn_scores_a_batch_as_it_scores_each_pair(classic, config):
    torch.manual_seed(0)
    imn = IMN(config, classic.width, classic.vocabulary).eval()
    contexts, candidates = [[0, 1, 2], [3], [4, 0]], np.array([[3, 4], [5, 0], [5, 3]])

    def pair(context, candidate):  # with gradients on, the paper's IMN takes the plain, unfactored path
        words = TokenBatch.of(classic.encode([TEXTS[number] for number in (*context, candidate)]))
        return imn(imn.encode(words), [range(len(context))], np.array([[len(context)]])).item()

    expected = torch.tensor(
        [[pair(context, each) for each in row] for context, row in zip(contexts, candidates, strict=True)]
    )
    assert expected.std() > 1e-4
    with torch.inference_mode():
        encoded = imn.encode(TokenBatch.of(classic.encode(TEXTS)))
        torch.testing.assert_close(imn(encoded, contexts, candidates), expected, atol=1e-5, rtol=0)
        with runtime.low_precision(torch.device("cpu")):
            torch.testing.assert_close(imn(encoded, contexts, candidates), expected, atol=0.05, rtol=0)


def test_the_paper_preset_has_the_papers_parameter_count():
    imn = IMN(replace(PAPER_IMN, characters=False), 400, 10)
    assert sum(weight.numel() for weight in imn.parameters()) == 7_778_116 + 8_000  # torch's LSTMs have two biases


def test_imn_reads_twenty_turns_or_512_tokens(shipped):
    assert shipped.imn.budget(range(30), np.full(30, 10)) == list(range(10, 30))
    assert shipped.imn.budget(range(30), np.full(30, 90)) == list(range(24, 30))


def test_the_authors_checkpoint_loads_and_code_in_it_does_not_run(tmp_path):
    lstm, tokens = torch.nn.LSTM(300, 32, bidirectional=True), torch.randn(5, 300)
    torch.save(lstm.state_dict(prefix="enc_lstm."), tmp_path / "infersent1.pkl", _use_new_zipfile_serialization=False)
    encoder = load_original(tmp_path / "infersent1.pkl")
    torch.testing.assert_close(encoder(tokens, Spans([5]))[0], lstm(tokens)[0].amax(0), atol=1e-5, rtol=0)

    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "bad.pkl").write_bytes(pickle.dumps(Touch(), 2))
    with pytest.raises(ChatbotError, match="not a plain InferSent"):
        load_original(tmp_path / "bad.pkl")
    assert not (tmp_path / "ran").exists()


def test_damaged_or_newer_model_files_are_refused(shipped):
    files = shipped.files()
    with pytest.raises(ChatbotError, match="damaged"):
        Model.from_files(files | {"imn.safetensors": files["imn.safetensors"][:999]})
    with pytest.raises(ChatbotError, match="format 9"):
        Model.from_files(
            files | {"config.json": files["config.json"].replace(b'"format": %d' % MODEL_FORMAT, b'"format": 9')}
        )


def test_the_shipped_weights_fit_their_allowance():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.*")) <= 25_000_000
