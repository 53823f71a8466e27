"""A logged reply with one customer's details is held; the shop's and venues' details are served."""

import json

import pytest

from chatbot.privacy import hold_private
from chatbot.records import Entry, Source
from chatbot.sources.reading import read_sources


@pytest.fixture
def held(tmp_path):
    """Why the last reply of each conversation is held."""

    def held(*conversations, between_equals=False):
        records = [
            {"turns": turns}
            if between_equals
            else {
                "messages": [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]
            }
            for turns in conversations
        ]
        (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
        (source,) = hold_private(read_sources([tmp_path / "log.jsonl"]))
        return list({entry.row: entry.held for entry in source.entries}.values())

    return held


@pytest.mark.parametrize(
    ("kind", "turns"),
    [
        ("e-mail", ["Where did it go?", "To ada@mail.example."]),
        ("e-mail", ["发到哪了", "已发到ａｄａ＠ｍａｉｌ．ｅｘａｍｐｌｅ"]),
        ("phone", ["Ring 2025550143", "The hotel will call +1 (202) 555-0143."]),
        ("phone", ["What number do they have?", "Your phone number is 202-555-0143."]),
        ("phone", ["酒店电话留的谁的？", "您的手机号是138 0013 8000"]),
        ("card", ["Which one?", "The card ending in 4242."]),
        ("card", ["Which one?", "4111 1111 1111 1111"]),
        ("card", ["退到哪", "尾号4242"]),
        ("ID", ["登记了吗", "登记了11010519491231002X"]),
        ("order", ["Did it work?", "Yes, order #A-48213 is confirmed."]),
        ("order", ["It is late", "Which order?", "48213", "48213 comes tomorrow."]),
        ("order", ["下单了吗", "订单号：20240331001"]),
        ("name", ["my name is ada", "How can I help?", "A tent", "Right away, Ada."]),
        ("name", ["Any news?", "Hi Ada, it ships today."]),
        ("name", ["我叫王小明", "好的", "订好了吗", "小明，订好了"]),
        ("name", ["订好了吗", "张先生您好，订好了"]),
        ("address", ["Where will it go?", "Your delivery address is 12 Elm Street."]),
    ],
)
def test_a_customers_detail_is_held(held, kind, turns):
    assert kind in held(turns)[0]


@pytest.mark.parametrize(
    "turns",
    [
        ["What is their phone number?", "It is 202-555-0188."],
        ["Book it", "Your table is booked. The restaurant's number is (202) 555-0188."],
        ["这家酒店的电话是多少？", "电话是010-65550188，地址是石溪路12号。"],
        ["Where is it?", "At 1016-1098 North Court Street, Suite 1200, CA 94103."],
        ["Is my order late?", "Your order of $1250.00 ships on 2024-03-31 at 10:30, in 1000-2000 hours."],
        ["门票多少钱", "门票1000-2000元，2019年有3000000人次。"],
        ["Do you stock the XR-20045?", "Yes, model XR-20045 is in stock."],
        ["I get 0x80070005", "Error 0x80070005 means that access is denied; try 192.168.100.200."],
        ["Find a dentist", "Dr. Ada Lovelace is nearby."],
        ["My name is Ada", "Hello, how can I help?"],
        ["Hi, I'm Looking for a tent", "Looking now."],
        ["我叫了外卖", "外卖马上到，请提供订单号。"],
    ],
)
def test_everything_else_is_served(held, turns):
    assert held(turns) == [""]


def test_a_detail_is_the_shops_once_it_recurs_in_three_conversations(held):
    chats = [[f"Question {word}", "Try 202-555-0100 or help@shop.example"] for word in ("one", "two", "three")]
    assert all(held(*chats[:2], chats[0]))
    assert not any(held(*chats))
    assert not any(held(*chats, ["I called your number 202-555-0100", "Sorry. 202-555-0100 is busy."]))


@pytest.mark.parametrize(
    "reply",
    [
        "For questions about your order call 1-800-555-0100.",
        "Send your order number to returns@shop.example.",
        "Pay into our account number 12345678.",
        "Order numbers look like ORD-12345.",
        "您的问题请拨打电话400-555-0100",
    ],
)
def test_the_shops_boilerplate_is_served(held, reply):
    assert not any(held(*[[f"Question {word}", reply] for word in ("one", "two", "three")]))


def test_recurring_does_not_clear_what_a_customer_supplied(held):
    chats = [[f"Question {word}", "I noted 202-555-0143"] for word in ("one", "two", "three")]
    assert all(held(*chats, ["I am on 202 555 0143", "Noted, 202-555-0143"]))


def test_a_name_is_remembered_past_the_context_but_not_into_the_next_conversation(held):
    long = ["My name is Ada", "Hello", *[f"turn {letter}" for letter in "abcdefghijklmnopqrstuvwxy"], "Done, Ada"]
    assert held(long, ["Which language?", "We use Ada"]) == ["a customer's name", ""]


def test_between_equals_either_side_may_give_a_detail(held):
    assert all(held(["hi", "mail me at ada@mail.example"], ["hi", "I'm Ada", "ok Ada"], between_equals=True))


def test_faq_answers_are_never_held():
    source = Source("faq.csv", "", [Entry(("Example?",), "Hi Ada, your order number is 48213, ada@mail.example")])
    assert hold_private([source]) == [source]
