"""Search, add, edit, merge, split, delete and export entries; undo changes; and export conversations."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Query, Request
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from chatbot import limits
from chatbot.bot import Bot
from chatbot.errors import ChatbotError, ConflictError, NotFoundError
from chatbot.exporting import export_conversations, export_entries
from chatbot.store.stored import Question, StoredEntry
from chatbot.web.owner.forms import Flag, Ids, Number, OwnerRoute, Revision, Text, Texts, go, show
from chatbot.web.refusals import status_of
from chatbot.web.site import Served

PAGE = 20
SIMILAR = 5

router = APIRouter(route_class=OwnerRoute)


@dataclass
class EntryForm:
    question: Texts
    follows: Ids  # one for each question
    wordings: Texts
    more: Text = ""  # further questions, one a line
    more_follow: Number = 0
    reply: Text = ""
    markdown: Flag = False
    category: Text = ""
    revision: Revision = None

    @property
    def questions(self) -> list[Question]:
        asked = [*map(Question, self.question, chain(self.follows, repeat(0)))]
        asked += [Question(line, self.more_follow) for line in self.more.split("\n")]
        return [each for each in asked if each.text.strip()]

    @property
    def other_wordings(self) -> tuple[str, ...]:
        return tuple(text.strip() for text in self.wordings if text.strip())


Typed = Annotated[EntryForm, Depends()]


@router.get("/entries")
def search(request: Request, bot: Served, q: str = "", category: str = "", offset: int = 0) -> Response:
    found = bot.entries.search(q, PAGE + 1, offset, category=category or None)
    query = {"q": q, "category": category}
    values = {"categories": bot.entries.categories(), "offset": offset, "size": PAGE}
    return show(request, "entries", "entries.html", entries=found, query=query, **values)


@router.get("/entries/new")
def new(request: Request, bot: Served, more: str = "", follows: int = 0) -> Response:
    return _editor(request, bot, None, EntryForm([], [], [], more, follows))


@router.post("/entries")
def add(bot: Served, form: Typed) -> Response:
    first, *others = form.questions or [Question("")]
    rivals = bot.entries.asking(first, *others)
    entry = bot.entries.add(
        first,
        form.reply,
        questions=others,
        wordings=form.other_wordings,
        markdown=form.markdown,
        category=form.category,
    )
    return _saved(entry, rivals)


@router.get("/entries/merge")
def ask_which_answer(request: Request, bot: Served, ids: Annotated[list[int], Query(default_factory=list)]) -> Response:
    entries = {entry.id: entry for entry in map(bot.entries.get, ids)}
    if len(entries) < 2:
        raise ChatbotError("Merging takes two or more entries. Tick another as well.")
    return show(request, "entries", "merge.html", entries=list(entries.values()))


@router.post("/entries/merge")
def merge(bot: Served, ids: Ids, revisions: Ids, kept: Number = 0) -> Response:
    if any(bot.entries.get(key).revision != revision for key, revision in zip(ids, revisions, strict=False)):
        raise ConflictError(
            "One of these entries has changed since you opened them, so nothing was merged. Look again."
        )
    return _saved(bot.entries.merge(kept, *ids))


@router.get("/entries/{entry_id}")
def one(request: Request, bot: Served, entry_id: int, more: str = "", follows: int = 0, like: str = "") -> Response:
    entry = bot.entries.get(entry_id)
    texts, ties = [each.text for each in entry.questions], [each.follows for each in entry.questions]
    form = EntryForm(texts, ties, list(entry.wordings), more, follows, entry.reply, entry.markdown, entry.category)
    return _editor(request, bot, entry, form, like=like)


@router.post("/entries/{entry_id}")
def edit(request: Request, bot: Served, entry_id: int, form: Typed) -> Response:
    try:
        old = bot.entries.get(entry_id)
        rivals = bot.entries.asking(*(set(form.questions) - set(old.questions)))
        entry = bot.entries.edit(
            entry_id,
            reply=form.reply,
            questions=form.questions,
            wordings=None if form.other_wordings == old.wordings else form.other_wordings,
            markdown=form.markdown,
            category=form.category,
            revision=form.revision,
        )
    except (ConflictError, NotFoundError) as error:
        return _editor(request, bot, bot.entries.find([entry_id]).get(entry_id), form, error)
    if erased := (old.held or old.released) and old.reply != entry.reply:
        bot.refresh()
    return _saved(entry, rivals, undoable=not erased and entry.revision != old.revision)


@router.post("/entries/{entry_id}/split")
def split(bot: Served, entry_id: int, leaving: Ids, reply: Text = "", revision: Revision = None) -> Response:
    questions = [each for number, each in enumerate(bot.entries.get(entry_id).questions) if number in leaving]
    if not questions:
        raise ChatbotError("No question was ticked. Tick those that need an entry of their own.")
    return _saved(bot.entries.split(entry_id, questions, reply.strip() or None, revision=revision))


@router.post("/entries/{entry_id}/claim")
def claim(bot: Served, entry_id: int) -> Response:
    return _saved(bot.entries.attach(entry_id, *bot.entries.get(entry_id).questions))


@router.post("/entries/{entry_id}/delete")
def delete(bot: Served, entry_id: int, revision: Revision = None) -> Response:
    entry = bot.entries.get(entry_id)
    if entry.id != entry_id or revision not in (None, entry.revision):
        raise ConflictError("The entry has changed since you opened it, so it was not deleted. Look at it again.")
    bot.entries.delete(entry_id)
    bot.refresh()
    return go("/entries", done="deleted")


@router.get("/changes")
def changes(request: Request, bot: Served) -> Response:
    return show(request, "changes", "changes.html", changes=bot.entries.changes())


@router.post("/changes/undo")
def undo(bot: Served, change: Number = 0) -> Response:
    return go("/changes", done="undone", kept=bot.entries.undo(change).kept)


def _saved(entry: StoredEntry, rivals: Sequence[StoredEntry] = (), undoable: bool = True) -> Response:
    taken = next((rival.id for rival in rivals if rival.id != entry.id), "")
    return go(f"/entries/{entry.id}", done="saved", change=entry.revision if undoable else "", taken=taken)


def _editor(
    request: Request,
    bot: Bot,
    entry: StoredEntry | None,
    form: EntryForm,
    stale: ChatbotError | None = None,
    like: str = "",
) -> Response:
    """The form with what was typed. Where that could not be saved, the page shows the entry as it is now as well."""
    similar: list[StoredEntry] = []
    if entry and entry.kind == "faq" and like:
        similar = bot.entries.search(like, SIMILAR + 1, kind="faq")
    elif entry and entry.kind == "faq":
        candidates = bot.answer([entry.question[: limits.MESSAGE_CHARACTERS]]).candidates
        ids = [each.entry.id for each in candidates if each.entry.kind == "faq"][: SIMILAR + 1]
        found = bot.entries.find(ids)
        similar = [found[key] for key in ids if key in found]
    idle = entry.unserved if entry and not entry.held else ()
    return show(
        *(request, "entries", "entry.html", status_of(stale) if stale else 200),
        entry=entry,
        form=form,
        stale=bool(stale),
        followed=bot.entries.find([*form.follows, form.more_follow]),
        winners=[each for each in bot.entries.asking(*idle) if entry and each.id != entry.id],
        versions=bot.entries.versions(entry.id) if entry else [],
        similar=[each for each in similar if entry and each.id != entry.id],
        like=like,
        categories=bot.entries.categories(),
    )


@router.post("/export")
def export(
    bot: Served,
    what: Annotated[Literal["entries", "conversations"], Form()],
    suffix: Annotated[Literal["csv", "xlsx", "jsonl"], Form()],
) -> Response:
    folder = Path(tempfile.mkdtemp())
    path = folder / f"{what}.{suffix}"
    try:
        if what == "entries":
            export_entries(bot.entries.all(), path)
        else:
            export_conversations(bot.conversations.transcripts(), path)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))
