"""HTML from templates, in the reader's language. Every value is escaped unless a template says otherwise."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")

FOLDER = Path(__file__).parent
LANGUAGE_COOKIE = "chatbot_language"  # set by the switch in static/page.js
LANGUAGE_HEADER = "X-Language"  # sent by the chat page, which may have no cookies in a frame


def language_of(request: HTTPConnection) -> Language:
    chosen = request.headers.get(LANGUAGE_HEADER) or request.cookies.get(LANGUAGE_COOKIE)
    wanted = chosen or request.headers.get("accept-language", "")
    return "zh" if wanted.lower().startswith("zh") else "en"


@cache
def chinese() -> dict[str, str]:
    """The Chinese for each English phrase of the pages."""
    files = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(FOLDER.glob("zh/*.json"))]
    return {english: translated for phrases in files for english, translated in phrases.items()}


def translate(language: Language, phrase: str, **values: object) -> str:
    phrase = chinese().get(phrase, phrase) if language == "zh" else phrase
    return phrase.format(**values) if values else phrase


@cache
def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(language=language, _=lambda phrase, **values: translate(language, phrase, **values))
    environment.filters.update(percent="{:.0%}".format, number="{:,}".format, file_name=lambda path: Path(path).name)
    return environment


def render(template: str, language: Language, **values: object) -> str:
    return _environment(language).get_template(template).render(values)


def page(request: HTTPConnection, template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, language_of(request), request=request, **values), status)
