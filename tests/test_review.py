"""The review inbox, on a real bot."""

import pytest
from store_support import DECLINED, answered

from chatbot import Bot, review
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.evaluation.suite import run_cases

FAQ = """question,answer
How long does shipping take?,Three to five days.
How much does shipping cost?,Shipping is free.
When do you close?,We close at 5pm.
What time do you close?,We close at 5pm.
How do I cancel my order?,Press Cancel on the order page.
"""


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "faq.csv").write_text(FAQ)
    built = Bot.build([tmp_path / "faq.csv"], tmp_path / "index", minutes=0)
    yield built
    built.close()


def dislike(bot, question, conversation="c"):
    reply = bot.reply(question, conversation, "ann")
    bot.conversations.rate(conversation, "ann", reply.turn, -1)
    return reply.text


def test_declined_questions_are_grouped_by_meaning_and_one_action_teaches_them(bot):
    asked = ["do you sell gift cards?", "Do you sell gift cards", "have you got gift cards?", "who painted the moon"]
    for number, question in enumerate([*asked, "嘿嘿嘿"]):
        assert bot.reply(question, f"c{number}", "ann").text is None
    gifts, *others = review.inbox(bot).unanswered
    assert (gifts.count, gifts.questions) == (3, (asked[1], asked[2]))
    assert {item.question for item in others} == {"who painted the moon", "嘿嘿嘿"}

    taught = review.teach(bot, review.inbox(bot).find(gifts.key), "Yes, at the till.")
    assert taught.answered == (asked[2],)
    assert [(case.history, case.accept) for case in bot.store.cases.all()] == [((asked[1],), ("Yes, at the till.",))]
    assert bot.reply("are gift cards for sale?").text == "Yes, at the till."
    assert [entry.question for entry in bot.entries.giving("Yes, at the till.")] == [asked[1]]
    review.dismiss(bot, others[0])
    assert review.inbox(bot).items == (others[1],)
    with pytest.raises(NotFoundError):
        review.inbox(bot).find(gifts.key)


def test_most_rewordings_group_and_other_subjects_stay_out(bot):
    parking = ["Is there parking?", "where can I park", "do you have a car park", "can I leave my car somewhere nearby"]
    parking += [
        "parking?",
        "I'm driving, is there a space for my car?",
        "where do customers park",
        "any parking nearby",
    ]
    for number, question in enumerate(
        [*parking, "do you sell gift cards?", "are dogs allowed", "I forgot my password"]
    ):
        bot.conversations.append("c", str(number), question, DECLINED)
    largest = review.inbox(bot).unanswered[0]
    assert set(largest.questions) <= set(parking)
    assert largest.count >= 6


def test_a_group_can_be_split_and_what_helps_most_visitors_comes_first(bot):
    for visitor, question in [
        ("a", "do you sell gift cards"),
        ("b", "can I buy a gift card"),
        ("c", "do you sell gift cards"),
    ]:
        bot.conversations.append("c", visitor, question, DECLINED)
    for _ in range(5):
        bot.conversations.append("c", "d", "who painted the moon", DECLINED)
    dislike(bot, "When do you close?")
    gifts, hours, moon = review.inbox(bot).items
    assert [(item.count, item.askers) for item in (gifts, hours, moon)] == [(3, 3), (1, 1), (5, 1)]
    with pytest.raises(ChatbotError, match="not all"):
        review.split(bot, gifts, gifts.questions)
    review.split(bot, gifts, gifts.questions[1:])
    assert sorted(item.questions for item in review.inbox(bot).unanswered if "gift" in item.question) == [
        gifts.questions[1:],
        gifts.questions[:1],
    ]


@pytest.mark.parametrize("question", ["how much is it?", "what's the price", "多少钱"])
def test_a_follow_up_is_taught_for_its_own_topic_alone(bot, question):
    tent, kayak = (bot.entries.add(f"Do you rent {thing}s?", f"We have {thing}s.") for thing in ("tent", "kayak"))
    [shipping] = bot.entries.giving("Shipping is free.")
    for entry in (tent, kayak):
        bot.conversations.append(entry.reply, "ann", entry.question, answered(entry.reply, entry.id))
        bot.conversations.append(entry.reply, "ann", question, answered(shipping.reply, shipping.id))
        bot.conversations.rate(entry.reply, "ann", 2, -1)
    items = {item.follows: item for item in review.inbox(bot).disliked}
    assert items.keys() == {tent.id, kayak.id}
    review.teach(bot, items[tent.id], "12 a day.")
    history = (tent.question, tent.reply, question)
    assert [row.context for row in bot.entries.served() if row.reply == "12 a day."] == [history]
    assert [case.history for case in bot.store.cases.all()] == [history]
    assert bot.entries.get(shipping.id) == shipping


def test_a_follow_up_with_no_entry_to_follow_must_be_reworded(bot):
    for question in ("do you rent ponies?", "how much is it?"):
        bot.conversations.append("c", "ann", question, DECLINED)
    [item] = [item for item in review.inbox(bot).unanswered if item.question == "how much is it?"]
    with pytest.raises(ChatbotError, match="Reword"):
        review.teach(bot, item, "40 a day.")
    assert review.teach(bot, item, "40 a day.", ["How much is a pony?"]).entry.questions[0].follows == 0


def test_a_question_is_attached_to_an_entry_and_undoing_that_takes_its_test_along(bot):
    bot.conversations.append("c", "ann", "till when can I come by", DECLINED)
    [hours] = bot.entries.giving("We close at 5pm.")
    assert review.teach(bot, *review.inbox(bot).items, entry=hours.id).entry.id == hours.id
    bot.entries.edit(hours.id, reply="We close at 6pm.")
    assert [each.passed for each in run_cases(bot, bot.store.cases.all())] == [True]
    for _ in range(2):
        bot.entries.undo()
    assert (bot.entries.get(hours.id), bot.store.cases.all()) == (hours, [])


def test_a_visitors_words_reach_no_other_visitor(bot):
    bot.reply("my locker code is 4417", "c", "ann")
    review.dismiss(bot, *review.inbox(bot).unanswered)
    assert "4417" not in repr((bot.reply("locker code?", "c", "bob").candidates, bot.examples(20)))
    assert bot.entries.search("4417") == []


def test_teaching_after_a_wrong_match_leaves_the_matched_entry_right(bot):
    bot.store.configure(threshold=0)
    assert dislike(bot, "How do I cancel my newsletter subscription?") == "Press Cancel on the order page."
    review.teach(bot, *review.inbox(bot).disliked, "Use the link in any newsletter.")
    assert bot.reply("How do I cancel my newsletter subscription?").text == "Use the link in any newsletter."
    assert bot.reply("how can I stop the newsletter subscription").text == "Use the link in any newsletter."
    assert bot.reply("How do I cancel my order?").text == "Press Cancel on the order page."


def test_teaching_corrects_a_wrong_answer_in_the_faq_for_good(bot, tmp_path):
    assert {dislike(bot, "when do you close", name) for name in "ab"} == {"We close at 5pm."}
    [item] = review.inbox(bot).items
    assert item.count == 2
    for bad in (" ", "We close at 5pm."):
        with pytest.raises(ChatbotError):
            review.teach(bot, item, bad)
    assert review.inbox(bot).items == (item,)
    review.teach(bot, item, "We close at 6pm.")
    Bot.build([tmp_path / "faq.csv"], bot.index, minutes=0).close()
    for question in ("when do you close", "at what time do you close?"):
        assert bot.reply(question).text == "We close at 6pm."
    assert review.inbox(bot).items == ()


def test_a_taught_follow_up_changes_only_its_topic(built, faq_file):
    bot = built(faq_file([("Do you rent tents?", "We have tents."), ("Do you rent kayaks?", "We have kayaks.")]))
    bot.reply("Do you rent tents?", "one")
    bot.conversations.rate("one", "", bot.reply("how much is it?", "one").turn, -1)
    [item] = review.inbox(bot).items
    review.teach(bot, item, "12 a day.")
    assert bot.answer(["Do you rent tents?", "We have tents.", "how much is it?"]).text == "12 a day."
    assert bot.answer(["Do you rent kayaks?", "We have kayaks.", "how much is it?"]).text is None
    assert bot.answer(["how much is it?"]).text is None
