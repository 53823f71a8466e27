import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertForNextSentencePrediction, BertModel

from chatbot.errors import ChatbotError
from chatbot.evaluation.selection import evaluate_selection
from chatbot.models.config import SHIPPED
from chatbot.models.conversion import identify
from chatbot.models.cross_encoder import CrossEncoder
from chatbot.models.model import Model
from chatbot.ranking.selection import Selector
from chatbot.records import Entry, Group, no_progress
from chatbot.training.checkpoint import TrainingState
from chatbot.training.cross_encoding import train_cross_encoder
from chatbot.training.job import Job, run_job
from chatbot.training.selection import fit_order

# Only training can tell which colour answers which animal.
CODE = {"cat": "red", "dog": "green", "owl": "blue"}
FILLERS = ["so", "well", "then", "now", "ok"]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ".", *CODE, *CODE.values(), *FILLERS]
SIZES = BertConfig(
    vocab_size=len(VOCABULARY),
    hidden_size=32,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=32,
    initializer_range=0.15,
)
GROUPS = [
    Group((f"{filler} {animal}",), tuple(CODE.values()), tuple(each == colour for each in CODE.values()))
    for animal, colour in CODE.items()
    for filler in FILLERS
]


def saved_bert(folder, kind=BertForNextSentencePrediction):
    torch.manual_seed(0)
    kind(SIZES).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(VOCABULARY)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def exchanges(count):
    rng = random.Random(0)
    return [(f"{rng.choice(FILLERS)} {animal}", CODE[animal]) for animal in rng.choices(list(CODE), k=count)]


@pytest.fixture
def bert(tmp_path):
    return saved_bert(tmp_path / "bert")


@pytest.fixture
def untrained(bert):
    return CrossEncoder.untrained(identify(str(bert)))


def test_a_candidate_scores_as_it_would_alone(untrained, monkeypatch):
    monkeypatch.setenv("CHATBOT_EXACT", "1")
    for weight in untrained.parameters():
        weight.data.normal_(0, 0.2)
    turns, candidates = ("", "so cat", "well dog " * 400), ["red", "", "blue now", "green " * 400, "你好", *FILLERS * 3]
    alone = torch.cat([untrained.score(turns, [text]) for text in candidates])
    assert len(set(alone[:5].tolist())) == 5
    torch.testing.assert_close(untrained.score(turns, candidates), alone, atol=1e-4, rtol=0)
    packed = untrained([(("owl",), ["red"]), (turns, candidates[:3])])
    torch.testing.assert_close(packed[1:], alone[:3], atol=1e-4, rtol=0)
    assert abs(packed[0] - packed[1]) > 1e-3


def test_train_tunes_it_evaluate_reads_it_and_a_bot_does_not(command, log_file, built, bert, tmp_path, monkeypatch):
    monkeypatch.setattr("chatbot.training.job.train", lambda *_: TrainingState(0))  # the slow networks have their tests
    monkeypatch.setattr("chatbot.training.cross_encoding._RATE", 5e-3)  # this BERT knows nothing yet
    lines = [
        f"{label:d}\t{group.context[0]}\t{text}\n"
        for group in GROUPS
        for text, label in zip(group.candidates, group.labels, strict=True)
    ]
    (valid := tmp_path / "valid.txt").write_text("".join(lines))
    logs, out = log_file(exchanges(450)), tmp_path / "model"
    status, printed = command("train", logs, "--valid", valid, "--out", out, "--cross-encoder", bert)
    assert (status, "The cross-encoder saw" in printed, "left out" in printed) == (0, True, False)
    rows = evaluate_selection(valid, out).rows
    assert rows["cross-encoder"]["P@1"].value == rows["pipeline"]["P@1"].value == 1 > rows["IMN"]["P@1"].value

    run_job(Job([logs], tmp_path / "continued", valid, start=out), no_progress)
    assert Model.load(tmp_path / "continued").cross_encoder.files() == Model.load(out).cross_encoder.files()

    shutil.rmtree(bert)
    assert built(log_file(exchanges(9)), model=out, minutes=0).reply("so cat").candidates
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ChatbotError, match="bert"):
        evaluate_selection(valid, out)


def test_a_stopped_run_resumes(untrained, tmp_path, monkeypatch):
    monkeypatch.setattr("chatbot.training.checkpoint._SAVE_SECONDS", 0)
    entries = [Entry((asked,), reply, "log", dialogue=at) for at, (asked, reply) in enumerate(exchanges(20))]
    recall, checkpoint, reported = Selector.load(None, ["hello"]), tmp_path / "checkpoint", []

    def stop_after_half(stage, done, total):
        reported.append(done)
        if done > 55:
            raise KeyboardInterrupt

    for network in (untrained, again := CrossEncoder.untrained(untrained.base)):
        reported.clear()
        with pytest.raises(KeyboardInterrupt):
            train_cross_encoder(network, recall, entries, 60, checkpoint, stop_after_half)
    assert reported[0] > 45
    torch.testing.assert_close(again.weights["down 0"], untrained.weights["down 0"], atol=0.01, rtol=0)


def test_it_is_dropped_where_it_tells_nothing_and_leaves_no_file(untrained, tmp_path):
    model = replace(Model.load(SHIPPED / "english"), cross_encoder=untrained)
    model.save(out := tmp_path / "model")
    assert np.ptp(Selector(Model.load(out)).score(GROUPS[:1]).cross_encoder) > 0
    fit_order(model, [Group(("my sound driver fails",), ("reinstall the driver", "happy birthday to"), (True, False))])
    model.save(out)
    assert not list(out.glob("cross_encoder*"))


def test_what_cannot_be_tuned_is_refused_before_any_training(log_file, faq_file, bert, tmp_path, monkeypatch):
    monkeypatch.setattr("chatbot.training.job.train", None)
    faq = faq_file([("When?", "At nine."), ("What time?", "At nine."), ("Where?", "Here."), ("Which place?", "Here.")])
    (nli := tmp_path / "nli.jsonl").write_text(
        json.dumps({"sentence1": "A cat.", "sentence2": "A pet.", "gold_label": "entailment"})
    )
    for data, base, message in [
        (log_file(exchanges(60)), saved_bert(tmp_path / "headless", BertModel), "next-sentence head"),
        (faq, bert, "needs conversations"),
        (nli, bert, "NLI pairs"),
    ]:
        with pytest.raises(ChatbotError, match=message):
            run_job(Job([data], tmp_path / "model", cross_encoder=str(base)), no_progress)
