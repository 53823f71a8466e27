import json
import random
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from chatbot import Bot, ChatbotError
from chatbot.groups import derive_groups
from chatbot.models.classic import ClassicWords
from chatbot.models.config import CLASSIC, ENGLISH, PAPER_IMN, SHIPPED, ModelConfig, WordsConfig
from chatbot.models.conversion import fetch
from chatbot.models.encoders import make_encoder
from chatbot.models.judge import Judge
from chatbot.models.model import Model
from chatbot.ranking.selection import Selector
from chatbot.records import Group, no_progress
from chatbot.sources.inference import Inference, read_inference
from chatbot.sources.reading import read_sources
from chatbot.training.examples import TokenCache, hold_out, texts_of
from chatbot.training.job import Job, run_job
from chatbot.training.nli import Classifier, train_inference
from chatbot.training.plan import Plan
from chatbot.training.starting import start_matching
from chatbot.training.trainer import Material, train
from chatbot.training.vectors import read_vectors

# Nothing but training can tell which colour answers which animal.
CODE = {"cat": "red", "dog": "blue", "owl": "green", "fox": "pink", "bee": "grey", "elk": "gold", "ant": "teal"}
FILLER = ["now", "soon", "today", "please", "again", "maybe", "quickly", "later", "friend", "sir"]


def coded_logs(count):
    rng = random.Random(0)
    animals = rng.choices(list(CODE), k=count)
    return [[f"{animal} {' '.join(rng.sample(FILLER, 3))}", CODE[animal]] for animal in animals]


@pytest.fixture
def material(log_file):
    rest, held = hold_out(read_sources([log_file(coded_logs(400))])[0].entries, 60, 0.2)
    return Material(rest, list(derive_groups(held)))


def test_both_networks_learn(material):
    model = Model.load(SHIPPED / "english")
    state = train(model, material, Plan(minutes=5, passes=12, batch=64, imn_contexts=32, validations=2))
    for name in ("infersent", "imn"):
        assert state.first[name] < 0.7 < 0.9 < state.best[name]
    scores = Selector(Model.from_files(model.files())).score(material.valid[:1])
    assert scores.pipeline.argmax() == 0


def test_a_stopped_run_resumes_and_another_job_does_not(material, tmp_path, monkeypatch):
    monkeypatch.setattr("chatbot.training.checkpoint._SAVE_SECONDS", 0)
    plan, checkpoint, reported = Plan(minutes=5, passes=1, batch=32, validations=1), tmp_path / "checkpoint", []

    def stop_after_half(stage, done, total):
        if done > 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(Model.load(SHIPPED / "english"), material, plan, checkpoint, stop_after_half)
    train(Model.load(SHIPPED / "english"), material, plan, checkpoint, lambda stage, done, total: reported.append(done))
    assert reported[0] > 40
    reported.clear()
    other = Material(material.dialogues[9:], material.valid)
    train(Model.load(SHIPPED / "english"), other, plan, checkpoint, lambda stage, done, total: reported.append(done))
    assert reported[0] < 10


def test_build_adapts_to_logs_and_one_more_row_does_not_train_again(built, log_file):
    logs = coded_logs(900)
    bot = built(log_file(logs))
    assert "Adapted to the logs" in "\n".join(bot.report.lines())
    assert [bot.reply(f"{animal} then").text for animal in CODE] == list(CODE.values())
    model = bot.store.state().model
    again = built(log_file([*logs, ["yak", "white"]]))
    assert (again.report.changes.new, again.store.state().model) == (1, model)


@pytest.mark.parametrize("chinese", [False, True])
def test_the_paper_preset_learns_and_serves_with_no_word_model(log_file, tmp_path, monkeypatch, chinese):
    pytest.importorskip("gensim")
    for module in ("chatbot.training.job", "chatbot.models.model"):
        monkeypatch.setattr(f"{module}.contextual_words", None)
    # The paper's schedule at a tenth of its size, and ended by its passes, so that a slow machine learns as much.
    monkeypatch.setattr("chatbot.training.job.PAPER_IMN", replace(PAPER_IMN, units=20, aggregation_units=20))
    names = dict(zip([*CODE, *CODE.values()], "猫狗鹰狐蜂鹿蚁红蓝绿粉灰金青", strict=True)) if chinese else {}

    def said(turn):
        return " ".join(names.get(word, word) for word in turn.split())

    logs, out = log_file([list(map(said, turns)) for turns in coded_logs(300)]), tmp_path / "model"
    run_job(Job([logs], out, paper=True), no_progress)
    assert json.loads((out / "config.json").read_text())["imn"]["characters"] != chinese
    groups = [
        Group((said(f"sir sir {animal}"),), tuple(map(said, CODE.values())), tuple(each == animal for each in CODE))
        for animal in CODE
    ]
    scores = Selector(Model.load(out)).score(groups).pipeline.reshape(len(CODE), -1)
    assert scores.argmax(1).tolist() == list(range(len(CODE)))
    with Bot.build([logs], tmp_path / "index", model=out, trusted=True) as bot:
        assert bot.reply(said("sir sir owl")).candidates[0].text == said("green")


def test_classic_words_without_gensim_name_the_extra(log_file, tmp_path, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "gensim", None)
    status, _ = command("train", log_file(coded_logs(40)), "--out", tmp_path / "model", "--preset", "paper")
    assert status.endswith("pip install '.[classic]'")


def test_the_papers_imn_learns_to_match_words_in_its_first_steps(log_file):
    rng, names = random.Random(0), [f"w{number}" for number in range(3000)]
    said = [rng.sample(names, 8) for _ in range(900)]
    logs = [[" ".join(words[:5]), " ".join(rng.sample(words[3:], 5))] for words in said]
    rest, held = hold_out(read_sources([log_file(logs)])[0].entries, 80, 0.2)
    torch.manual_seed(0)
    words = ClassicWords(names, 0.55 * torch.randn(len(names), 100).numpy())
    imn = replace(PAPER_IMN, units=100, aggregation_units=32, characters=False)
    model = Model.untrained(ModelConfig(CLASSIC, imn=imn), words, Judge())
    start_matching(model, texts_of(rest))
    state = train(model, Material(rest, list(derive_groups(held))), replace(Plan.paper(5), passes=3, validations=1))
    assert state.best["imn"] > 0.5  # chance is .29


def test_an_encoder_learns_inference_that_it_cannot_do_untrained():
    torch.manual_seed(0)
    rng, names = random.Random(0), [*CODE, *FILLER, "some", "perhaps", "no"]
    words = ClassicWords(names, torch.randn(len(names), 16).numpy())
    pairs = [
        Inference(f"{animal} {rng.choice(FILLER)}", f"{rng.choice(FILLER)} {word} {animal}", label)
        for animal in rng.choices(list(CODE), k=200)
        for label, word in enumerate(("some", "perhaps", "no"))
    ]
    classifier = Classifier(make_encoder("bilstm-max", words.width, 8), TokenCache(words))
    before, untrained = classifier.accuracy(pairs[:90]), classifier.encode(["no cat"]).detach()
    assert before < 0.6 < 0.95 < train_inference(classifier, pairs[90:], pairs[:90], 5, no_progress).accuracy
    assert not torch.allclose(classifier.encode(["no cat"]), untrained, atol=0.01)


def test_inference_keeps_the_papers_schedule():
    words, rates = ClassicWords(["a"], torch.ones(1, 4).numpy()), []
    pairs = [Inference("a", "a", label) for label in range(3)] * 43  # no epoch can beat the first; two batches and one
    classifier = Classifier(make_encoder("bilstm-max", words.width, 2), TokenCache(words))
    with register_optimizer_step_pre_hook(lambda optimiser, *_: rates.append(optimiser.param_groups[0]["lr"])):
        trained = train_inference(classifier, pairs, pairs, 5, no_progress)
    epochs = [0.1, *(0.099 * (0.99 / 5) ** failed for failed in range(6))]  # the next would be under 1e-5
    assert rates == pytest.approx([rate for rate in epochs for _ in range(2)])
    assert trained.seen == 7 * 128


def test_train_and_build_hold_out_the_same_conversations(log_file, tmp_path, monkeypatch):
    logs, trained_on = log_file(coded_logs(900)), []

    def record(entries):
        trained_on.append({entry.dialogue for entry in entries})
        raise KeyboardInterrupt

    monkeypatch.setattr("chatbot.training.job.train", lambda model, material, *_: record(material.dialogues))
    monkeypatch.setattr("chatbot.training.adapting.find_shared_facts", record)
    for start in (lambda: run_job(Job([logs], tmp_path / "m"), no_progress), lambda: Bot.build([logs], tmp_path / "i")):
        with pytest.raises(KeyboardInterrupt):
            start()
    assert trained_on[0] == trained_on[1]
    assert 600 < len(trained_on[0]) < 800


def test_an_encoder_trained_on_inference_can_serve(command, faq_file, built, tmp_path):
    labels = {"entailment": "A {} is here.", "neutral": "The {} is old.", "contradiction": "Nobody has a {}.", "-": "?"}
    rows = [
        f'{label}\t(x)\tI see a "{animal}.\t{form.format(animal)}' for animal in CODE for label, form in labels.items()
    ]
    (pairs := tmp_path / "snli.txt").write_text("\n".join(["gold_label\tparse\tsentence1\tsentence2", *rows]))
    assert len(read_inference(pairs)) == 3 * len(CODE)
    status, printed = command("train", pairs, "--out", tmp_path / "model", "--encoder", "convnet", "--units", 8)
    assert (status, "Validation accuracy" in printed) == (0, True)
    bot = built(faq_file([("When do you open?", "At nine."), ("Where are you?", "In town.")]), model=tmp_path / "model")
    assert bot.reply("what are your opening hours").candidates[0].text == "At nine."


def test_a_word_model_in_a_folder_is_pinned_to_its_content(command, log_file, built, tmp_path, monkeypatch):
    from transformers import BertConfig, BertModel

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    config, folder = (
        BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16),
        tmp_path / "w",
    )
    BertModel(config).save_pretrained(folder)
    (folder / "tokenizer.json").write_bytes((fetch(ENGLISH) / "tokenizer.json").read_bytes())
    logs = log_file(coded_logs(40))
    assert command("train", logs, "--out", tmp_path / "model", "--words", folder, "--minutes", 0.02)[0] == 0
    assert built(logs, model=tmp_path / "model").encode(["cat"]).shape == (1, 16)
    BertModel(config).save_pretrained(folder)
    with pytest.raises(ChatbotError, match="not the one that was trained on"):
        fetch(WordsConfig(**json.loads((tmp_path / "model" / "config.json").read_text())["words"]))


def test_vector_files_of_each_kind(tmp_path):
    (tmp_path / "glove.txt").write_text("the 1 2\n. . . 3 4\n")
    (tmp_path / "fast.vec").write_bytes("2 2\r\nthe 1 2 \r\n你好 3 4 \r\n".encode())
    binary = pytest.importorskip("gensim.models").KeyedVectors(2)
    binary.add_vectors(["The", "cat"], np.array([[1, 2], [3, 4]], np.float32))
    binary.save_word2vec_format(tmp_path / "w2v.bin", binary=True)
    for name, word in (("glove.txt", ". . ."), ("fast.vec", "你好"), ("w2v.bin", "cat")):
        assert {key: list(each) for key, each in read_vectors(tmp_path / name).items()} == {"the": [1, 2], word: [3, 4]}
    (tmp_path / "short.txt").write_text("the 1 2\ncat 3\n")
    with pytest.raises(ChatbotError, match=r"short\.txt, line 2"):
        read_vectors(tmp_path / "short.txt")


def test_near_misses_come_from_the_same_conversation(log_file):
    logs = [[f"{word} {number}" for word in ("hi", "hello", "price?", "low", "bye", "ciao")] for number in range(20)]
    for group in derive_groups(read_sources([log_file(logs)])[0].entries, near_misses=3):
        number = group.context[0].split()[1]
        assert [text.split()[1] == number for text in group.candidates] == [True] * 3 + [False] * 7
        assert len(set(group.candidates)) == 10
