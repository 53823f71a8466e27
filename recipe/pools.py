"""The labelled pools that the shipped judge is fitted on: what recall finds in bots of many sizes and shapes."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from scipy.special import expit

from chatbot.ranking.pipeline import recall
from chatbot.ranking.reading import COURTESIES, encode_ahead, read
from chatbot.recall.cache import Cache
from chatbot.recall.retriever import Retriever
from chatbot.records import Entry
from chatbot.sources.reading import read_sources
from chatbot.training.labels import LabelledPool, label_logs
from recipe import material
from recipe.desks import Case, Desk, hurried, make_bot, written_acts
from recipe.shops import shop_bot
from recipe.verifier import nearness

_CASES = 70  # asked of one bot
_USUAL_NEARNESS, _STEEPNESS, _UNANSWERABLE_KEPT = 0.5, 12, 0.9  # chosen on the development FAQs
_KEPT, _ANSWERABLE_KEPT = {"miss": 0.4, "made": 0.4}, 0.7  # likewise: visitors set fewer traps than writers do
_VAGUE = 0.3  # a follow-up with nothing before it deserves a suggestion, not an answer
_PARTIES = ("dentist", "stadium", "zoo", "embassy", "casino", "fire station", "tailor", "cathedral", "sawmill")
_TWISTS = (
    (r"^(?:How do|How can|Can) I (.*)\?", (r"don't \1", r"do not \1 please", r"I don't want to \1")),
    (r"^(?:怎么|如何)(.*)？", (r"不要\1", r"别给我\1", r"我不想\1")),
    (r"\b[Dd]o you\b", ("does the @",)),
    (r"\byour\b", ("the @'s",)),
)
# A question with a number, its answer, and other ways to ask it.
_NUMBERED = {
    "en": (
        ("Where is room #?", "Room # is on floor @.", "how do I find room #|room # location|I'm looking for room #"),
        (
            "What does code F# mean?",
            "Valve @ is stuck.",
            "it shows f#|getting the F-# fault|meaning of # on the display",
        ),
        (
            "status of ticket #",
            "Ticket # is with team @",
            "any news on ticket #?|what happened to #|is my ticket # done",
        ),
    ),
    "zh": (
        ("#号房间在哪里？", "#号房间在@楼。", "怎么去#号房间|#房间位置|我想找#号房"),
        ("故障码F#是什么意思", "第@个阀门卡住了。", "屏幕显示f#|报F-#了怎么办|#是什么故障"),
    ),
}


def ask(cache: Cache, entries: list[Entry], cases: Sequence[Case]) -> Iterator[LabelledPool]:
    retriever = Retriever.of(cache.model, entries, cache)
    queries = [read(retriever, case.history) for case in cases]
    encode_ahead(retriever, queries)
    for case, query in zip(cases, queries, strict=True):
        # Which part of a message a label is meant for is known only for the first.
        for pool in recall(retriever, [replace(query, questions=query.questions[:1])])[0]:
            yield LabelledPool.accepting(query.turns, pool, {case.reply: case.chance})


def asides(answered: list[Case], acts: dict[str, list[str]], rng: random.Random) -> list[Case]:
    """After a right reply: it is turned down, it is asked for again, and the visitor is polite."""
    made = []
    for case in rng.sample(answered, min(len(answered), 3)):
        before = (*case.history, case.reply)
        made += [
            Case((*before, rng.choice(acts["rejection"])), "", "made"),
            Case(
                (*before, rng.choice([each for each in answered if each.reply == case.reply]).history[-1]),
                case.reply,
                "made",
            ),
            Case((*before * rng.randint(0, 1), rng.choice(acts[rng.choice(COURTESIES)])), "", "made"),
        ]
    return made


def lookalikes(desk: Desk, entries: list[Entry], cases: list[Case], rng: random.Random) -> list[Case]:
    """A follow-up with nothing before it, a stored request refused, and a stored question about somebody else."""
    vague = [Case(each.history[-1:], each.reply, "made", _VAGUE) for each in cases if each.sort == "after"][:6]
    texts = []
    for pattern, forms in _TWISTS if desk.answers else ():
        twisted = [
            re.sub(pattern, rng.choice(forms), each.question, count=1)
            for each in entries
            if re.search(pattern, each.question)
        ]
        texts += [each.replace("@", rng.choice(_PARTIES)) for each in rng.sample(twisted, min(len(twisted), 3))]
    return vague + [Case((text,), "", "made") for text in texts]


def numbered_bot(language: str, rng: random.Random) -> tuple[list[Entry], list[Case]]:
    question, answer, others = rng.choice(_NUMBERED[language])
    size = rng.choice([1, 1, 2, 5, 30, 150])
    numbers = [str(each) for each in rng.sample(range(1 if size > 5 else 100, rng.choice([300, 9999])), size + 5)]
    replies = {number: answer.replace("#", number).replace("@", str(at)) for at, number in enumerate(numbers[5:])}
    return [Entry((question.replace("#", number),), reply) for number, reply in replies.items()], [
        Case(
            (rng.choice([question.lower() + " thanks", *others.split("|")]).replace("#", number),),
            replies.get(number, ""),
            "numbered",
        )
        for number in numbers[:5] + rng.choices(numbers[5:], k=7)
    ]


def faq_bots(desks: list[Desk], rng: random.Random) -> Iterator[tuple[list[Entry], list[Case]]]:
    acts = {language: written_acts(language) for language in ("en", "zh")}
    for desk in desks:
        shapes = [{}, {"tied": 0.3, "phrasings": 1}, {"share": 0.7}, {"share": 0.85, "phrasings": 3, "opaque": True}]
        if not desk.answers:
            depths = (0, 2, 4) if len(desk.messages) < 10 * len(desk.questions) else (0, 0, 0, 2, 4, 8, 10, 12)
            shapes = [{"share": rng.choice([0.5, 0.7, 0.9, 1]), "phrasings": depth} for depth in depths]
        for shape in [*shapes, {"share": rng.choice([0.03, 0.1, 0.2])}]:
            entries, cases = make_bot(desk, rng, **shape)
            answered = [each for each in cases if each.reply and each.sort == "same"]
            if shape.get("share", 1) <= 0.2:
                cases = [each for each in cases if each.reply][:20] + [each for each in cases if not each.reply][:15]
            cases = [hurried(each, rng) for each in cases[:_CASES]]
            strangers = [other for other in desks if other is not desk and not other.answers]
            strays = [Case((rng.choice(rng.choice(strangers).messages).text,), "", "made") for _ in range(4)]
            more, asked = numbered_bot(desk.language, rng) if rng.random() < 0.25 else ([], [])
            strays += lookalikes(desk, entries, cases, rng)
            yield entries + more, cases + strays + asked + asides(answered, acts[desk.language], rng)
            if more:
                yield more, asked


def as_traffic(labelled: Iterable[LabelledPool], rng: random.Random) -> Iterator[LabelledPool]:
    """Written messages are harder than visitors' are. Thin out the far-fetched ones, and those with no answer."""
    for each in labelled:
        near = nearness(each.pool) if each.pool.kind == "faq" else each.pool.evidence["same message"]
        right = [own for own, entry in zip(near, each.pool.entries, strict=True) if each.right[entry.reply]]
        kept = expit(_STEEPNESS * (max(right) - _USUAL_NEARNESS)) if right else _UNANSWERABLE_KEPT
        if rng.random() < kept:
            yield each


def faq_pools(cache: Cache, data: Path, name: str) -> Iterator[LabelledPool]:
    rng = random.Random(0)
    for entries, cases in faq_bots(material.desks(data, name, for_judge=True), random.Random(0)):
        kept = [each for each in cases if rng.random() < _KEPT.get(each.sort, _ANSWERABLE_KEPT if each.reply else 1)]
        yield from as_traffic(ask(cache, entries, kept), rng)


def shop_pools(cache: Cache, name: str, desks: list[Desk], rng: random.Random) -> Iterator[LabelledPool]:
    for _ in range(300):
        language = rng.choice(["en"] if name == "english" else ["en", "zh", "zh"])
        entries, cases = shop_bot(language, rng, 12)
        stray, first = rng.choice(rng.choice(desks).messages).text, cases[0]
        cases += [Case((stray,), "", "made"), Case((*first.history, first.reply, stray), "", "made")]
        cases.append(Case((*first.history, first.reply, rng.choice(written_acts(language)["rejection"])), "", "made"))
        yield from ask(cache, entries, cases)


def log_pools(cache: Cache, data: Path, name: str) -> Iterator[LabelledPool]:
    rng, desks = random.Random(0), material.desks(data, name, for_judge=True)
    corpora = [
        material.dialogues(data, each).judge for each in ("sgd", "ubuntu-irc" if name == "english" else "kdconv")
    ]
    corpora.append(read_sources([data / "open" / "taskmaster-coffee.jsonl.gz"])[0].entries[:3000])
    for corpus, asked in zip(corpora, (2400, 300, 400), strict=True):
        held = corpus[:asked]
        stored = [entry for entry in corpus[asked:] if entry.dialogue != held[-1].dialogue]
        for size, part in ((len(stored), held[: asked * 7 // 8]), (300, held[asked * 7 // 8 :])):
            yield from label_logs(Retriever.of(cache.model, stored[:size], cache), part)
        others = [entry for other in corpora if other is not corpus for entry in rng.sample(other, 40)]
        yield from ask(cache, stored[:1500], [Case(entry.context, "", "made") for entry in others])
    yield from shop_pools(cache, name, desks, rng)
    # Logs of single exchanges are FAQs in all but name. A routine reply has several phrasings, and real logs few traps.
    for desk in rng.choices(desks, k=60):
        entries, cases = make_bot(desk, rng, share=rng.choice([0.2, 0.5, 0.8, 1]), phrasings=rng.choice([0, 2, 4]))
        cases = [each for each in cases if each.sort in ("same", "close") or rng.random() < 0.4]
        answered = [each for each in cases if each.reply and each.sort == "same"]
        cases = cases[:25] + asides(answered, written_acts(desk.language), rng)
        yield from as_traffic(ask(cache, [replace(entry, kind="log") for entry in entries], cases), rng)
