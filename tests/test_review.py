"""The review inbox, on a real bot."""

import pytest

from chatbot import Bot, review
from chatbot.errors import ChatbotError, NotFoundError

FAQ = """question,answer
How long does shipping take?,Three to five days.
How much does shipping cost?,Shipping is free.
When do you close?,We close at 5pm.
What time do you close?,We close at 5pm.
How do I cancel my order?,Press Cancel on the order page.
"""
PRIVATE = "We will write to ann.lee@example.com today."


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
    asked = ["do you sell gift cards?", "Do you sell gift cards", "can I buy a gift card?", "who painted the moon"]
    for number, question in enumerate([*asked, "嘿嘿嘿"]):
        assert bot.reply(question, f"c{number}", "ann").text is None
    gifts, *others = review.inbox(bot).unanswered
    assert (gifts.count, gifts.questions) == (3, (asked[1], asked[2]))
    assert {item.question for item in others} == {"who painted the moon", "嘿嘿嘿"}

    review.teach(bot, review.inbox(bot).find(gifts.key), "Yes, at the till.")
    assert bot.reply("are gift cards for sale?").text == "Yes, at the till."
    assert [entry.question for entry in bot.entries.giving("Yes, at the till.")] == [asked[1]]
    review.dismiss(bot, others[0])
    assert review.inbox(bot).items == (others[1],)
    with pytest.raises(NotFoundError):
        review.inbox(bot).find(gifts.key)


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
    [item] = review.inbox(bot).disliked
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


@pytest.mark.parametrize("answer", [PRIVATE, "We will write to you today.", None])
def test_a_held_reply_is_released_rewritten_or_erased(bot, tmp_path, answer):
    question = "Please send the invoice to ann.lee@example.com"
    (tmp_path / "chats.jsonl").write_text(f'{{"turns": ["{question}", "{PRIVATE}"]}}\n')
    Bot.build([tmp_path / "chats.jsonl"], bot.index, minutes=0).close()
    assert PRIVATE not in [candidate.text for candidate in bot.reply(question).candidates]
    [item] = review.inbox(bot).held
    if answer:
        review.teach(bot, item, answer)
        assert bot.reply(question).candidates[0].text == answer
    else:
        review.dismiss(bot, item)
        assert bot.entries.search("invoice") == []
    assert review.inbox(bot).held == ()
