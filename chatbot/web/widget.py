"""The script that puts a chat bubble on the owner's site."""

import json

from fastapi import APIRouter, Request
from starlette.responses import Response

from chatbot.web.looks import Palette, title_of
from chatbot.web.pages import FOLDER, LANGUAGES, translate
from chatbot.web.site import site_of

router = APIRouter(include_in_schema=False)


@router.get("/widget.js")
def widget(request: Request) -> Response:
    settings = site_of(request).settings()
    palette = Palette.of(settings)
    phrases = {
        language: {
            "title": title_of(settings, language),
            "open": translate(language, "Open the chat"),
            "close": translate(language, "Close the chat"),
            "loading": translate(language, "Loading the chat…"),
            "away": translate(language, "The chat cannot be loaded. Trying again…"),
        }
        for language in LANGUAGES
    }
    looks = json.dumps({"fill": palette.fill, "onFill": palette.on_fill, "phrases": phrases})
    script = (FOLDER / "static/widget.js").read_text(encoding="utf-8").replace("OWNERS_LOOKS", looks)
    headers = {"cache-control": "no-cache" if "preview" in request.query_params else "max-age=300"}
    return Response(script, media_type="text/javascript", headers=headers)
