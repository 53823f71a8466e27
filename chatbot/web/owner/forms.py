"""What the owner's pages have in common: form fields, uploaded files, and the way to a page after a change."""

import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, BinaryIO
from urllib.parse import urlencode

from fastapi import Form, Request
from pydantic import AfterValidator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.responses import RedirectResponse, Response

from chatbot import limits
from chatbot.errors import ChatbotError
from chatbot.web.jobs import Job
from chatbot.web.pages import page
from chatbot.web.site import site_of

# Browsers send a text area's line breaks as CR LF.
Text = Annotated[str, Form(), AfterValidator(lambda text: text.replace("\r\n", "\n"))]
Flag = Annotated[bool, Form()]
Ids = Annotated[list[int], Form(default_factory=list)]


def show(request: Request, tab: str, template: str, **values: object) -> Response:
    return page(request, f"owner/{template}", 200, tab=tab, starter=site_of(request).is_starter(), **values)


def go(path: str, **query: object) -> Response:
    """Answer a change with a redirect, so that reloading does not repeat it. `done` names the notice to show."""
    return RedirectResponse(f"/owner{path}" + (f"?{urlencode(query)}" if query else ""), 303)


def progress_of(request: Request, job: Job) -> Response:
    return page(request, "progress.html", job=job) if job.running else Response(status_code=204)


async def save_uploads(request: Request, folder: Path) -> list[Path]:
    async with request.form(max_files=limits.UPLOAD_FILES, max_fields=1) as form:
        uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
        if not uploads:
            raise ChatbotError("No file was chosen. Choose one first.")
        paths = [folder / _plain_name(str(upload.filename)) for upload in uploads]
        if len(set(paths)) < len(paths):
            raise ChatbotError("Two of the files have the same name, so one would replace the other. Rename one.")
        for upload, path in zip(uploads, paths, strict=True):
            await run_in_threadpool(_save, upload.file, path)
    return paths


def _plain_name(given: str) -> str:
    name = re.split(r"[/\\]", given)[-1]
    if not re.fullmatch(r"[^.:\x00-\x1f][^:\x00-\x1f]*", name) or len(name.encode()) > 200:
        raise ChatbotError(f"{given[:60]!r} cannot be used as a file's name. Give it a short, plain one, like faq.csv.")
    return name


def _save(upload: BinaryIO, path: Path) -> None:
    draft = path.with_name(f".{path.name}")  # half a table would still import
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            shutil.copyfileobj(upload, file)
        draft.replace(path)
    except OSError as error:
        raise ChatbotError(f"Cannot write {path}: {error.strerror}. Check the folder's space and rights.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
