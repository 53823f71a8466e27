"""The threshold and the bot's own wordings; signing in and out."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from chatbot.bot import DECLINE_EN, DECLINE_ZH, DEFAULT_THRESHOLD, Bot
from chatbot.errors import ConflictError
from chatbot.web.access import OWNER_COOKIE, caller_of
from chatbot.web.gate import address_of
from chatbot.web.owner.forms import OwnerRoute, Text, go, show
from chatbot.web.pages import page
from chatbot.web.site import Served

router = APIRouter(route_class=OwnerRoute)

DEFAULTS = {"threshold": DEFAULT_THRESHOLD, "decline_en": DECLINE_EN, "decline_zh": DECLINE_ZH}


def _as_typed(bot: Bot) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in asdict(bot.store.settings()).items()}


async def _fields(request: Request) -> dict[str, str]:
    return {name: str(value).replace("\r\n", "\n") for name, value in (await request.form()).items()}


@router.get("/settings")
def settings(request: Request, bot: Served) -> Response:
    return show(request, "settings", "settings.html", settings=_as_typed(bot), defaults=DEFAULTS)


@router.post("/settings")
def configure(bot: Served, fields: Annotated[dict[str, str], Depends(_fields)]) -> Response:
    """Only the fields that were changed in the form are set, so two tabs do not undo each other."""
    current = _as_typed(bot)
    changed = {name: fields[name] for name in current if fields.get(name) not in (None, fields.get(f"was_{name}"))}
    if any(current[name] not in (value, fields.get(f"was_{name}", current[name])) for name, value in changed.items()):
        raise ConflictError("That setting was changed elsewhere meanwhile. Go back and press Save again to replace it.")
    values: dict[str, float | str | None] = {name: value or None for name, value in changed.items()}
    with suppress(ValueError):  # the store explains what is not a number
        values |= {"threshold": float(changed["threshold"])} if changed.get("threshold") else {}
    bot.store.configure(**values)
    bot.refresh()
    return go("/settings", done="saved")


@router.get("/sign-in")
async def ask_for_secret(request: Request) -> Response:
    return go("") if caller_of(request).owner else page(request, "owner/sign-in.html", wrong=False)


@router.post("/sign-in")
async def sign_in(request: Request, secret: Text = "") -> Response:
    access, throttle = request.app.state.access, request.app.state.throttle
    if not throttle.try_secret(address_of(request), access.is_secret(secret)):
        return page(request, "owner/sign-in.html", 403, wrong=True)
    response = go("")
    access.sign_in(request, response)
    return response


@router.post("/sign-out")
async def sign_out() -> Response:
    response = go("/sign-in")
    response.delete_cookie(OWNER_COOKIE)
    return response
