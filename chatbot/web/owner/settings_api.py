"""The owner's settings over HTTP."""

from typing import Annotated

from fastapi import APIRouter, Body

from chatbot.store.state import Settings
from chatbot.web.site import Served

router = APIRouter(prefix="/api/settings", tags=["Owner"])


@router.get("")
def read_settings(bot: Served) -> Settings:
    """Read the settings. Null and "" mean the default."""
    return bot.store.settings()


@router.patch("")
def change_settings(changes: Annotated[dict[str, object], Body()], bot: Served) -> Settings:
    """Set the fields of Settings that are given. Null restores a default."""
    return bot.store.configure(**changes)
