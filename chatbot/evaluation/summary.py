"""A result as tables, shared by the terminal and the HTML report."""

from dataclasses import dataclass

from chatbot.evaluation.provenance import Provenance
from chatbot.evaluation.results import BotResult, Comparison, Figures, Result, SelectionResult, TransferResult
from chatbot.metrics import Estimate

MEANINGS = {
    "top1": "answerable cases whose first candidate is right",
    "right": "cases answered rightly, or rightly declined",
    "precision": "answers given that are right",
    "declined": "unanswerable cases that were declined",
    "coverage": "cases that got an answer",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def tables(result: Result) -> list[Table]:
    match result:
        case SelectionResult():
            return _selection_tables(result)
        case Comparison():
            return [_comparison_table(result)]
        case TransferResult():
            return [_transfer_table(result)]
        case BotResult():
            return _bot_tables(result)


def citation(provenance: Provenance) -> list[tuple[str, str]]:
    """Labelled lines that say where the figures come from."""
    labels = ["Model"] if len(provenance.models) == 1 else ["Model A", "Model B"]
    return [
        *(
            (label, f"{model.name}, fingerprint {model.fingerprint}, words {model.words}")
            for label, model in zip(labels, provenance.models, strict=True)
        ),
        *(("Data", f"{name}, SHA-256 {content}") for name, content in provenance.data.items()),
        ("Version", f"retrieval-chatbot {provenance.version}"),
        *([("Command", provenance.command)] if provenance.command else []),
    ]


def as_text(result: Result) -> str:
    blocks = []
    for table in tables(result):
        grid = [table.header, *table.rows]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in grid]
        blocks.append("\n".join([table.title, "", *lines, "", *table.notes]).rstrip())
    cited = "\n".join(f"{label}: {text}" for label, text in citation(result.provenance))
    return "\n\n".join([*blocks, cited])


def _group_notes(result: SelectionResult | Comparison) -> list[str]:
    groups = result.groups
    notes = [
        f"Groups: {groups.read:,} read and {groups.scored:,} scored, of which {groups.several_right:,} have several "
        f"right replies. Left out: {groups.without_right:,} with no right reply and {groups.without_wrong:,} with no "
        "wrong one.",
        "Ties count against the right reply. Brackets hold 95% intervals.",
    ]
    if groups.repeating_right:
        notes.append(f"In {groups.repeating_right:,} groups a wrong candidate has a right one's text, and so ties.")
    if result.derived:
        notes.append("The wrong candidates are other replies of this file, drawn at random. None equals a right one.")
    return notes


def _selection_tables(result: SelectionResult) -> list[Table]:
    found = [_figure_table(f"Response selection on {result.name}", "method", result.rows, _group_notes(result))]
    if recall := result.recall:
        note = (
            f"Exact FAISS search of the file's {recall.replies:,} distinct replies for {recall.contexts:,} of the "
            f"{result.groups.scored:,} scored contexts. The pipeline reranks the best 100."
        )
        found.append(_figure_table("Recall from the whole index", "order", recall.rows, [note]))
    return found


def _comparison_table(result: Comparison) -> Table:
    a, b, difference = result.rows.values()
    rows = [[name, _cell(a[name]), _cell(b[name]), _signed_cell(difference[name])] for name in a]
    wins = {model: len(result.won_by(model)) for model in "AB"}
    notes = [
        *_group_notes(result),
        "The difference is paired by group. * marks one whose interval leaves out 0.",
        f"Only A puts a right reply first in {wins['A']:,} of the groups, and only B in {wins['B']:,}.",
    ]
    return Table(f"Two models' pipelines on {result.name}", ["metric", *result.rows], rows, notes)


def _transfer_table(result: TransferResult) -> Table:
    (first, narrow), (second, wide) = result.widths.items()
    rows = [
        [
            task.name,
            task.metric,
            f"{task.difference.size:,}",
            _share(task.published.score) if task.published else "n/a",
            *(_cell(score.test) for score in task.scores.values()),
            _signed_cell(task.difference),
        ]
        for task in result.tasks
    ]
    notes = [
        f"words: the mean of the word model's states, {narrow:,} wide. model: its whole sentence vector, {wide:,} wide."
        if first == "words"
        else f"A's sentence vector is {narrow:,} wide, and B's {wide:,}.",
        "Brackets hold 95% intervals. The difference is paired by example; * marks one whose interval leaves out 0.",
    ]
    if known := [(task, task.published) for task in result.tasks if task.published]:
        ahead = (
            f"{name} on {sum(round(task.scores[name].test.value, 3) > paper.score for task, paper in known)}"
            for name in result.widths
        )
        notes.append(f"published: InferSent, 4,096 wide. Ahead of it, of {len(known)}: {', '.join(ahead)}.")
    notes += [
        f"{task.name} was published on {paper.examples:,} examples, so that figure is not comparable."
        for task, paper in known
        if abs(task.difference.size / paper.examples - 1) > 0.01
    ]
    header = ["task", "metric", "examples", "published", first, second, f"{second} - {first}"]
    return Table(f"Transfer tasks in {result.name}", header, rows, notes)


def _figure_table(title: str, corner: str, rows: dict[str, Figures], notes: list[str]) -> Table:
    names = next(iter(rows.values()))
    return Table(title, [corner, *names], [[row, *map(_cell, one.values())] for row, one in rows.items()], notes)


def _bot_tables(result: BotResult) -> list[Table]:
    rows = [[name, _cell(one), f"{one.size if one else 0:,}", MEANINGS[name]] for name, one in result.figures.items()]
    gap = "mean gap between confidence and accuracy"
    rows.append(["calibration_error", _share(result.calibration_error), f"{result.cases:,}", gap])
    notes = [
        f"The bot answers from a confidence of {result.threshold:.2f}. Brackets hold 95% intervals.",
        *result.notes,
    ]
    steps = [[f"{point.threshold:.1f}", _share(point.coverage), _share(point.precision)] for point in result.steps]
    return [
        Table(f"The bot on {result.name}", ["figure", "value", "cases", "meaning"], rows, notes),
        Table("Precision against coverage", ["threshold", "coverage", "precision"], steps, []),
    ]


def _cell(figure: Estimate | None) -> str:
    return f"{_share(figure.value)} ({_share(figure.low)}-{_share(figure.high)})" if figure else "n/a"


def _signed_cell(figure: Estimate | None) -> str:
    if not figure:
        return "n/a"
    value, low, high = (f"{number:+.3f}".replace("0.", ".") for number in figure[:3])
    return f"{value} ({low} to {high}){' *' * (figure.low > 0 or figure.high < 0)}"


def _share(value: float) -> str:
    return f"{value:z.3f}".replace("0.", ".")
