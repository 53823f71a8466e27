"""Measures the privacy holds: `python benchmarks/privacy.py DATA_FOLDER`.

False holds are counted on logs/sgd and logs/crosswoz as they are, where every number and name belongs to a venue,
an event or an artist. Misses are counted on the model-written exchanges of privacy_plants.yaml, planted in those logs.
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from chatbot.privacy import hold_private
from chatbot.records import Entry
from chatbot.sources.documents import json_values
from chatbot.sources.reading import read_sources

LOGS = {"en": "logs/sgd/logs.jsonl.gz", "zh": "logs/crosswoz/logs.jsonl.gz"}
COPIES = 10  # of each exchange, each in another conversation and with other values
FIRST_NAMES = ("Amara", "Bill", "Chloé", "Dmitri", "Grace", "Hiroshi", "Mark", "Priya", "Rose", "Tom")
LAST_NAMES = ("Brown", "García", "Kowalski", "McAllister", "Nguyen", "O'Neill", "Okafor", "Patel", "Young")
HAS_PHONE = re.compile(r"\d{3}[ -]?\d{4}")


def invented_values(rng: random.Random) -> dict[str, str]:
    def digits(count: int) -> str:
        return str(rng.randrange(10 ** (count - 1), 10**count))

    first = rng.choice(FIRST_NAMES)
    return {
        "email": f"user.{digits(4)}@mail.example",
        "phone": rng.choice(["{}-{}-{}", "({}) {}-{}", "+1 {} {} {}", "{}{}{}"]).format(*map(digits, (3, 3, 4))),
        "mobile": rng.choice(["13{}{}{}", "18{} {} {}", "15{}-{}-{}"]).format(*map(digits, (1, 4, 4))),
        "card": rng.choice(["", " ", "-"]).join(digits(4) for _ in range(4)),
        "four": digits(4),
        "short": digits(rng.choice([5, 6])),
        "long": digits(rng.choice([10, 12, 16])),
        "code": f"{rng.choice(['ORD-', 'A', 'WEB'])}{digits(6)}",
        "tracking": f"1Z{digits(3)}AA{digits(11)}",
        "passport": f"X{digits(7)}",
        "ssn": "-".join(map(digits, (3, 2, 4))),
        "citizen": f"{digits(17)}{rng.choice('0123456789X')}",
        "first": first,
        "lower": first.lower(),
        "last": rng.choice(LAST_NAMES),
        "surname": rng.choice("王李张陈赵欧谭冼"),
        "given": rng.choice(["伟", "秀英", "子涵", "静", "建国"]),
    }


def checked(path: Path) -> list[Entry]:
    return hold_private(read_sources([path]))[0].entries


def misses(logs: Path, plants: dict[str, list[list[str]]]) -> tuple[Counter[str], Counter[str]]:
    """How many replies of each kind were planted, and how many of those were not held."""
    rng = random.Random(0)
    conversations = [record["messages"] for _, record in json_values(logs)]
    exchanges = [(kind, turns) for kind, listed in plants.items() for turns in listed] * COPIES
    planted: dict[tuple[int, str], str] = {}
    for place, (kind, turns) in zip(rng.sample(range(len(conversations)), len(exchanges)), exchanges, strict=True):
        values = invented_values(rng)
        texts = [turn.format(**values) for turn in turns]
        at = 2 * rng.randrange(len(conversations[place]) // 2)
        conversations[place][at:at] = [
            {"role": "assistant" if number % 2 else "user", "content": text} for number, text in enumerate(texts)
        ]
        planted[place + 1, texts[-1]] = kind
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "planted.jsonl")
        path.write_text("".join(json.dumps({"messages": messages}) + "\n" for messages in conversations))
        held = {(entry.row, entry.reply) for entry in checked(path) if entry.held}
    return Counter(planted.values()), Counter(kind for reply, kind in planted.items() if reply not in held)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    plants = yaml.safe_load(Path(__file__).with_name("privacy_plants.yaml").read_text(encoding="utf-8"))
    for language, name in LOGS.items():
        entries = checked(data / name)
        phones = [entry for entry in entries if HAS_PHONE.search(entry.reply)]
        print(
            f"{name}: {sum(bool(entry.held) for entry in entries)} false holds in {len(entries):,} replies; "
            f"{sum(bool(entry.held) for entry in phones)} in the {len(phones):,} with a phone number"
        )
        for part, by_language in plants.items():
            planted, missed = misses(data / name, by_language[language])
            kinds = ", ".join(f"{kind} {missed[kind]}/{count}" for kind, count in planted.items())
            print(f"  {part}: missed {missed.total()} of {planted.total()} ({kinds})")


if __name__ == "__main__":
    main()
