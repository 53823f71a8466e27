"""A result as tables, shared by the terminal and the HTML report, and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from chatbot.evaluation.results import BotResult, Figures, Result, SelectionResult
from chatbot.metrics import Estimate, Point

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
    return _selection_tables(result) if isinstance(result, SelectionResult) else _bot_tables(result)


def as_text(result: Result) -> str:
    blocks = []
    for table in tables(result):
        grid = [table.header, *table.rows]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in grid]
        blocks.append("\n".join([table.title, "", *lines, "", *table.notes]).rstrip())
    return "\n\n".join(blocks)


def as_json(result: Result) -> dict[str, Any]:
    if isinstance(result, BotResult):
        return {
            "file": result.name,
            "cases": result.cases,
            **_json_figures(result.figures, 3),
            "calibration_error": round(result.calibration_error, 3),
            "threshold": result.threshold,
            "curve": [{name: round(value, 3) for name, value in point._asdict().items()} for point in _steps(result)],
            "notes": result.notes,
            "failures": [
                {"history": each.case.history, "accept": each.case.accept, "text": each.reply, "entry": str(each.entry)}
                for each in result.failures
            ],
        }
    recall = result.recall and {
        "replies": result.recall.replies,
        "contexts": result.recall.contexts,
        "rows": {stage: _json_figures(figures, 4) for stage, figures in result.recall.rows.items()},
    }
    rows = {method: _json_figures(figures, 4) for method, figures in result.rows.items()}
    return {"file": result.name, "groups": asdict(result.groups), "rows": rows, "index_recall": recall}


def _json_figures(figures: Figures, places: int) -> dict[str, Any]:
    values = {name: one and round(one.value, places) for name, one in figures.items()}
    intervals = {name: one and [round(one.low, places), round(one.high, places)] for name, one in figures.items()}
    return {**values, "intervals": intervals}


def _selection_tables(result: SelectionResult) -> list[Table]:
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
    found = [_figure_table(f"Response selection on {result.name}", "method", result.rows, notes)]
    if recall := result.recall:
        note = (
            f"Exact FAISS search of the file's {recall.replies:,} distinct replies for {recall.contexts:,} of the "
            f"{groups.scored:,} scored contexts. The pipeline reranks the best 100."
        )
        found.append(_figure_table("Recall from the whole index", "order", recall.rows, [note]))
    return found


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
    steps = [[f"{point.threshold:.1f}", _share(point.coverage), _share(point.precision)] for point in _steps(result)]
    return [
        Table(f"The bot on {result.name}", ["figure", "value", "cases", "meaning"], rows, notes),
        Table("Precision against coverage", ["threshold", "coverage", "precision"], steps, []),
    ]


def _steps(result: BotResult) -> list[Point]:
    """The curve at round thresholds, for as long as any case is answered."""
    steps = []
    for threshold in (tenth / 10 for tenth in range(10)):
        if answered := [point for point in result.curve if point.threshold >= threshold]:
            steps.append(answered[-1]._replace(threshold=threshold))
    return steps


def _cell(figure: Estimate | None) -> str:
    return f"{_share(figure.value)} ({_share(figure.low)}-{_share(figure.high)})" if figure else "n/a"


def _share(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")
