"""A result as JSON."""

from dataclasses import asdict, replace
from typing import Any

from chatbot.evaluation.results import (
    BotResult,
    Comparison,
    Figures,
    Result,
    SelectionResult,
    TaskResult,
    TransferResult,
)
from chatbot.metrics import Estimate

Json = dict[str, Any]


def as_json(result: Result) -> Json:
    match result:
        case TransferResult():  # its only keys are the tasks' names, so each task says where it comes from
            return {
                task.name: _task(task) | {"provenance": asdict(replace(result.provenance, data=task.data))}
                for task in result.tasks
            }
        case SelectionResult():
            figures = _selection(result)
        case Comparison():
            figures = _comparison(result)
        case BotResult():
            figures = _bot(result)
    return {"file": result.name, **figures, "provenance": asdict(result.provenance)}


def _selection(result: SelectionResult) -> Json:
    recall = result.recall and {
        "replies": result.recall.replies,
        "contexts": result.recall.contexts,
        "rows": _rows(result.recall.rows),
    }
    return {"groups": asdict(result.groups), "rows": _rows(result.rows), "index_recall": recall}


def _comparison(result: Comparison) -> Json:
    differing = [asdict(each) | {"winner": each.winner} for each in result.disagreements]
    return {"groups": asdict(result.groups), "rows": _rows(result.rows), "disagreements": differing}


def _task(task: TaskResult) -> Json:
    scores = {
        name: _score(each.test) | {"validation": each.validation and round(each.validation, 4)}
        for name, each in task.scores.items()
    }
    return {
        **scores.pop("model", {}),
        "metric": task.metric,
        "examples": task.difference.size,
        "published": task.published and task.published.score,
        **scores,
        "difference": _score(task.difference),
    }


def _bot(result: BotResult) -> Json:
    return {
        "cases": result.cases,
        **_figures(result.figures, 3),
        "calibration_error": round(result.calibration_error, 3),
        "threshold": result.threshold,
        "curve": [{name: round(value, 3) for name, value in point._asdict().items()} for point in result.steps],
        "notes": result.notes,
        "failures": [
            {"history": each.case.history, "accept": each.case.accept, "text": each.reply, "entry": str(each.entry)}
            for each in result.failures
        ],
    }


def _score(one: Estimate) -> Json:
    return {"score": round(one.value, 4), "interval": [round(one.low, 4), round(one.high, 4)]}


def _rows(rows: dict[str, Figures]) -> Json:
    return {name: _figures(figures, 4) for name, figures in rows.items()}


def _figures(figures: Figures, places: int) -> Json:
    values = {name: one and round(one.value, places) for name, one in figures.items()}
    intervals = {name: one and [round(one.low, places), round(one.high, places)] for name, one in figures.items()}
    return {**values, "intervals": intervals}
