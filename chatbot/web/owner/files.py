"""Upload, preview and build; and the sources that the bot was built from."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from chatbot import previewing
from chatbot.errors import ChatbotError
from chatbot.records import Progress, Source, digest
from chatbot.reporting import describe
from chatbot.sources.options import ReadOptions
from chatbot.sources.reading import SUFFIXES, read_sources
from chatbot.store.differences import LISTED
from chatbot.store.importing import Scope
from chatbot.web.owner.forms import Flag, OwnerRoute, Text, go, progress_of, save_uploads, show
from chatbot.web.owner.wording import READ_OPTIONS, for_page
from chatbot.web.pages import language_of
from chatbot.web.refusals import RefusedError
from chatbot.web.site import Site, site_of

router = APIRouter(route_class=OwnerRoute)

_ANSWER = "replace "  # starts the name of a query parameter that answers a doubt about a file


def _options(request: Request) -> ReadOptions:
    return ReadOptions(**{name: request.query_params.get(name, "").strip() or None for name in asdict(ReadOptions())})


Options = Annotated[ReadOptions, Depends(_options)]


def _scope(request: Request) -> Scope:
    answers = {name: value for name, value in request.query_params.items() if name.startswith(_ANSWER)}
    uploads = [Path("uploads", path.name) for path in _waiting(site_of(request))]
    return Scope(uploads, {name.removeprefix(_ANSWER): value == "yes" for name, value in answers.items()})


@router.get("")
@router.get("/")
def files(request: Request) -> Response:
    site = site_of(request)
    return show(
        request,
        "files",
        "files.html",
        job=site.build,
        waiting=_waiting(site),
        accept=",".join((*SUFFIXES, ".gz")),
        counts=site.store.entries.counts(),
        coverage=site.store.waiting.coverage(),
        sources=site.store.entries.sources(),
    )


@router.post("/files/upload")
async def upload(request: Request) -> Response:
    site = _idle_site(request)
    saved, fields = await save_uploads(request, _folder(site))
    site.build.clear()
    # An answer about these files says nothing of others that were already waiting.
    return go(
        "/files/preview", trusted="yes" if fields.get("trusted") == "yes" and len(saved) == len(_waiting(site)) else ""
    )


@router.get("/files/preview")
def preview(request: Request, options: Options, trusted: bool = False) -> Response:
    site = site_of(request)
    if site.build.running or not (waiting := _waiting(site)):
        return go("")
    read, problems = {}, {}
    for path in waiting:
        try:
            read[path.name] = _read(path, options, trusted)
        except ChatbotError as error:
            problems[path.name] = str(error)
    sources, previewed = [source for found in read.values() for source in found], _previewed(site)
    described = dict.fromkeys(read, "")
    for source in sources:  # an archive may hold several
        described[source.name.split("/")[1]] += for_page("\n".join(describe(source)), language_of(request)) + "\n"
    outlook = previewing.preview([] if problems else sources, site.store, site.index, _scope(request))
    return show(
        request,
        "files",
        "preview.html",
        described=described,
        problems=problems,
        preview=outlook,
        previewed=previewed,
        stored=site.store.entries.find(conflict.entry for conflict in outlook.changes.conflicts[:LISTED]),
        trusted=trusted,
        listed=LISTED,
        query=_query(request),
        labels=READ_OPTIONS,
        options=asdict(options),
    )


@router.post("/files/discard")
def discard(request: Request, name: Text = "") -> Response:
    for path in _waiting(_idle_site(request)):
        if path.name == name:
            path.unlink(missing_ok=True)
    return go("/files/preview", **_query(request))


@router.post("/files/build")
def build(
    request: Request, options: Options, trusted: bool = False, train: Flag = False, previewed: Text = ""
) -> Response:
    site = _idle_site(request)
    if not (paths := _waiting(site)):
        raise ChatbotError("No file is waiting. Upload one first.")
    if previewed and previewed != _previewed(site):
        return go("/files/preview", **_query(request), stale=1)

    def work(progress: Progress) -> str:
        from chatbot import building  # here, because the trainer would slow the server's start

        sources = [source for path in paths for source in _read(path, options, trusted)]
        report = building.build(
            sources, site.index, site.database, None, None if train else 0, progress, _scope(request)
        )
        # The store has the entries now. A copy left here would keep text that the owner later erases.
        for path in paths:
            path.unlink(missing_ok=True)
        site.bot().refresh()
        return "\n".join(report.lines())

    site.build.start(work)
    return go("")


@router.get("/files/progress")
async def progress(request: Request) -> Response:
    return progress_of(request, site_of(request).build)


@router.post("/files/remove")
def remove(request: Request, name: Text = "") -> Response:
    site = _idle_site(request)
    site.store.entries.remove_source(name)
    site.bot().refresh()
    site.build.clear()
    return go("", done="deleted")


@router.post("/files/trust")
def trust(request: Request, name: Text = "", undo: bool = False) -> Response:
    site = _idle_site(request)
    site.store.entries.trust(name, not undo)
    site.build.clear()
    return go("", done="saved")


def _query(request: Request) -> dict[str, str]:
    given = request.query_params.items()
    return {name: value for name, value in given if name in (*READ_OPTIONS, "trusted") or name.startswith(_ANSWER)}


def _previewed(site: Site) -> str:
    """Changes with the bot and with the uploads, so that a build does only what its preview showed."""
    return str(
        digest(str(site.store.state().stamp), *(f"{path.name!a} {path.stat().st_mtime_ns}" for path in _waiting(site)))
    )


def _folder(site: Site) -> Path:
    return site.index / "uploads"


def _waiting(site: Site) -> list[Path]:
    return sorted(_folder(site).glob("[!.]*"))


def _read(path: Path, options: ReadOptions, trusted: bool) -> list[Source]:
    """Named without the bot's folder, so that the next upload of that name replaces it on any server."""
    try:
        sources = read_sources([path], options)
    except ChatbotError as error:
        raise ChatbotError(str(error).replace(str(path), path.name)) from None
    return [
        replace(each, name=each.name.replace(str(path.resolve()), f"uploads/{path.name}", 1), trusted=trusted)
        for each in sources
    ]


def _idle_site(request: Request) -> Site:
    site = site_of(request)
    if site.build.running:
        raise RefusedError(409, "A build is running. Wait for it to finish.")
    return site
