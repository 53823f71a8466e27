import io
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatbot import Bot
from chatbot.recall import dense
from chatbot.recall.dense import DenseIndex
from chatbot.recall.lexical import Postings
from chatbot.text.spelling import spellings

texts = st.lists(st.text("ab c1退货,", max_size=12), min_size=1, max_size=6)


@pytest.mark.parametrize("exhaustive_up_to", [10, 10_000])
def test_after_deleting_the_ten_nearest_five_live_results_remain(monkeypatch, exhaustive_up_to):
    monkeypatch.setattr(dense, "EXHAUSTIVE_UP_TO", exhaustive_up_to)
    vectors = np.random.default_rng(0).normal(size=(2000, 16)).astype(np.float32)
    index, exact = DenseIndex.create(vectors, len(vectors)), np.argsort(-vectors @ vectors[0])
    index.add(np.arange(len(vectors)), vectors)
    index.write(file := io.BytesIO())
    index = DenseIndex.read(io.BytesIO(file.getvalue()))
    index.remove(exact[:10])
    found = index.search(vectors[0], 5)
    assert len(found) == 5
    assert set(found) <= set(exact[10:18])
    np.testing.assert_allclose(index.vectors(found), vectors[found], atol=0.05)


@given(texts, texts)
def test_postings_give_the_products_of_the_dense_vectors(stored, asked):
    bags, matrix = spellings(stored), spellings([asked[0], *stored]).dense()
    rows, products = Postings.merged([Postings.of(bags, np.arange(len(stored)))]).matches(spellings(asked[:1]))
    np.testing.assert_allclose(np.bincount(rows, products, len(stored)), matrix[1:] @ matrix[0], rtol=2e-3)


def test_spellings_fold_case_width_and_script():
    assert spellings(["ＶＩＰ 收貨!"]).terms.tolist() == spellings(["vip 收货"]).terms.tolist()
    assert len(spellings(["ab"]).terms) == len([" a", "ab", "b ", " ab", "ab ", " ab ", "the word"])


def test_a_large_index_follows_edits_in_place_and_forgets_deleted_entries(built, faq_file, monkeypatch):
    monkeypatch.setattr(dense, "EXHAUSTIVE_UP_TO", 1000)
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
