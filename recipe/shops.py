"""Tiny made-up logs with known right replies, from model-written parts.

Real corpora seldom repeat a reply within a few conversations, but a new bot's first logs often do.
"""

import random
from dataclasses import dataclass

from chatbot.records import Entry, digest
from recipe.desks import Case


@dataclass(frozen=True)
class Shop:
    things: str  # every list is separated by |, and {} stands for the thing
    openers: str
    greetings: str
    details: tuple[tuple[str, str, str], ...]  # ways to ask, to ask by name, and to answer; # stands for a number


_PLACES = (
    "Blue Heron|Casa Verde|The Copper Pot|Golden Lotus|Harbor Grill|Juniper|Little Saigon|Maple House|Olive Tree|"
    "Red Lantern|Silver Spoon|Trattoria Nonna|Willow Cafe|Zaffron|Old Mill|Pepper Garden|Sakura Bar|North Star"
)
_STREETS = "Alder|Birch|Canal|Dover|Elm|Foster|Grove|Hudson|Irving|Kent|Laurel|Mercer|Norfolk|Orchard"
_ROADS = "长安|建设|人民|解放|和平|中山|文化|滨江|朝阳|学院|光明|新华"

SHOPS = {
    "en": (
        Shop(
            "ladder|drill|scooter|projector|camera|trailer|stroller|guitar|printer|heater|sofa|drone|piano|router",
            "I need a {}|Do you have a {}?|I'm looking for a {}|can I rent a {}|{} please|Tell me about the {}",
            "Yes, in stock.|Sure, we can help with that.|We have one {} left.|Of course, the {} is available.",
            (
                (
                    "what does it cost?|price?|how much is that|is it expensive?",
                    "what does a {} cost?|how much is the {}|{} price|and how much for a {}?",
                    "# per week|It is $#.|The {} costs $#.",
                ),
                (
                    "how heavy is it?|what's the weight|weight?",
                    "how heavy is a {}|what does the {} weigh?",
                    "# kg|It weighs # pounds.|The {} weighs # kg.",
                ),
                (
                    "when can I get it?|how soon can you deliver|when is it ready",
                    "when can I get the {}?|how soon can you deliver a {}",
                    "In # hours.|The {} ships in # days.",
                ),
                (
                    "is there a warranty?|how long is the guarantee|warranty?",
                    "does the {} have a warranty?|{} guarantee",
                    "# months.|The {} is covered for # days.",
                ),
            ),
        ),
        Shop(
            _PLACES,
            "I want to eat at {}|Tell me about {}|Do you know {}?|Is {} any good?|I'd like a table at {}",
            "Good choice.|{} is very popular.|Yes, I know {}.|Sure, what would you like to know?",
            (
                (
                    "What is the address?|where is it|How do I get there?|their address please",
                    "where is {}?|address of {}",
                    "# @ Street.|It is at # @ Road.|{} is at # @ Avenue.",
                ),
                (
                    "What's their phone number?|how can I call them|phone?",
                    "what's the number for {}|how can I call {}?",
                    "Call 555-#.|The number is 555-#.",
                ),
                (
                    "How many seats are there?|is it big?|how large is it",
                    "how big is {}?|how many seats at {}",
                    "It seats #.|{} has # seats.",
                ),
            ),
        ),
    ),
    "zh": (
        Shop(
            "梯子|电钻|滑板车|投影仪|相机|婴儿车|吉他|打印机|取暖器|沙发|无人机|钢琴|路由器|冰箱",
            "我需要{}|有{}吗|我想买{}|你们卖{}吗？|看看{}|介绍一下{}",
            "有的。|好的，有现货。|{}还有货。|可以，{}很受欢迎。",
            (
                ("什么价格|要多少钱？|贵不贵|怎么卖", "{}什么价格|{}要多少钱？|那{}怎么卖", "#元。|每周#元|{}卖#元。"),
                ("有多重|重量是多少？|沉不沉", "{}有多重|{}沉不沉", "#公斤。|{}重#斤。"),
                ("什么时候能到|多久发货？|几天送到", "{}什么时候能到|{}多久发货", "#小时内。|{}需要#小时送达。"),
                ("有保修吗|保修多久？|坏了管修吗", "{}保修多久|{}有保修吗？", "保修#天。|{}保修#天。"),
            ),
        ),
        Shop(
            "青禾小馆|金桂轩|老码头火锅|翠竹园|望江楼|福满堂|云水居|红泥灶|百味斋|稻香渔港|松鹤庄|海棠食府",
            "我想去{}吃饭|介绍一下{}|你知道{}吗？|{}怎么样|帮我查一下{}",
            "好的。|{}很不错。|知道，{}评价很高。|您想了解什么？",
            (
                (
                    "地址在哪里？|它在哪儿|怎么去|告诉我地址",
                    "{}在哪儿|{}的地址",
                    "@路#号。|地址是@街#号。|{}在@大道#号。",
                ),
                ("电话是多少？|怎么联系|有电话吗", "{}的电话是多少|怎么联系{}", "电话是5550#。|请拨5550#。"),
                ("人均多少钱|消费高吗？|贵吗", "{}人均多少钱|{}贵吗", "人均#元。|{}人均消费#元。"),
            ),
        ),
    ),
}


def _namesake(name: str, other: str, rng: random.Random) -> str:
    """Half of one name and half of another. A thing that has one word for its name has no namesake."""
    first, last = rng.sample([name, other], 2)
    if name.isascii():
        return f"{first.split()[0]} {last.split()[-1]}" if " " in name else name
    return first[:2] + last[-2:] if len(name) > 3 else name


def shop_bot(language: str, rng: random.Random, cases: int, things: int = 0) -> tuple[list[Entry], list[Case]]:
    """A few logged conversations, and histories with their right reply, which the logs may lack."""

    def pick(choices: str) -> str:
        return rng.choice(choices.split("|"))

    shop = rng.choice(SHOPS[language])
    stock = rng.sample(shop.things.split("|"), things or rng.choice([3, 3, 4, 6, 10]))
    # The first is never logged. A namesake of another must not get that one's facts.
    if (twin := _namesake(stock[1], stock[0], rng)) not in stock and rng.random() < 0.7:
        stock[0] = twin
    details = rng.sample(shop.details, rng.choice([1, 1, 2, 3]))
    greeting, answers = pick(shop.greetings), [pick(answers) for *_, answers in details]
    streets = _STREETS if language == "en" else _ROADS
    facts = {
        thing: [
            each.format(thing).replace("#", str(rng.randint(10, 999))).replace("@", pick(streets)) for each in answers
        ]
        for thing in stock
    }

    def conversation(thing: str, asked: int, welcome: str = greeting) -> list[str]:
        turns = [pick(shop.openers).format(thing), welcome.format(thing)]
        for detail in rng.sample(range(len(details)), asked):
            turns += [pick(details[detail][0]), facts[thing][detail]]
        return turns

    logs = [conversation(thing, len(details)) for thing in stock[1:] for _ in range(rng.choice([1, 1, 2]))]
    entries = [
        Entry(tuple(turns[:at]), turns[at], "log", dialogue=digest(*turns))
        for turns in logs
        for at in range(1, len(turns), 2)
    ]
    histories = []
    for _ in range(cases):
        earlier = conversation(rng.choice(stock), rng.choice([0, 1, len(details)])) if rng.random() < 0.5 else []
        asked = rng.choice([0, 1, 1, 1, len(details)])
        # The reply before may have come from an FAQ, or have been a decline.
        listing = ("、" if language == "zh" else ", ").join(rng.sample(stock, 3))
        welcome = rng.choice([greeting, greeting, pick(shop.greetings), listing, ""]) if asked else greeting
        *history, reply = earlier + conversation(rng.choice([stock[0], *stock]), asked, welcome)
        if (unlogged := [each for each in shop.details if each not in details]) and rng.random() < 0.25:
            history, reply = [*history, reply, pick(rng.choice(unlogged)[0])], ""
        elif rng.random() < 0.3:  # a complete question, which names its own subject
            thing, detail = rng.choice(stock), rng.randrange(len(details))
            history = [*[*history, reply] * (rng.random() < 0.7), pick(details[detail][1]).format(thing)]
            reply = facts[thing][detail]
        histories.append(Case(tuple(history), reply, "made"))
    return entries, histories
