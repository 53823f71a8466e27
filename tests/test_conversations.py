"""How the bot answers, with the shipped weights."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from chatbot import ChatbotError, starter
from chatbot.defaults import WORDING
from chatbot.errors import LimitError
from chatbot.recall.dense import EXHAUSTIVE_UP_TO
from chatbot.records import CLAIM

RENTALS = [
    ["I want a kayak", "We have those", "how much?", "30 a day"],
    ["I want a tent", "We have those", "how much?", "12 a day"],
]
SHIPPING = [
    ("How long does shipping take?", "Three working days."),
    ("Do you ship abroad?", "Yes, to twenty countries."),
    ("How much does shipping cost?", "Five dollars."),
]
ACCOUNT = [
    ("How do I start a subscription?", "Pick a plan on the pricing page."),
    ("How do I cancel my subscription?", "Open Billing and choose Stop."),
    ("How do I place an order?", "Add items to the basket and check out."),
    ("How do I cancel my order?", "Open Orders and choose Cancel."),
    ("How do I reset my password?", "Use the link on the sign-in page."),
]
ACCOUNT_ZH = [
    ("怎么开通会员", "在个人中心点击开通。"),
    ("怎么取消会员", "在个人中心关闭续费。"),
    ("怎么提交订单", "在购物车点击结算。"),
    ("怎么取消订单", "在订单页点击取消。"),
    ("怎么修改收货地址", "在「我的地址」里修改，ＶＩＰ也一樣。"),
]


def say(bot, *messages, conversation="one"):
    return [bot.reply(message, conversation).text for message in messages][-1]


def test_the_price_follows_the_topic_and_a_new_question_overrides_it(built, log_file):
    bot = built(log_file(RENTALS))
    assert say(bot, "I want a kayak", "how much?") == "30 a day"
    assert say(bot, "I want a tent", "how much?") == "12 a day"
    assert say(bot, "I'd like a tent", "how much is it?", conversation="two") == "12 a day"
    assert say(bot, "I want a kayak", "how much?", conversation="two") == "30 a day"
    assert say(bot, "now I need a tent", "what does it cost?", conversation="two") != "30 a day"
    assert say(bot, "I want a bike", "how much?", conversation="three") is None
    assert say(bot, "I want a tent", "what colour is it?", conversation="four") is None


def test_a_fix_that_was_turned_down_is_not_offered_again(built, faq_file, log_file):
    fix, other = "Restart the router.", "Check the cable, then."
    logs = [["my wifi does not work", fix, "no, that didn't work", other], ["the wifi is down", fix]]
    bot = built(faq_file([("My wifi didn't work", fix)]), log_file(logs))
    assert say(bot, "my wifi does not work") == fix
    reply = bot.reply("no, that didn't work", "one")
    assert reply.text == other
    assert all(each.confidence < 0.2 for each in reply.candidates if each.text == fix)
    assert say(bot, "my wifi does not work", "my wifi does not work", conversation="two") == fix


@pytest.mark.parametrize("rows", [SHIPPING, SHIPPING[:1]])
@pytest.mark.parametrize(
    ("message", "decline"), [("who painted the moon", WORDING["decline_en"]), ("嘿嘿嘿", WORDING["decline_zh"])]
)
def test_an_unrelated_question_is_declined_in_its_language_and_logged(built, faq_file, rows, message, decline):
    bot = built(faq_file(rows))
    reply = bot.reply(message, "one")
    assert (reply.text, reply.message, reply.suggestions) == (None, decline, ())
    assert [each.message for each in bot.conversations.to_review(declined=True, limit=5)] == [message]
    assert bot.reply("how many days does shipping take").text == "Three working days."


def test_the_owner_sets_the_threshold_and_wording_and_close_questions_are_offered(built, faq_file):
    bot = built(faq_file(SHIPPING))
    bot.store.configure(threshold=0.999, decline_en="Ask a colleague.")
    reply = bot.reply("what is the cost of shipping")
    assert (reply.action, reply.text) == ("clarify", None)
    assert bot.reply("who painted the moon").message == "Ask a colleague."
    assert reply.suggestions[0] == "How much does shipping cost?"
    assert reply.candidates[0].text == "Five dollars."


def test_a_number_finds_its_own_row_and_never_another(built, faq_file, monkeypatch):
    monkeypatch.setitem(EXHAUSTIVE_UP_TO, "faq", 1000)
    bot = built(faq_file([(f"where is parcel {n}", f"Parcel {n} is on shelf {n % 37}") for n in range(3000)]))
    for number in (731, 7, 2999):
        assert bot.reply(f"any idea where parcel {number} is?").text == f"Parcel {number} is on shelf {number % 37}"
    assert bot.reply("where is parcel 5731").text is None


def test_a_lone_error_code_is_not_taken_for_another(built, faq_file):
    bot = built(faq_file([*SHIPPING, ("What does error E1234 mean?", "The filter is blocked.")]))
    assert bot.reply("I get error e-1234").text == "The filter is blocked."
    assert bot.reply("What does error E9876 mean?").text is None


def test_visitors_words_never_become_replies(built, faq_file, tmp_path):
    bot = built(faq_file(SHIPPING))
    bot.reply("my locker code is 4417", "chat", visitor="a")
    assert "4417" not in repr(bot.reply("locker code?", "chat", visitor="b"))
    assert bot.history("chat", "b") == ["locker code?", ""]
    assert bot._serving.retriever.cache._run("SELECT count(*) FROM encodings") == [(2 * len(SHIPPING),)]


@pytest.mark.parametrize("message", ["收货地址能改吗", "ＶＩＰ怎么改收货地址？", "怎麼修改收貨地址"])
def test_other_wordings_and_scripts_find_their_entry(built, faq_file, message):
    bot = built(faq_file([ACCOUNT_ZH[4], ("运费是多少", "十元。"), ("几天能到货", "三天。")]))
    assert bot.reply(message).text == "在「我的地址」里修改，ＶＩＰ也一樣。"
    mixed = bot.reply("ＶＩＰ会员怎么改address？")
    assert (mixed.matched or mixed.suggestions[0]) == "怎么修改收货地址"


@pytest.mark.parametrize(
    ("message", "row"),
    [("怎么quxiao订单", 3), ("zenme kaitong huiyuan", 0), ("xiugaishouhuodizhi", 4), ("shuxue怎么学", None)],
)
def test_words_left_in_pinyin_find_their_entry(built, faq_file, message, row):
    assert built(faq_file(ACCOUNT_ZH)).reply(message).text == (None if row is None else ACCOUNT_ZH[row][1])


def test_typos_find_their_entry(built, faq_file):
    assert built(faq_file(ACCOUNT)).reply("how to resett my pasword").text == "Use the link on the sign-in page."


@pytest.mark.parametrize(
    ("rows", "opener", "follow_up", "row"),
    [
        (ACCOUNT, "How do I start a subscription?", "and how do I cancel it?", 1),
        (ACCOUNT, "how can I place an order", "and how do I cancel it?", 3),
        (ACCOUNT, "How do I start a subscription?", "How can I cancel an order?", 3),
        (ACCOUNT_ZH, "怎么开通会员", "那怎么取消呢？", 1),
        (ACCOUNT_ZH, "怎么提交订单", "那怎么取消呢？", 3),
    ],
)
def test_a_follow_up_uses_the_topic_in_an_faq(built, faq_file, rows, opener, follow_up, row):
    assert say(built(faq_file(rows)), opener, follow_up) == rows[row][1]


def test_another_places_address_is_never_given(built, log_file):
    places = {"Lucky Dragon": "12 Pine Street", "Bella Napoli": "480 Ocean Avenue", "Old Town Grill": "7 Mill Road"}
    logs = [
        [f"I want to eat at {name}", f"{name} is a fine choice.", "What is their address?", f"It is at {address}."]
        for name, address in places.items()
    ]
    bot = built(log_file(logs))

    def address_of(name):
        return bot.answer([f"Can you find {name} for me?", f"{name} is a fine choice.", "what's the address?"]).text

    assert address_of("Bella Napoli") == "It is at 480 Ocean Avenue."
    assert address_of("Lucky Dragon") == "It is at 12 Pine Street."
    for other in ("Taco Palace", "Lucky Star", "Red Dragon", "golden dragon", "Pizza Napoli", "Old Town Bakery"):
        assert address_of(other) is None
    assert bot.answer([*logs[0][:2], "what's their phone number?"]).text is None


def test_a_chinese_namesake_gets_no_address(built, log_file):
    places = {"老王川菜馆": "松林路12号", "海天渔村": "海滨大道480号", "蓝湾西餐厅": "中央街77号"}
    bot = built(
        log_file([[f"我想去{name}吃饭", f"{name}很不错。", "地址在哪？", f"在{at}。"] for name, at in places.items()])
    )

    def address_of(name):
        return bot.answer([f"帮我找一下{name}", f"{name}很不错。", "它的地址是什么"]).text

    assert [address_of(name) for name in places] == [f"在{at}。" for at in places.values()]
    assert [address_of(name) for name in ("老李川菜馆", "东海渔村", "海天酒店", "金湾西餐厅")] == [None] * 4


def test_an_address_with_no_number_is_a_fact_of_its_place_too(built, log_file):
    places = {
        "望湖楼": "西湖区北山街断桥东侧",
        "胡庆余堂": "上城区大井巷河坊街口",
        "六和塔": "上城区之江路月轮山上",
        "良渚博物院": "余杭区美丽洲路公园内",
    }
    chats = [
        ["推荐一个景点吧", f"推荐您去{name}游玩。", "地址是什么？", f"地址是{at}。"] for name, at in places.items()
    ]
    bot = built(log_file(chats))
    *known, other = (bot.answer(["周末去哪里好", f"{name}很不错。", "告诉我地址吧"]) for name in (*places, "灵隐寺"))
    assert [reply.text for reply in known] == [f"地址是{at}。" for at in places.values()]
    assert all(reply.candidates[0].evidence["fact for this subject"] > 0.1 for reply in known)
    assert other.text is None


def test_strange_input_gives_no_error_and_no_match(built, faq_file, log_file):
    bot = built(faq_file([*SHIPPING, ("🎸🎸", "Guitars."), ("qqwjk", "Keys.")]), log_file(RENTALS))
    for message in ("🛶🛶", "zxqvv", "\u200b", "?"):
        reply = bot.reply(message, "one")
        assert reply.text is None, message
        assert all(0 <= candidate.confidence < 0.9 for candidate in reply.candidates)
    for blank in ("", "   "):
        with pytest.raises(ChatbotError, match="blank"):
            bot.reply(blank)
    with pytest.raises(LimitError):
        bot.reply("x" * 9000)


def test_two_entries_give_two_candidates_and_none_give_no_answer(built, faq_file):
    bot = built(faq_file(SHIPPING[:2]))
    assert sorted(each.text for each in bot.reply("shipping").candidates) == [row[1] for row in SHIPPING[:2]]
    bot.entries.delete(*(entry.id for entry in bot.entries.search()))
    reply = bot.reply(SHIPPING[0][0])
    assert (reply.text, reply.confidence, reply.candidates) == (None, 0.0, ())


def test_the_starter_bot_answers_its_examples_in_their_language(built):
    bot = built(*starter.FILES)
    for example in starter.EXAMPLES:
        assert bot.reply(example).text.isascii() == example.isascii()
    assert say(bot, "I'd like to rent a kayak", "what does it cost?") == "A kayak costs $30 a day."
    assert say(bot, "How long will delivery take?").isascii()


def test_a_history_gets_the_same_answer_live_and_in_a_batch(built, faq_file, log_file):
    bot = built(faq_file(SHIPPING), log_file(RENTALS))
    messages = ["I want a tent please", "who painted the moon", "what does it cost?"]
    live = [bot.reply(message, "one") for message in messages]
    histories = [[*bot.history("one", before=reply.turn), text] for reply, text in zip(live, messages, strict=True)]
    with type(bot).open(bot.index) as fresh:
        batch = list(fresh.answer_all(histories))
    assert [reply.text for reply in batch] == [reply.text for reply in live]
    assert [reply.confidence for reply in batch] == pytest.approx([reply.confidence for reply in live], abs=0.01)


def test_visitors_side_by_side_get_the_answers_that_they_get_alone(built, faq_file, log_file):
    bot = built(faq_file(SHIPPING), log_file(RENTALS))
    talks = [[f"I want a {thing} for {days} days", "how much?"] for thing in ("kayak", "tent") for days in range(2, 8)]
    with ThreadPoolExecutor(6) as visitors:
        together = list(visitors.map(lambda talk: [bot.reply(text, talk[0]).message for text in talk], talks))
    with type(bot).open(bot.index) as fresh:
        assert together == [[fresh.reply(text, talk[0], "alone").message for text in talk] for talk in talks]
    assert together[0][1] != together[-1][1]


def test_the_explanation_covers_the_history(built, log_file):
    bot, history = built(log_file(RENTALS)), RENTALS[0][:3]
    explanation = bot.explain(history, bot.answer(history).candidates[0])
    assert [each.token for each in explanation.importance] == ["how", "much", "?"]
    assert ["".join(each.token for each in turn) for turn in explanation.attention] == [
        "iwantakayak",
        "wehavethose",
        "howmuch?",
    ]


def test_an_faqs_answer_beats_a_log_that_has_the_very_words(built, faq_file, log_file):
    bot = built(faq_file(SHIPPING), log_file([["how many days does shipping take", "One moment, let me check."]]))
    assert bot.reply("how many days does shipping take").text == "Three working days."


def test_a_turn_that_needs_a_lookup_is_handed_off_and_its_reply_is_left_to_the_owner(built, log_file):
    asked = ["my boiler is leaking", "the boiler leaks", "water is dripping from my boiler", "leaky boiler here"]
    ask, claim = "Which floor is the boiler on?", "I have booked an engineer for you."
    bot = built(log_file([[each, ask, "the ground floor", claim] for each in asked]), trusted=False)
    assert bot.reply("my boiler is leaking", "one").text == ask
    reply = bot.reply("it's on the ground floor", "one")
    assert (reply.action, reply.text, reply.confidence) == ("handoff", None, 0)
    assert (reply.candidates[0].text, reply.candidates[0].entry.held) == (claim, CLAIM)
    assert bot.reply("who painted the moon").action == "decline"


def test_an_open_bot_always_answers_and_never_repeats_itself(built, log_file):
    bot = built(log_file([[f"I saw {number} herons", f"Only {number}? I saw an otter."] for number in range(40)]))
    assert bot.reply("who painted the moon").text is None
    bot.store.configure(style="open")
    replies = [bot.reply("who painted the moon", "one").text for _ in range(20)]
    assert len(set(replies) - {None}) == 20
