"""`chatbot settings`."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import Json, open_store, show
from chatbot.store.state import SETTINGS


def _text(meaning: str, metavar: str = "TEXT") -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def _wording(occasion: str) -> Any:
    return _text(f"What to say {occasion}.")


def settings(
    context: typer.Context,
    threshold: Annotated[float | None, typer.Option(help="Decline below this confidence, from 0 to 1.")] = None,
    style: Annotated[
        Literal["support", "open"] | None,
        typer.Option(help="A support bot declines when unsure. An open one makes small talk, and always replies."),
    ] = None,
    decline_en: Annotated[str | None, _wording("when declining in English")] = None,
    decline_zh: Annotated[str | None, _wording("when declining in Chinese")] = None,
    greeting_en: Annotated[str | None, _wording("on opening, and to a greeting, in English")] = None,
    greeting_zh: Annotated[str | None, _wording("on opening, and to a greeting, in Chinese")] = None,
    thanks_en: Annotated[str | None, _wording("to thanks in English")] = None,
    thanks_zh: Annotated[str | None, _wording("to thanks in Chinese")] = None,
    acknowledgement_en: Annotated[str | None, _wording('to an "ok" in English')] = None,
    acknowledgement_zh: Annotated[str | None, _wording('to an "ok" in Chinese')] = None,
    goodbye_en: Annotated[str | None, _wording("to a goodbye in English")] = None,
    goodbye_zh: Annotated[str | None, _wording("to a goodbye in Chinese")] = None,
    contact_en: Annotated[str | None, _wording("in English when a visitor needs a person")] = None,
    contact_zh: Annotated[str | None, _wording("in Chinese when a visitor needs a person")] = None,
    title_en: Annotated[str | None, _text("The chat's title in English.")] = None,
    title_zh: Annotated[str | None, _text("The chat's title in Chinese.")] = None,
    colour: Annotated[str | None, _text("The chat's colour, like '#0f766e'.", "HEX")] = None,
    questions_en: Annotated[str | None, _text("The opening questions in English, one a line.")] = None,
    questions_zh: Annotated[str | None, _text("The opening questions in Chinese, one a line.")] = None,
    allowed_sites: Annotated[
        str | None, _text("The sites that may show the chat and call the visitors' API, with commas between.", "URLS")
    ] = None,
    webhook: Annotated[str | None, _text("Where to post requests for a person.", "URL")] = None,
    retention_days: Annotated[
        int | None, typer.Option(help="A server erases conversations this long after their last message. 0: never.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Return the settings not given to their defaults.")] = False,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Show or change when the bot declines, what it says in its own words, and how it appears on a site."""
    given = {name: context.params[name] for name in SETTINGS}
    with open_store(index, database) as store:
        values = asdict(store.configure(**{name: value for name, value in given.items() if reset or value is not None}))
        if webhook:
            from chatbot.people import webhook_secret

            typer.echo(f"Requests are signed with {webhook_secret(store)}", err=True)
    if as_json:
        show(values, (), as_json)
        return
    for name, value in values.items():
        show({"name": name, "value": "(default)" if value in (None, "") else value}, ("name", "value"), as_json)
