"""What the owner's pages have in common: form fields, uploaded files, and the way to a page after a change."""

import re
import shutil
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import urlencode

from fastapi import Form, Request
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.responses import RedirectResponse, Response

from chatbot import limits
from chatbot.errors import ChatbotError, ConflictError
from chatbot.files import replacing
from chatbot.store.state import SETTINGS
from chatbot.web.access import caller_of
from chatbot.web.jobs import Job
from chatbot.web.owner.wording import for_page
from chatbot.web.pages import language_of, page
from chatbot.web.refusals import status_of
from chatbot.web.site import site_of

Line = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n"))]  # as browsers send a text area's
Text = Annotated[Line, Form()]
Texts = Annotated[list[Line], Form(default_factory=list)]
Flag = Annotated[bool, Form()]
Number = Annotated[int, Form()]
Ids = Annotated[list[int], Form(default_factory=list)]
Revision = Annotated[int | None, Form()]  # of the entry, when the form was made

_TYPED = ("question", "more", "reply", "answer", "wordings", "category", *SETTINGS)


class OwnerRoute(APIRoute):
    """Shows a refusal in the page's own terms, with the text that could not be saved."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except ChatbotError as error:
                if not caller_of(request).owner:
                    raise
                is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
                fields = (await request.form()).multi_items() if is_form else []
                typed = [text for name, text in fields if name in _TYPED and str(text).strip()]
                values = {
                    "message": for_page(str(error), language_of(request)),
                    "typed": typed,
                    "conflict": isinstance(error, ConflictError),
                }
                return page(request, "owner/refused.html", status_of(error), tab="", starter=False, **values)

        return handle_or_explain


def show(request: Request, tab: str, template: str, status: int = 200, /, **values: object) -> Response:
    values |= {"tab": tab, "for_page": partial(for_page, language=language_of(request))}
    return page(request, f"owner/{template}", status, starter=site_of(request).is_starter(), **values)


def go(path: str, **query: object) -> Response:
    """Answer a change with a redirect, so that reloading does not repeat it. `done` names the notice to show."""
    given = urlencode({name: value for name, value in query.items() if value != ""})
    return RedirectResponse(f"/owner{path}" + (f"?{given}" if given else ""), 303)


def progress_of(request: Request, job: Job) -> Response:
    return page(request, "progress.html", job=job) if job.running else Response(status_code=204)


async def save_uploads(request: Request, folder: Path) -> tuple[list[Path], dict[str, str]]:
    """The saved files, and the form's other fields."""
    async with request.form(max_files=limits.UPLOAD_FILES, max_fields=1) as form:
        uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
        if not uploads:
            raise ChatbotError("No file was chosen. Choose one first.")
        paths = [folder / _plain_name(str(upload.filename)) for upload in uploads]
        if len(set(paths)) < len(paths):
            raise ChatbotError("Two of the files have the same name, so one would replace the other. Rename one.")
        for upload, path in zip(uploads, paths, strict=True):
            await run_in_threadpool(_save, upload.file, path)
        return paths, {name: value for name, value in form.items() if isinstance(value, str)}


def _plain_name(given: str) -> str:
    name = re.split(r"[/\\]", given)[-1]
    if not re.fullmatch(r"[^.:\x00-\x1f][^:\x00-\x1f]*", name) or len(name.encode()) > 200:
        raise ChatbotError(f"{given[:60]!r} cannot be used as a file's name. Give it a short, plain one, like faq.csv.")
    return name


def _save(upload: BinaryIO, path: Path) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:  # half a table would still import
            shutil.copyfileobj(upload, file)
    except OSError as error:
        raise ChatbotError(f"Cannot write {path}: {error.strerror}. Check the folder's space and rights.") from None
