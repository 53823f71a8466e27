"""`chatbot waiting`."""

from typing import Annotated

import typer

from chatbot.bot import Bot
from chatbot.cli.options import DEFAULT_INDEX, Database, Index
from chatbot.cli.stored import Json, Limit, Offset, report_page, show

app = typer.Typer(help="Approve, rewrite or dismiss the logged replies that wait, in groups.", no_args_is_help=True)

GroupId = Annotated[int, typer.Argument(metavar="ID", help="From `chatbot waiting list`.")]
Without = Annotated[
    list[int] | None, typer.Option(metavar="ID", help="Leave out this wording, from `waiting show`. Repeat it.")
]


@app.command("list")
def list_groups(
    lookups: Annotated[bool, typer.Option("--lookups", help="List those that need a lookup or an action.")] = False,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: Json = False,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """List the groups, the largest first: id, conversations, wordings, reply, a question and why it waits."""
    from chatbot import waiting

    with Bot.open(index, database) as bot:
        found = waiting.groups(bot, lookups)[offset:]
        for group in found[:limit]:
            questions = waiting.sample_questions(bot, group)
            record = {"id": str(group.id), "conversations": group.conversations, "wordings": len(group.wordings)}
            record |= {"reply": group.reply, "question": "".join(questions[:1]), "reason": group.reason}
            show(record | {"questions": questions}, list(record), as_json)
        report_page(len(found), limit, offset)
        typer.echo(_coverage(bot), err=True)


@app.command("show")
def show_group(
    group_id: GroupId, as_json: Json = False, index: Index = DEFAULT_INDEX, database: Database = None
) -> None:
    """List a group's wordings: id, conversations, reply, a question and why it waits."""
    from chatbot import waiting

    with Bot.open(index, database) as bot:
        for each in waiting.find(bot, group_id).wordings:
            record = {"id": str(each.id), "conversations": len(each.conversations), "reply": each.text}
            record |= {"question": bot.entries.get(each.id).question, "reason": each.reason}
            show(record, list(record), as_json)


@app.command()
def approve(
    group_id: GroupId,
    reply: Annotated[str | None, typer.Option(help="Serve this instead of the wording that was listed.")] = None,
    without: Without = None,
    index: Index = DEFAULT_INDEX,
    database: Database = None,
) -> None:
    """Serve one reply for a whole group. Its other wordings stay unserved."""
    from chatbot import waiting

    with Bot.open(index, database) as bot:
        wordings = [each for each in waiting.find(bot, group_id).wordings if each.id not in (without or ())]
        text = wordings[0].text if reply is None and wordings else reply
        entry = bot.store.waiting.approve([each.id for each in wordings], text or "")
        typer.echo(f"Wordings answered by {entry.reply!r}: {len(wordings):,}.\n{_coverage(bot)}")


@app.command()
def dismiss(
    group_id: GroupId, without: Without = None, index: Index = DEFAULT_INDEX, database: Database = None
) -> None:
    """Never serve a group, and list it no more. Nothing is erased."""
    from chatbot import waiting

    with Bot.open(index, database) as bot:
        wordings = [each.id for each in waiting.find(bot, group_id).wordings if each.id not in (without or ())]
        bot.store.waiting.dismiss(wordings)
        typer.echo(f"Wordings dismissed: {len(wordings):,}.\n{_coverage(bot)}")


def _coverage(bot: Bot) -> str:
    coverage = bot.store.waiting.coverage()
    return (
        f"Coverage: {coverage.share:.1%} of {coverage.turns:,} logged turns have a reply. "
        f"Waiting: {coverage.waiting:,}. In need of a person (--lookups): {coverage.lookups:,}. "
        f"Dismissed: {coverage.dismissed:,}."
    )
