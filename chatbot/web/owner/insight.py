"""How the bot is doing: why it gives a reply, its activity over time, and its score on the owner's cases."""

import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import HTMLResponse, Response

from chatbot.errors import NotFoundError
from chatbot.records import Progress
from chatbot.store.conversations import Day
from chatbot.web.owner.forms import Text, go, progress_of, save_uploads, show
from chatbot.web.pages import language_of
from chatbot.web.site import Served, site_of
from chatbot.web.why import why_panel

router = APIRouter()


@router.get("/why")
@router.post("/why")
def why(request: Request, bot: Served, turns: Text = "") -> Response:
    history = [line for line in turns.split("\n") if line.strip()]
    panel = why_panel(bot, history, language_of(request)) if history else ""
    return show(request, "why", "why.html", turns=turns, panel=panel)


@router.get("/activity")
def activity(request: Request, bot: Served, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    active = {day.day: day for day in bot.conversations.activity(days)}
    today = datetime.now(UTC).date()
    dates = (today - timedelta(ago) for ago in reversed(range(days)))
    return show(request, "activity", "activity.html", days=[active.get(date, Day(date, 0, 0, 0, 0)) for date in dates])


@router.get("/evaluation")
def evaluation(request: Request) -> Response:
    return show(request, "evaluation", "evaluation.html", job=site_of(request).evaluation)


@router.post("/evaluation/upload")
async def evaluate(request: Request, bot: Served) -> Response:
    folder = Path(tempfile.mkdtemp())

    def work(progress: Progress) -> str:
        # Imported here because the plots would slow the server's start.
        from chatbot.evaluation.cases import evaluate_bot
        from chatbot.evaluation.report import render

        try:
            return render(evaluate_bot(bot, paths[0], progress))
        finally:
            shutil.rmtree(folder)

    try:
        paths = await save_uploads(request, folder)
        site_of(request).evaluation.start(work)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return go("/evaluation")


@router.get("/evaluation/progress")
async def progress(request: Request) -> Response:
    return progress_of(request, site_of(request).evaluation)


@router.get("/evaluation/report")
async def report(request: Request) -> Response:
    if not (html := site_of(request).evaluation.result):
        raise NotFoundError("There is no report yet. Upload cases on the Evaluation page.")
    return HTMLResponse(html)
