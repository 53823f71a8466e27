"""Brings one file's FAQ entries up to date: a three-way merge of the file, what it last said, and the owner's edits.

Each group of rows is matched to an entry by its questions or else by its answer, so the entry keeps its id when either
is reworded. Where the owner's answer differs from the file's last, the rows stay with that entry and change no answer.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from chatbot.records import Entry, digest
from chatbot.store.changes import Draft
from chatbot.store.differences import Conflict, Import
from chatbot.store.grouping import group_rows, is_stock, related
from chatbot.store.stored import OWNER, Origin, Question, StoredEntry, answer_hash, row_key, topic

UNKNOWN = 1  # what a follow-up follows until that entry is found
_COMPARED = 50  # entries with the same stock answer; keeps matching linear


@dataclass(eq=False)
class _Group:
    """The rows that the file gives as one entry."""

    rows: dict[int, Entry]  # by `row_key`
    place: int
    homes: dict[int, StoredEntry] = field(default_factory=dict)  # of the rows that stay with their entry
    repeated: dict[int, StoredEntry] = field(default_factory=dict)  # of those that ask an edited entry's question again
    main: StoredEntry | None = None  # where the other rows go

    def __post_init__(self) -> None:
        self.first = next(iter(self.rows.values()))
        self.answer = answer_hash(self.first)

    def fits(self, entry: StoredEntry) -> bool:
        """Whether having had the same answer shows them to be the same entry."""
        asked = (related(self.first.question, question.text) for question in entry.questions)
        return not is_stock(self.first.reply) or any(asked)


def _hash(category: str) -> int:
    return digest(category) if category else 0


class FaqImport:
    """Drafts the changes of one source after another. Call `tie_follow_ups` at the end."""

    def __init__(self, draft: Draft, report: Import) -> None:
        draft.read_faq()
        self._draft, self._report = draft, report
        self._asked: dict[int, set[int]] = {}  # key -> entries that have, or had, that question
        self._members: dict[int, set[int]] = {}  # source -> its entries
        for entry in draft.stored.values():
            self._note(entry)
        deletions = draft.db.run("SELECT entry, source, topic, reply FROM deletions WHERE topic > 0")
        self._deleted_ids = {row[0] for row in deletions}
        self._deleted_rows = {row[2:] for row in deletions}
        self._deleted_keys = {row[1:3] for row in deletions}
        self._deleted_answers = {(row[1], row[3]) for row in deletions}
        self._untied: list[tuple[int, int, Entry]] = []
        self.seen: set[int] = set()  # the entries that these files have

    def _note(self, entry: StoredEntry) -> None:
        if entry.kind == "faq":
            for key in (*(q.key for q in entry.questions), *(key for each in entry.origins for key in each.said)):
                self._asked.setdefault(key, set()).add(entry.id)
            for origin in entry.origins:
                self._members.setdefault(origin.source, set()).add(entry.id)

    def _entries(self, ids: set[int] | None) -> list[StoredEntry]:
        return [entry for each in sorted(ids or ()) if (entry := self._draft.get(each))]

    def update(self, source: int, name: str, rows: list[Entry], file_is_gone: bool = False) -> None:
        self._source, self._name = source, name
        mine = {entry.id: entry for entry in self._entries(self._members.get(source)) if entry.origin_in(source)}
        groups = []
        for place, same in enumerate(group_rows(rows)):
            keyed: dict[int, Entry] = {}
            for row in same:
                keyed.setdefault(row_key(row), row)
            self._report.duplicates += len(same) - len(keyed)
            groups.append(_Group(keyed, place))
        leads = self._match_by_question(groups, mine)
        self._match_the_rest(
            [group for group in groups if not group.main and group.rows.keys() - group.repeated.keys()], mine, leads
        )

        given: dict[int, tuple[StoredEntry, list[tuple[_Group, int]]]] = {}
        for group in groups:
            for key in group.rows:
                if entry := group.homes.get(key) or group.repeated.get(key) or self._main(group, key):
                    given.setdefault(entry.id, (entry, []))[1].append((group, key))
                else:
                    self._conflict(group.rows[key], "this entry was deleted by the owner, and stays deleted")
        for entry, parts in given.values():
            self._rebuild(entry, parts, leads.get(entry.id))
        for entry in mine.values():
            if entry.id not in given:
                self._leave(entry, file_is_gone)

    def _said(self, entry: StoredEntry) -> dict[int, int]:
        origin = entry.origin_in(self._source)
        return dict(origin.said) if origin else {}

    def _is_shared(self, entry: StoredEntry) -> bool:
        """Whether its answer is also another source's, so that this file cannot change it."""
        others = [origin for origin in entry.origins if origin.source != self._source]
        return any(origin.source == OWNER or answer_hash(entry) in origin.said.values() for origin in others)

    def _match_by_question(self, groups: list[_Group], mine: dict[int, StoredEntry]) -> dict[int, _Group]:
        """Give the group whose answer each entry takes."""
        known: dict[int, list[tuple[StoredEntry, int]]] = {}
        for entry in mine.values():
            for key, answer in self._said(entry).items():
                known.setdefault(key, []).append((entry, answer))
        present = {(key, group.answer) for group in groups for key in group.rows}
        votes: dict[tuple[_Group, int], list[int]] = {}
        for group in groups:
            for key in group.rows:
                had = known.get(key, ())
                found = [each for each in had if each[1] == group.answer]
                if not found and (key, group.answer) not in self._deleted_rows:
                    found = [each for each in had if (key, each[1]) not in present]
                    if not found and (edited := [entry for entry, _ in had if entry.edited]):
                        group.repeated[key] = edited[0]
                for entry, answer in found[:1]:
                    if entry.edited and answer != answer_hash(entry):
                        group.homes[key] = entry
                    else:
                        votes.setdefault((group, entry.id), []).append(key)

        leads: dict[int, _Group] = {}
        ranked = [
            (group.answer == answer_hash(mine[key]), group, mine[key], keys) for (group, key), keys in votes.items()
        ]
        for same, group, entry, keys in sorted(ranked, key=lambda vote: (not vote[0], -len(vote[3]))):
            lead = leads.get(entry.id)
            if not same and self._is_shared(entry):
                continue
            # Only the owner's merges and splits let an entry span groups, or a group span entries.
            if lead and not (entry.edited and lead.answer == group.answer):
                continue
            if group.main and not (entry.edited or group.main.edited):
                continue
            leads.setdefault(entry.id, group)
            group.main = group.main or entry
            group.homes.update(dict.fromkeys(keys, entry))
        return leads

    def _match_the_rest(self, groups: list[_Group], mine: dict[int, StoredEntry], leads: dict[int, _Group]) -> None:
        by_answer: dict[int, list[StoredEntry]] = {}
        for entry in mine.values():
            for answer in set(self._said(entry).values()):
                if entry.id not in leads or answer != answer_hash(entry):
                    by_answer.setdefault(answer, []).append(entry)
        # For an edit made in format 1, the file's answer is known only by a hash that covers the question too.
        found = leads.keys() | {entry.id for group in groups for entry in group.homes.values()}
        migrated = [each for each in mine.values() if each.edited and not each.created and each.id not in found]
        for group in groups:
            had = by_answer.get(group.answer, [])[:_COMPARED]
            for entry in migrated[:_COMPARED]:
                had += by_answer.get(digest("faq", entry.question, group.first.reply), [])
            had = [entry for entry in had if group.fits(entry)]
            reworded = [entry for entry in had if entry.id not in leads and answer_hash(entry) == group.answer]
            corrected = [entry for entry in had if answer_hash(entry) != group.answer]
            if reworded:
                group.main = reworded[0]
                leads[group.main.id] = group
            elif group.homes:
                [(most, _)] = Counter(entry.id for entry in group.homes.values()).most_common(1)
                group.main = mine[most]
            elif corrected:
                group.main = corrected[0]
            elif twin := self._in_another_source(group, mine):
                group.main = twin
                group.homes.update((q.key, twin) for q in twin.questions if q.key in group.rows)
                self._report.duplicates += answer_hash(twin) == group.answer
            elif not self._was_deleted(group):
                first = group.first
                group.main = StoredEntry(self._draft.new_id(first.id or first.digest), "faq", (), first.reply)
                self._draft.changed[group.main.id] = None  # reserves the id
                leads[group.main.id] = group

    def _in_another_source(self, group: _Group, mine: dict[int, StoredEntry]) -> StoredEntry | None:
        """An entry with one of these questions, whose answer is this one or was, until the owner corrected it."""
        for key in group.rows:
            for entry in self._entries(self._asked.get(key)):
                answers = [answer_hash(entry), *(origin.said.get(key) for origin in entry.origins)]
                if entry.id not in mine and group.answer in answers:
                    return entry
        return None

    def _main(self, group: _Group, key: int) -> StoredEntry | None:
        return None if self._is_deleted(group, key) else group.main

    def _is_deleted(self, group: _Group, key: int) -> bool:
        if not self._deleted_ids:
            return False
        same_row = (key, group.answer) in self._deleted_rows or group.rows[key].digest in self._deleted_ids
        return same_row or (self._source, key) in self._deleted_keys

    def _was_deleted(self, group: _Group) -> bool:
        reworded = (self._source, group.answer) in self._deleted_answers and not is_stock(group.first.reply)
        return (
            reworded or group.first.id in self._deleted_ids or any(self._is_deleted(group, key) for key in group.rows)
        )

    def _rebuild(self, entry: StoredEntry, parts: list[tuple[_Group, int]], lead: _Group | None) -> None:
        before = entry.origin_in(self._source) or Origin(self._source)
        top = lead or parts[0][0]
        first = top.first
        if lead:
            held = entry.held if entry.edited or entry.released else first.held
            entry = replace(entry, reply=first.reply, wordings=first.wordings, markdown=first.markdown, held=held)
        category = first.category if _hash(entry.category) == before.category else entry.category
        answer = answer_hash(entry)

        filed = {key: group.rows[key] for group, key in parts}
        others = {key for origin in entry.origins if origin.source != self._source for key in origin.said}
        kept = {q.key: q for q in entry.questions if q.claimed or q.key in filed or q.key in others}
        for key, row in filed.items():
            follow_up = len(row.context) > 2
            if key in kept:
                kept[key] = kept[key] if entry.edited else replace(kept[key], text=row.question)
            elif key not in before.said:  # otherwise the owner took it out
                kept[key] = Question(row.question, UNKNOWN * follow_up, filed=key * follow_up)
            if follow_up:
                self._untied.append((entry.id, key, row))
        order = kept if entry.edited or others else filed
        questions = tuple(kept[key] for key in order if key in kept) or entry.questions

        # A file may give one question twice. Remember the answer that the entry has, if either is that.
        said = {key: group.answer for group, key in sorted(parts, key=lambda part: part[0].answer == answer)}
        origin = Origin(self._source, self._name, top.place, first.row, category=_hash(first.category), said=said)
        entry = self._draft.put(replace(entry, questions=questions, category=category).with_origin(origin))
        self._note(entry)
        self.seen.add(entry.id)
        for group in dict.fromkeys(group for group, _ in parts):
            if group.answer != answer:
                row = next(group.rows[key] for each, key in parts if each is group)
                self._conflict(row, f"the owner's edit (entry {entry.id}) is kept instead", entry)

    def _leave(self, entry: StoredEntry, file_is_gone: bool) -> None:
        """An entry that its file has dropped stays with its other sources, stays as the owner's correction, or goes."""
        origin = entry.origins[0]
        if rest := entry.without_source(self._source):
            self._draft.put(rest)
            return
        corrected = entry.edited and answer_hash(entry) not in origin.said.values()
        if corrected and not file_is_gone:
            self._draft.put(entry.with_origin(replace(origin, line=0)))
            if origin.line:
                message = f"this row is gone, but the owner's edit of it (entry {entry.id}) is kept"
                conflict = Conflict(self._name, origin.line, message, entry.question, entry.reply, "", entry.id)
                self._report.conflicts.append(conflict)
            return
        self._draft.drop(entry)
        if entry.edited:
            message = "this row is gone, and the owner's changes to its entry go with it"
            self._report.conflicts.append(Conflict(self._name, origin.line, message, entry.question, "", entry.reply))

    def _conflict(self, row: Entry, message: str, kept: StoredEntry | None = None) -> None:
        served, entry_id = (kept.reply, kept.id) if kept else ("", 0)
        self._report.conflicts.append(Conflict(self._name, row.row, message, row.question, served, row.reply, entry_id))

    def tie_follow_ups(self) -> None:
        """A file names the entry that a question follows by one of its questions, and its reply."""
        if not self._untied:
            return
        by_text: dict[int, list[StoredEntry]] = {}
        for entry in self._draft.entries().values():
            for asked in {topic(question.text) for question in entry.questions}:
                by_text.setdefault(asked, []).append(entry)
        for entry_id, key, row in self._untied:
            asked = topic(row.context[-3])
            found = [*by_text.get(asked, ()), *self._entries(self._asked.get(asked))]
            best = max(
                found, key=lambda e: (e.id == row.follows, e.reply == row.context[-2], e.id in self.seen), default=None
            )
            follows = best.id if best else row.follows or UNKNOWN
            [entry] = self._entries({entry_id})
            tied = (replace(q, follows=follows) if q.key == key and not q.claimed else q for q in entry.questions)
            self._draft.put(replace(entry, questions=tuple(tied)))
