"""What static site generators add to a page: front matter and template tags."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml

from chatbot.errors import ChatbotError
from chatbot.sources.pages.blocks import Place
from chatbot.sources.yamls import Loader, checked_yaml

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=[\w#\"'\[]|---|\n\w+:)(.*?)^(\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
CODE = (
    r"^[ \t>]{0,12}(?P<fence>```|~~~)`*[^`\n]*$.*?(^[ \t>]{0,12}(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})[^`\n]{1,500}(?P=ticks)"
    r"|<(?P<element>pre|code|script)\b[^<>]{0,500}>((?!<(?P=element)\b).)*?</(?P=element)>"
)
_TAG = re.compile(
    rf"(?P<code>{CODE})"
    r"|(?P<comment>\{%-?\s*comment\s*-?%\}.*?(\{%-?\s*endcomment\s*-?%\}|\Z)|\{/\*.*?(\*/\}|\Z)|\{#\s.*?(#\}|\Z))"
    r"|(?P<other>\{%-?\s*(else|elsif|elif)\b.*?(\{%-?\s*endif\s*-?%\}|\Z))"
    r"|\{\{[<%](?P<shortcode>[^{}]{0,2000}?)[>%]\}\}|\{%(?P<statement>([^{}]|\{\{[^{}]*\}\}){0,2000}?)%\}"
    r"|\{\{(?P<variable>[^{}]{0,500})\}\}\}?|\{:[^{}\n]{0,200}\}",
    re.DOTALL | re.MULTILINE,
)
_RAW = re.compile(r"\{%-?\s*(end)?raw\s*-?%\}")
_PATH = re.compile(
    r"""(?:link|relref|ref)\s+["']?([^\s"']+)|["']([^"']+)["']\s*\|\s*(?:relative_url|absolute_url|url)"""
)
_UNKNOWN = "…"


def split_front_matter(text: str, place: Place) -> tuple[dict[str, str], str]:
    """The front matter's plain values, and the text with blank lines in its place."""
    if not (found := _FRONT_MATTER.match(text)) or not re.search(r"(?m)^[\w\"'-]+ *[:=]|\A\Z", found[2]):
        return {}, text
    values: Any = dict(re.findall(r"(?m)^(\w+) *[:=] *[\"']?(.*?)[\"']?$", found[2]))  # sites forgive a stray colon
    with suppress(ChatbotError, tomllib.TOMLDecodeError, RecursionError):
        if found[1] == "+++":
            values = tomllib.loads(found[2])
        else:
            with checked_yaml(found[2], place.path):
                values = yaml.load(found[2], Loader)
    plain = values.items() if isinstance(values, dict) else ()
    matter = {key.lower(): str(value).strip() for key, value in plain if isinstance(value, str | bool | int)}
    return matter, "\n" * found[0].count("\n") + text[found.end() :]


def without_tags(text: str, matter: dict[str, str], place: Place) -> str:
    """The text without Liquid, Jinja and Hugo's tags, except in code. A value that is not known becomes "…"."""

    def replaced(found: re.Match[str]) -> str:
        if found["code"]:
            return _RAW.sub("", found[0])
        tag = (found["shortcode"] or found["statement"] or found["variable"] or "").strip("- \n")
        place.collector.count("Template tags removed")
        if re.fullmatch(r"(/|end)?highlight\b.*", tag):
            return "```"
        if path := _PATH.match(tag):
            return path[1] or path[2]
        if re.fullmatch(r"site\.(base)?url", tag):
            return (place.collector.options.base_url or "").rstrip("/") * (not text.endswith("}}", 0, found.start()))
        if found["variable"] is not None and (value := matter.get(re.sub(r"^(page)?\.", "", tag.lower()))):
            return re.sub(r"[{}]", "", value[:500])
        alone = text[max(found.start() - 1, 0)] in "\n{" and text[found.end() : found.end() + 1] in "\n"
        if not alone and (found["variable"] is not None or re.match(r"(data|param|include|t|translate|var)\b", tag)):
            place.collector.mention(f"Values that only the site knows are shown as {_UNKNOWN} in", place.path.name)
            return _UNKNOWN
        if re.match(r"(data|include)\b", tag):
            place.collector.mention("Text included from other files is missing from", place.path.name)
        return "\n" * found[0].count("\n")

    return _TAG.sub(replaced, text) if "{" in text else text
