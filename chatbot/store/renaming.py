"""Recognises a file under a new name or in a new place as the next version of a source, and finds deleted files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from chatbot.records import Source
from chatbot.store.database import Connection
from chatbot.store.differences import Doubt
from chatbot.store.stored import OWNER, StoredEntry, answer_hash, row_key

# What browsers and file managers add to the name of a second copy.
_COPY = re.compile(r"(\s*[(（]\d+[)）]|[ _-]+(copy|副本)( \d+)?)+$")


def _stem(name: str) -> str:
    return _COPY.sub("", Path(name.removesuffix(".gz")).stem.casefold())


def _exists(name: str) -> bool:
    """An upload has no place on the disk. A file in an archive exists while the archive does."""
    return Path(name).is_absolute() and (os.path.lexists(name) or any(map(os.path.isfile, Path(name).parents)))


def find_versions(
    connection: Connection,
    new: Sequence[Source],
    others: Mapping[int, str],
    faq: Iterable[StoredEntry],
    answers: Mapping[str, bool],
) -> list[Doubt]:
    """Pair files with new names with the `others`: sources that this import does not name. `answers` overrule."""
    if not new or not others:
        return []
    by_key: dict[int, set[int]] = {}
    by_answer: dict[int, set[int]] = {}
    query = "SELECT source, count(*) FROM origins WHERE kind = 'log' GROUP BY source"
    sizes: Counter[int] = Counter(dict(connection.run(query)))
    for origin in (origin for entry in faq for origin in entry.origins if origin.source in others):
        sizes[origin.source] += len(origin.said)
        for key, answer in origin.said.items():
            by_key.setdefault(key, set()).add(origin.source)
            by_answer.setdefault(answer, set()).add(origin.source)
    namesakes: dict[str, set[int]] = {}
    for number, name in others.items():
        namesakes.setdefault(_stem(name), set()).add(number)

    ranked = []
    for source in new:
        asked = {row_key(row): answer_hash(row) for row in source.entries if row.kind == "faq"}
        logged = {row.digest for row in source.entries if row.kind == "log"}
        shared = Counter(number for key in asked for number in by_key.get(key, ()))
        shared.update(
            number for (number,) in connection.run_in("SELECT source FROM origins WHERE entry IN ({})", logged)
        )
        alike = {number for answer in asked.values() for number in by_answer.get(answer, ())}
        same_name = namesakes.get(_stem(source.name), set())
        for number in (shared.keys() | same_name) & others.keys() - {OWNER}:
            earlier, common, total = others[number], shared[number], sizes[number]
            most = 2 * common > total
            if number not in same_name:
                likely = most and not _exists(earlier)
                vanished = Path(earlier).is_absolute() and not _exists(earlier)
                doubtful = most or (vanished and not logged) or 2 * common > len(asked) + len(logged)
            else:
                marked = Path(earlier).stem != Path(source.name).stem  # as a copy
                # Logs of two periods may share a name and a few greetings.
                likely = most or ((marked or not _exists(earlier)) and not logged and (common > 0 or number in alike))
                doubtful = marked or common > 0 or not _exists(earlier)
            if likely or doubtful:
                doubt = Doubt(source.name, "version", earlier, common, total, answers.get(source.name, likely))
                ranked.append(((likely, number in same_name, common), doubt))

    doubts: dict[str, Doubt] = {}
    replaced: set[str] = set()
    for _, doubt in sorted(ranked, key=lambda each: each[0], reverse=True):
        if doubt.source not in doubts and doubt.earlier not in replaced:
            doubts[doubt.source] = doubt
            replaced.update([doubt.earlier] * doubt.replaces)
    return list(doubts.values())


def deleted_files(names: Iterable[str], folders: Sequence[Path], doubts: Iterable[Doubt]) -> list[str]:
    """The sources that are no longer in these folders or archives, or were left behind when such a folder moved."""
    roots = set(folders)
    for doubt in doubts:
        for folder in folders:
            if doubt.replaces and doubt.earlier and Path(doubt.source).is_relative_to(folder):
                inside, earlier = Path(doubt.source).relative_to(folder).parts, Path(doubt.earlier)
                if inside and earlier.parts[-len(inside) :] == inside and not earlier.parents[len(inside) - 1].exists():
                    roots.add(earlier.parents[len(inside) - 1])
    archives = {root for root in roots if not root.is_dir()}
    return [
        name
        for name in names
        if Path(name) in roots
        or not archives.isdisjoint(Path(name).parents)
        or (not roots.isdisjoint(Path(name).parents) and not _exists(name))
    ]
