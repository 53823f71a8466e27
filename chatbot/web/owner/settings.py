"""The threshold and the wording of a decline; signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from chatbot.bot import DECLINE_EN, DECLINE_ZH, DEFAULT_THRESHOLD
from chatbot.web.access import OWNER_COOKIE, caller_of
from chatbot.web.gate import address_of
from chatbot.web.owner.forms import Text, go, show
from chatbot.web.pages import page
from chatbot.web.site import Served

router = APIRouter()


@router.get("/settings")
def settings(request: Request, bot: Served) -> Response:
    return show(
        request,
        "settings",
        "settings.html",
        settings=bot.store.settings(),
        threshold=DEFAULT_THRESHOLD,
        default_en=DECLINE_EN,
        default_zh=DECLINE_ZH,
    )


@router.post("/settings")
def configure(
    bot: Served, threshold: Annotated[float | None, Form()] = None, decline_en: Text = "", decline_zh: Text = ""
) -> Response:
    bot.store.configure(threshold=threshold, decline_en=decline_en, decline_zh=decline_zh)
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
