"""Search, add, edit, delete and export entries, and export conversations."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from chatbot.exporting import export_conversations, export_entries
from chatbot.web.owner.forms import Flag, Text, go, show
from chatbot.web.site import Served

PAGE = 20

router = APIRouter()


@router.get("/entries")
def search(request: Request, bot: Served, q: str = "", offset: int = 0) -> Response:
    found = bot.entries.search(q, PAGE + 1, offset)
    return show(request, "entries", "entries.html", entries=found, q=q, offset=offset, size=PAGE)


@router.post("/entries")
def add(bot: Served, question: Text = "", reply: Text = "") -> Response:
    return go(f"/entries/{bot.entries.answer([question], reply)[0].id}", done="saved")


@router.get("/entries/{entry_id}")
def one(request: Request, bot: Served, entry_id: int) -> Response:
    others = [entry for entry in bot.entries.phrasings(entry_id) if entry.id != entry_id]
    return show(request, "entries", "entry.html", entry=bot.entries.get(entry_id), others=others)


@router.post("/entries/{entry_id}")
def edit(bot: Served, entry_id: int, question: Text = "", reply: Text = "", everywhere: Flag = False) -> Response:
    return go(f"/entries/{bot.entries.edit(entry_id, question, reply, everywhere=everywhere).id}", done="saved")


@router.post("/entries/{entry_id}/delete")
def delete(bot: Served, entry_id: int, q: Text = "") -> Response:
    bot.entries.delete(entry_id)
    bot.refresh()
    return go("/entries", q=q, done="deleted")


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
