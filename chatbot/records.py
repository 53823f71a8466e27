"""The records that cross module borders."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal, TypeVar

Kind = Literal["faq", "log"]
KINDS: tuple[Kind, ...] = ("faq", "log")
Action = Literal["answer", "clarify", "courtesy", "handoff", "decline"]

# Why a logged reply waits, as `Entry.held` gives it. They are stored, and a claim is named before any other.
CLAIM = "needs a lookup or an action"
DISMISSED = "dismissed by the owner"
FILLER = "only asks the customer to wait"
MASK = "has a mask in place of a value"
PERSONAL = "has a customer's name or details"
REWORDED = "served in another wording"
RARE = "given to fewer than three customers"

# Called with a stage's name, the work done and the stage's total.
Progress = Callable[[str, float, float], None]


def no_progress(stage: str, done: float, total: float) -> None:
    """The `Progress` that reports nothing."""


def digest(*texts: str) -> int:
    """A 63-bit hash of texts, the same in every process."""
    return int.from_bytes(blake2b("\0".join(texts).encode(), digest_size=8).digest(), "big") >> 1


@dataclass(frozen=True, slots=True)
class Entry:
    """A reply and the turns that led to it, oldest first.

    Speakers alternate, and the last turn is the one answered. An FAQ entry has one turn, or three if it is a
    follow-up: a question of the entry that it follows, that entry's reply, and its own question.
    """

    context: tuple[str, ...]
    reply: str
    kind: Kind = "faq"
    source: str = ""
    row: int = 0
    dialogue: int = 0  # shared by the entries of one logged conversation
    held: str = ""  # why the reply waits for the owner's review; empty when it is served
    id: int = 0  # set by the store, and kept through edits
    edited: bool = False
    wordings: tuple[str, ...] = ()  # of the same reply, used only to avoid repeating it
    markdown: bool = False  # otherwise the reply is plain text
    category: str = ""
    group: str = ""  # shared by the questions that a file itself gives as one entry, such as an intent's
    follows: int = 0  # for a stored or exported follow-up, the id of the entry that it follows
    version: str = ""  # in an export: when the entry was exported, and hashes of what it held
    customer: int = 0  # as read from a log that tells its customers apart: a hash of this one's name
    stand_in: str = ""  # for a waiting reply, the wording that may be served in its place

    @property
    def question(self) -> str:
        return self.context[-1]

    @property
    def digest(self) -> int:
        """Identifies the content. Caches are keyed by it, so they cannot go stale."""
        return digest(self.kind, *self.context, self.reply)


@dataclass(frozen=True, slots=True)
class Skipped:
    row: int
    reason: str


@dataclass(frozen=True)
class Source:
    """What one file holds."""

    name: str
    layout: str  # how it was read, in words
    entries: list[Entry]
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # sentences for the summary: what was ignored or assumed
    trusted: bool | None = None  # whether the owner has all its logged replies served; None leaves that as it was
    public: bool = False  # a published corpus, which is trusted from the start
    small_talk: bool = False  # nobody in it is an agent


@dataclass(frozen=True, slots=True)
class Group:
    """One context of a response-selection benchmark, with its labelled candidates."""

    context: tuple[str, ...]
    candidates: tuple[str, ...]
    labels: tuple[bool, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    entry: Entry  # the best-matching entry among those with this reply
    confidence: float
    evidence: dict[str, float] = field(default_factory=dict)  # what the judge weighed
    matched: tuple[str, ...] = ()  # what IMN read of the entry

    @property
    def text(self) -> str:
        return self.entry.reply


@dataclass(frozen=True)
class Reply:
    """The bot's answer. `candidates` and `milliseconds` are the owner's."""

    text: str | None  # the stored reply; None unless the action is "answer"
    message: str  # what to show, in the visitor's language
    confidence: float  # the probability that the first candidate is right
    candidates: tuple[Candidate, ...]
    suggestions: tuple[str, ...] = ()  # the stored questions of a "clarify"
    milliseconds: dict[str, float] = field(default_factory=dict)  # time per stage
    turn: int | None = None  # the exchange's number in its stored conversation
    action: Action = "answer"
    matched: str | None = None  # the stored question that was answered, for an FAQ entry


@dataclass(frozen=True, slots=True)
class Weighted:
    token: str
    weight: float


@dataclass(frozen=True)
class Explanation:
    """What the two models looked at."""

    importance: tuple[Weighted, ...]  # InferSent: each token's share of the message's max-pool
    attention: tuple[tuple[Weighted, ...], ...]  # IMN: attention on each turn that it read, oldest first


def by_reply(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Entries grouped by their reply, in order of first appearance."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.reply, []).append(entry)
    return groups


T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def numbered(texts: Iterable[str]) -> dict[str, int]:
    """Each distinct text and its number, so that it is encoded once."""
    return {text: number for number, text in enumerate(dict.fromkeys(texts))}
