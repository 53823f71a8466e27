import io
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatbot import Bot
from chatbot.ranking.facts import context_evidence
from chatbot.recall import cache, dense
from chatbot.recall.dense import DenseIndex
from chatbot.recall.lexical import Postings, TermCounts, sum_by_row
from chatbot.recall.packing import BLOCK, pack, unpack
from chatbot.recall.topics import VIEWS, Phrases, count_phrases
from chatbot.text.phrases import merge_turns, phrases
from chatbot.text.spelling import spellings

texts = st.lists(st.text("ab c1退货,", max_size=12), min_size=1, max_size=6)


@pytest.mark.parametrize("kind", ["faq", "log"])
@pytest.mark.parametrize("exhaustive_up_to", [10, 10_000])
def test_after_deleting_the_ten_nearest_five_live_results_remain(monkeypatch, exhaustive_up_to, kind):
    monkeypatch.setitem(dense.EXHAUSTIVE_UP_TO, kind, exhaustive_up_to)
    vectors = np.random.default_rng(0).normal(size=(2000, 16)).astype(np.float32)
    index, exact = DenseIndex.create(kind, vectors, len(vectors)), np.argsort(-vectors @ vectors[0])
    index.add(np.arange(len(vectors)), vectors)
    index.write(file := io.BytesIO())
    index = DenseIndex.read(io.BytesIO(file.getvalue()))
    index.remove(exact[:10])
    found = index.search(vectors[0], 5)
    assert len(found) == 5
    assert set(found) <= set(exact[10:18])
    np.testing.assert_allclose(index.products(vectors[0], found), vectors[found] @ vectors[0], atol=0.2)
    assert not len(index.products(vectors[0], found[:0]))


def test_a_logs_index_keeps_the_directions_in_which_its_keys_lie():
    rng = np.random.default_rng(0)
    vectors = (rng.normal(0.5, size=(2500, 40)) @ rng.normal(size=(40, 1024)) / 200).astype(np.float32)
    index = DenseIndex.create("log", vectors, len(vectors))
    index.add(rows := np.arange(len(vectors)), vectors)
    index.write(file := io.BytesIO())
    assert len(file.getvalue()) < vectors.nbytes / 3
    np.testing.assert_allclose(index.products(vectors[0], rows), vectors @ vectors[0], atol=0.02)


@given(texts, texts)
def test_postings_give_the_products_of_the_dense_vectors(stored, asked):
    parts = [Postings.of(spellings([text]), np.array([row])) for row, text in enumerate(stored)]
    matrix = spellings([asked[0], *stored]).dense()
    rows, products = sum_by_row(*Postings.merged(parts).matches(spellings(asked[:1])))
    assert len(set(rows)) == len(rows)
    np.testing.assert_allclose(np.bincount(rows, products, len(stored)), matrix[1:] @ matrix[0], rtol=2e-3)


@pytest.mark.parametrize(("bits", "least"), [(2, 0.9), (4, 0.98)])
@pytest.mark.parametrize("width", [128, 401, 512])
def test_packed_vectors_keep_their_length_and_nearly_their_direction(bits, least, width):
    vectors = np.random.default_rng(0).normal(size=(3, 5, width)) * np.where(np.arange(width) < width - BLOCK, 1, 7)
    vectors[1, 2] = 0
    packed = pack(vectors, bits)
    assert packed.codes.nbytes == 15 * -(-width // BLOCK) * BLOCK * bits / 8
    restored, lengths = unpack(packed)[..., -width:], np.linalg.norm(vectors, axis=2)
    np.testing.assert_allclose(np.linalg.norm(restored, axis=2), lengths, rtol=1e-3)
    assert ((restored * vectors).sum(2) >= least * lengths**2).all()


talks = st.lists(st.lists(st.sampled_from(["a", "b", "Kalo", "Loka", "77", "?"])).map(" ".join), min_size=2, max_size=4)


@given(talks, st.lists(talks, min_size=1, max_size=4))
def test_evidence_from_the_shared_phrases_equals_that_from_all(live, stored):
    contexts = [merge_turns([*map(phrases, turns[:-1])], 400) for turns in stored]
    replies, counted = [phrases(turns[-1]) for turns in stored], TermCounts.empty(len(stored))
    count_phrases(counted, contexts, replies)
    history = Phrases.of([merge_turns([*map(phrases, live)], 400)], counted)
    sizes = Phrases.of(contexts, counted).sizes()
    evidence = context_evidence(history, contexts, sizes, Phrases.of(replies, counted), counted)
    for row, context in enumerate(Phrases.of([each], counted) for each in contexts):
        for view, *weights in zip(VIEWS, history.views(), context.views(), strict=True):
            one, other = (
                dict(zip(p.bags.terms, w, strict=True)) for p, w in zip((history, context), weights, strict=True)
            )
            product = sum(one[term] * other[term] for term in one.keys() & other.keys())
            cosine = product / np.sqrt(np.prod([(each**2).sum() for each in weights]) + 1e-6)
            assert evidence[f"{view}: cosine"][row] == pytest.approx(cosine, abs=1e-4)
            if "names" in view:
                alone = np.sqrt(sum(other[term] ** 2 for term in other.keys() - one.keys()))
                assert evidence[f"{view}: stored, not live"][row] == pytest.approx(alone, abs=2e-3)


def test_counts_are_saved_exactly():
    counted = TermCounts.empty(10)
    counted.add(1, np.repeat(np.arange(5, dtype=np.uint32), [1, 254, 255, 256, 70_000]))
    np.testing.assert_array_equal(TermCounts.from_compact(*counted.compact()).counts, counted.counts)


def test_a_lost_cache_is_made_again_with_each_turn_encoded_once(built, log_file, monkeypatch):
    talks = [[f"message {turn} of talk {talk}" for turn in range(8)] for talk in range(12)]
    bot, encoded, encode = built(log_file(talks)), [], cache.encode_texts
    before = bot.answer(talks[3][:5])
    shutil.rmtree(bot.index / "cache")
    monkeypatch.setattr(cache, "_RECENT_TEXTS", 10)
    monkeypatch.setattr(cache, "_BATCH", 4)
    monkeypatch.setattr("chatbot.recall.retriever._FETCHED", 4)
    monkeypatch.setattr(cache, "encode_texts", lambda *given: encoded.extend(given[2]) or encode(*given))
    with Bot.open(bot.index) as again:
        assert sorted(encoded) == sorted(turn for talk in talks for turn in talk)
        assert again.answer(talks[3][:5]).text == before.text == talks[3][5]


def test_a_reply_is_encoded_before_the_next_message_comes(built, log_file, monkeypatch):
    talk = ["I want a kayak", "We have those", "how much?", "Ten a day"]
    encoded, encode = [], cache.encode_texts
    with Bot.open(built(log_file([talk])).index) as bot:
        monkeypatch.setattr(cache, "encode_texts", lambda *given: encoded.append(given[2]) or encode(*given))
        for message in talk[::2]:
            bot.reply(message, "one")
            bot._serving.retriever.cache._later.submit(int).result()
    assert encoded == [[turn] for turn in talk]


def test_spellings_fold_case_width_and_script():
    assert spellings(["ＶＩＰ 收貨!"]).terms.tolist() == spellings(["vip 收货"]).terms.tolist()
    assert len(spellings(["ab"]).terms) == len([" a", "ab", "b ", " ab", "ab ", " ab ", "the word"])


def test_a_large_index_follows_edits_in_place_and_forgets_deleted_entries(built, faq_file, monkeypatch):
    monkeypatch.setitem(dense.EXHAUSTIVE_UP_TO, "faq", 1000)
    bot = built(faq_file([(f"where is parcel {n}", f"Shelf {n}") for n in range(2100)]))
    [entry] = [row for row in bot.entries.served() if row.reply == "Shelf 731"]
    bot.entries.delete(entry.id)
    bot.entries.add("Do you sell umbrellas?", "Only in April.")
    bot.refresh()
    with Bot.open(bot.index) as reopened:
        for each in (bot, reopened):
            assert each.reply("can I buy an umbrella").text == "Only in April."
            assert each.reply("where is parcel 731").text is None
            assert each._serving.retriever.indexes["faq"].built == 2100
    key = entry.digest.to_bytes(8, "little")
    assert key not in next(bot.index.glob("cache/*/faq.index")).read_bytes()
    assert not bot._serving.retriever.cache.stored([entry.digest])


def test_segmenting_is_quiet_and_uses_no_shared_temp_file(tmp_path):
    (shared := tmp_path / "tmp").mkdir()
    code = "from chatbot.text.segmenting import split_words; assert split_words('修改地址') == ['修改', '地址']"
    environment = os.environ | {"TMPDIR": str(shared), "XDG_CACHE_HOME": str(tmp_path / "own")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True)
    assert done.stderr == b""
    assert not list(shared.iterdir())


def test_a_build_survives_an_edit_made_while_it_indexes(built, faq_file):
    bot = built(faq_file([("When do you open?", "At nine.")]))
    waiting = bot.entries.search()

    def edit_once(stage, done, total):
        if stage == "Indexing" and waiting:
            bot.entries.edit(waiting.pop().id, reply="At ten.")

    built(faq_file([("Is there parking?", "Yes.")], "more.csv"), progress=edit_once)
    assert not waiting
    assert [bot.reply(text).text for text in ("When do you open?", "Is there parking?")] == ["At ten.", "Yes."]
