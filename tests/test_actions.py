"""The five actions, and messages as people type them. No business here is among the recipe's."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatbot import Bot
from chatbot.defaults import WORDING
from chatbot.store.stored import Question
from chatbot.text.choices import offer, picked
from chatbot.text.sentences import MOST_PASSAGES, split_passages

ALLOTMENTS = {
    "rent": ("How much is the rent for a plot?", "A plot is £60 a year. Pensioners pay half."),
    "shed": ("How much does it cost to rent a shed?", "A shed is £25 a year."),
    "plot size": ("How big is a plot?", "A plot measures ten metres by twelve."),
    "shed size": ("How big is a shed?", "A shed measures two metres by three."),
    "hens": ("Can I keep hens?", "Yes, up to six hens. Cockerels are banned because of the noise."),
    "water": ("Is there a water supply?", "There is a tap on every path. The taps are drained in November."),
    "on": ("How do I turn on frost alerts?", "Text FROST to 555-0140 to turn on frost alerts."),
    "off": ("How do I turn off frost alerts?", "Text QUIET to 555-0140 to turn off frost alerts."),
    "gate": ("What do I do if I lose my gate key?", "The warden cuts a new key for £5."),
    "compost": ("When is compost delivered?", "Compost arrives on the first Saturday of March."),
    "hours": ("What are the site's opening hours?", "The site is open from dawn to dusk."),
    "three": ("Can I pay in 3 instalments?", "Yes, you can split what you owe into three payments."),
}
KILN = {
    "class": ("拉坯课多少钱？", "拉坯课每节120元，含陶泥。"),
    "glaze": ("上釉课多少钱？", "上釉课每节80元。"),
    "class time": ("拉坯课要上多久？", "拉坯课每节两个小时。"),
    "glaze time": ("上釉课要上多久？", "上釉课每节四十分钟。"),
    "collect": ("作品什么时候可以取？", "烧制需要三周。作品可以邮寄，运费到付。"),
    "book": ("怎么预约课程？", "在小程序里选择时间即可。"),
    "dogs": ("Can I bring my dog to the studio?", "Dogs may wait in the yard."),
}
ANSWERS = {name: answer for name, (_, answer) in (ALLOTMENTS | KILN).items()}
MAIL = (
    "Dear committee,\n\nI took over plot nine from my uncle in the spring, and I have spent most weekends since then "
    "digging out brambles. The beans did well, though the pigeons had all of the cabbages. My neighbour has been very "
    "kind and lent me her barrow and a good deal of advice. We went away for a fortnight in August and came back to "
    "marrows the size of small dogs, which we are still giving away to anyone who will stand still. My daughter has "
    "now set her heart on fresh eggs. Would I be allowed to keep a few hens?\n\nBest wishes,\nPat"
)


def build(folder, rows):
    with (folder / "faq.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *rows.values()])
    return Bot.build([folder / "faq.csv"], folder / "index")


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    with build(tmp_path_factory.mktemp("english"), ALLOTMENTS) as bot:
        yield bot


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    with build(tmp_path_factory.mktemp("chinese"), KILN) as bot:
        yield bot


def last_reply(bot, messages):
    history = []
    for message in messages:
        reply = bot.answer([*history, message])
        history += [message, reply.message]
    return reply


@pytest.mark.parametrize(
    ("messages", "entry"),
    [
        (["are cockerels allowed"], "hens"),
        (["when do the taps get drained?"], "water"),
        (["wen is the compsot deliverd"], "compost"),
        (["I don't want the frost alerts any more"], "off"),
        (["I'd like to start getting frost alerts"], "on"),
        (["can I pay the $500 in three instalments"], "three"),
        ([MAIL], "hens"),
        (["how big are the sheds", "how much are they?"], "shed"),
        (["what's the rent on a plot", "and a shed?"], "shed"),
        (["what's the rent on a shed", "what's the rent on a plot", "thanks", "how big is it?"], "plot size"),
        (["what's the rent on a plot", "when does compost come?"], "compost"),
        (["I lost my gate key", "I have the same problem again, I lost my gate key"], "gate"),
        (["is there a greenhouse I can rent?"], None),
        (["Can I keep bees?"], None),
        (["I lost my gate key", "no, that didn't help"], None),
    ],
)
def test_english_messages_get_their_entry_or_none(english, messages, entry):
    reply = last_reply(english, messages)
    assert reply.text == ANSWERS.get(entry)
    assert reply.matched == (ALLOTMENTS[entry][0] if entry else None)


@pytest.mark.parametrize(
    ("messages", "entry"),
    [
        (["烧制需要多久"], "collect"),
        (["怎么欲约课程"], "book"),
        (["拉坯课什么价格", "那上釉呢"], "glaze"),
        (["上釉课什么价格", "要上多久"], "glaze time"),
        (["可以带狗去工作室吗"], "dogs"),
        (["书法课多少钱"], None),
    ],
)
def test_chinese_messages_get_their_entry_or_none(chinese, messages, entry):
    assert last_reply(chinese, messages).text == ANSWERS.get(entry)


def test_two_questions_get_both_answers(english):
    reply = english.reply("How big is a plot? And when is the compost delivered?")
    assert set(reply.message.split("\n\n")) == {ANSWERS["plot size"], ANSWERS["compost"]}
    assert reply.message.startswith(reply.text)


@pytest.mark.parametrize(
    ("message", "action", "wording"),
    [
        ("thx", "courtesy", "thanks_en"),
        ("ok", "courtesy", "acknowledgement_en"),
        ("bye", "courtesy", "goodbye_en"),
        ("hello there!", "courtesy", "greeting_en"),
        ("谢谢啦", "courtesy", "thanks_zh"),
        ("let me talk to a person", "handoff", "contact_en"),
        ("给我转人工客服", "handoff", "contact_zh"),
        ("what's the capital of Peru", "decline", "decline_en"),
    ],
)
def test_a_message_that_asks_for_no_entry_gets_its_wording_and_no_suggestions(english, message, action, wording):
    reply = english.reply(message)
    assert (reply.action, reply.text, reply.message, reply.suggestions) == (action, None, WORDING[wording], ())


def test_the_owners_wording_is_used_and_a_stored_entry_beats_it(built, faq_file):
    bot = built(faq_file([ALLOTMENTS["hens"], ("Hello", "Welcome to the allotments.")]))
    bot.store.configure(contact_en="Ring the warden.", thanks_zh="别客气。")
    assert bot.reply("I want to speak to a human").message == "Ring the warden."
    assert bot.answer(["可以养鸡吗", "", "thx"]).message == "别客气。"
    assert (bot.reply("hello!").action, bot.reply("hello!").text) == ("answer", "Welcome to the allotments.")


def test_a_vague_message_gets_suggestions_that_can_be_picked_in_three_ways(english):
    offered = english.reply("how big is it")
    assert offered.action == "clarify"
    assert set(offered.suggestions[:2]) == {"How big is a plot?", "How big is a shed?"}
    place = offered.suggestions.index("How big is a shed?")
    for pick in ("How big is a shed?", str(place + 1), ("the first one", "second")[place], "shed"):
        english.reply("how big is it", pick)
        assert english.reply(pick, pick).text == ANSWERS["shed size"]
        assert english.reply("how much is it?", pick).text == ANSWERS["shed"]


def test_a_taught_follow_up_is_served_only_after_its_entry(built, faq_file):
    bot = built(faq_file(ALLOTMENTS.values()))
    [compost] = bot.entries.search("compost")
    bot.entries.add(Question("how much is it?", compost.id), "Two pounds a barrow.")
    assert last_reply(bot, ["when does the compost come", "how much is it?"]).text == "Two pounds a barrow."
    assert last_reply(bot, ["when does the compost come", "what does it cost"]).text == "Two pounds a barrow."
    assert last_reply(bot, ["when does the compost come", "thanks", "how much is it?"]).text == "Two pounds a barrow."
    assert (
        last_reply(bot, ["when does the compost come", "how big are the sheds", "how much is it?"]).text
        == ANSWERS["shed"]
    )
    assert "Two pounds a barrow." not in [each.text for each in bot.reply("how much is it?").candidates]


def test_another_wording_is_used_only_to_avoid_repeating(built, tmp_path):
    (path := tmp_path / "intents.json").write_text(
        '{"intents": [{"tag": "t", "patterns": ["When do you open?"], "responses": ["At dawn.", "From first light."]}]}'
    )
    bot = built(path)
    assert [bot.reply("When do you open?", "one").text for _ in range(2)] == ["At dawn.", "From first light."]


@pytest.mark.parametrize(
    ("message", "place"),
    [
        ("2", 1),
        ("no. 2", 1),
        ("第二个", 1),
        ("２", 1),
        ("the last one", 1),
        ("3", None),
        ("big", None),
        ("2 hens", None),
    ],
)
def test_picks(message, place):
    questions = ["How big is a plot?", "How big is a shed?"]
    assert picked(offer(questions, "en"), message) == (None if place is None else questions[place])
    assert picked("Do this:\n1. Dig.\n2. Plant.", message) is None


@given(st.text("ab 。.?\n*好", max_size=400).filter(str.strip))
def test_passages_are_bounded_and_lose_no_word(answer):
    passages = split_passages(answer)
    assert 1 <= len(passages) <= MOST_PASSAGES
    assert list(filter(str.isalpha, "".join(passages))) == list(filter(str.isalpha, answer))
