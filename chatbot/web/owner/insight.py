"""How the bot is doing: why it gives a reply, its activity over time, and its score on the owner's cases."""

import shutil
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import HTMLResponse, Response

from chatbot.bot import Bot
from chatbot.errors import ChatbotError, NotFoundError
from chatbot.evaluation.case_files import require_cases
from chatbot.evaluation.suite import expected_entry
from chatbot.records import Progress
from chatbot.store.activity import Day
from chatbot.web.owner.forms import Number, OwnerRoute, Text, go, progress_of, save_uploads, show
from chatbot.web.pages import language_of
from chatbot.web.site import Served, site_of
from chatbot.web.why import why_panel

if TYPE_CHECKING:
    from chatbot.evaluation.results import BotResult

LISTED = 50  # tests a page, and failures of each sort

router = APIRouter(route_class=OwnerRoute)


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
    used, disliked = bot.conversations.entries_most("used", days), bot.conversations.entries_most("disliked", days)
    values = {"used": used, "disliked": disliked, "entries": bot.entries.find([each.entry for each in used + disliked])}
    return show(request, "activity", "activity.html", days=[active.get(date, Day(date)) for date in dates], **values)


@dataclass(frozen=True)
class Evaluated:
    result: "BotResult"
    report: str
    expected: dict[int, int]  # a failed case's id -> the id of the entry that has its answer, or 0
    stamp: int  # of the bot that was asked


def _evaluate(bot: Bot, path: Path | None, progress: Progress) -> Evaluated:
    # Imported here because the plots would slow the server's start.
    from chatbot.evaluation.cases import evaluate_bot
    from chatbot.evaluation.report import render

    stamp, result = bot.store.state().stamp, evaluate_bot(bot, path, progress)
    expected = {
        each.case.id: expected_entry(bot, each.case) for each in result.wrong[:LISTED] + result.declined[:LISTED]
    }
    return Evaluated(result, render(result), expected, stamp)


@router.get("/evaluation")
def evaluation(request: Request, bot: Served, offset: Annotated[int, Query(ge=0)] = 0) -> Response:
    values = {"tests": bot.store.cases.all(), "stamp": bot.store.state().stamp, "offset": offset, "listed": LISTED}
    return show(request, "evaluation", "evaluation.html", job=site_of(request).evaluation, **values)


@router.post("/evaluation/run")
def run_tests(request: Request, bot: Served) -> Response:
    site_of(request).evaluation.start(lambda progress: _evaluate(bot, None, progress))
    return go("/evaluation")


@router.post("/evaluation/delete")
def delete_test(bot: Served, case: Number = 0, offset: int = 0) -> Response:
    bot.store.cases.delete(case)
    return go("/evaluation", done="deleted", offset=offset)


@router.post("/evaluation/upload")
async def evaluate(request: Request, bot: Served, keep: bool = False) -> Response:
    folder = Path(tempfile.mkdtemp())

    def work(progress: Progress) -> Evaluated:
        try:
            if keep:
                bot.store.cases.add(require_cases(paths[0]))
            return _evaluate(bot, None if keep else paths[0], progress)
        except ChatbotError as error:
            raise ChatbotError(str(error).replace(str(paths[0]), paths[0].name)) from None
        finally:
            shutil.rmtree(folder)

    try:
        paths, _ = await save_uploads(request, folder)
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
    if not (evaluated := site_of(request).evaluation.result):
        raise NotFoundError("There is no report yet. Upload cases on the Evaluation page.")
    return HTMLResponse(evaluated.report)
