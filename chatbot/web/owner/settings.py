"""The Settings page; signing in and out."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from chatbot import defaults, limits, people
from chatbot.bot import Bot
from chatbot.errors import ConflictError
from chatbot.store import sign_outs
from chatbot.web.access import OWNER_COOKIE, OWNER_SECONDS, caller_of, is_https
from chatbot.web.looks import COLOUR, title_of
from chatbot.web.owner.forms import OwnerRoute, Text, go, show
from chatbot.web.pages import LANGUAGES, page
from chatbot.web.site import Served, site_of
from chatbot.web.throttle import address_of, throttle_of

router = APIRouter(route_class=OwnerRoute)

DEFAULTS = {"threshold": defaults.THRESHOLD, "colour": COLOUR, "retention_days": limits.RETENTION_DAYS}
DEFAULTS |= defaults.WORDING


def _as_typed(bot: Bot) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in asdict(bot.store.settings()).items()}


async def _fields(request: Request) -> dict[str, str]:
    return {name: str(value).replace("\r\n", "\n") for name, value in (await request.form()).items()}


@router.get("/settings")
def settings(request: Request, bot: Served) -> Response:
    typed = _as_typed(bot)
    opening = [*typed["questions_en"].splitlines(), *typed["questions_zh"].splitlines()]
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "")
    values = {
        "origin": f"{'https' if is_https(request) else 'http'}://{host.partition(',')[0].strip()}",
        "unanswered": [question for question in opening if bot.answer([question]).action in ("clarify", "decline")],
        "webhook_secret": people.webhook_secret(bot.store),
        "exempt": bot.conversations.exempt(),
    }
    titles = {f"title_{language}": title_of(bot.store.settings(), language) for language in LANGUAGES}
    return show(request, "settings", "settings.html", settings=typed, defaults=DEFAULTS | titles, **values)


@router.post("/settings")
def configure(bot: Served, fields: Annotated[dict[str, str], Depends(_fields)]) -> Response:
    """Only the fields that were changed in the form are set, so two tabs do not undo each other."""
    current = _as_typed(bot)
    changed = {name: fields[name] for name in current if fields.get(name) not in (None, fields.get(f"was_{name}"))}
    if any(current[name] not in (value, fields.get(f"was_{name}", current[name])) for name, value in changed.items()):
        raise ConflictError("That setting was changed elsewhere meanwhile. Go back and press Save again to replace it.")
    values: dict[str, float | str | None] = {name: value or None for name, value in changed.items()}
    for name in changed.keys() & {"threshold", "retention_days"}:
        with suppress(ValueError):  # the store explains what is not a number
            values[name] = float(changed[name])
    bot.store.configure(**values)
    bot.refresh()
    return go("/settings", done="saved")


@router.post("/settings/end-exemption")
def end_exemption(bot: Served) -> Response:
    bot.conversations.end_exemption()
    return go("/settings", done="exemption")


@router.get("/sign-in")
async def ask_for_secret(request: Request) -> Response:
    return go("") if caller_of(request).owner else page(request, "owner/sign-in.html", wrong=False)


@router.post("/sign-in")
async def sign_in(request: Request, secret: Text = "") -> Response:
    access, throttle = request.app.state.access, throttle_of(request)
    if not throttle.try_secret(address_of(request), access.is_secret(secret)):
        return page(request, "owner/sign-in.html", 403, wrong=True)
    response = go("")
    access.sign_in(request, response)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    if held := request.app.state.access.pass_of(request):
        sign_outs.sign_out(site_of(request).store.chat_database, held, OWNER_SECONDS)
    response = go("/sign-in")
    response.delete_cookie(OWNER_COOKIE)
    return response
