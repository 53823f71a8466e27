"""The report's plots. They hold no text from the user's files, so they need no font but Matplotlib's own."""

import io
from base64 import b64encode
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chatbot.evaluation.results import BotResult, Comparison, Figures, Result, SelectionResult, TransferResult

STRONG, PALE, GUIDE = "#1f6f8b", "#a9c6d1", "#888888"


@dataclass(frozen=True)
class Plot:
    caption: str
    uri: str


def plots(result: Result) -> list[Plot]:
    match result:
        case SelectionResult():
            return _selection_plots(result)
        case Comparison():
            return [_differences(result.rows["B - A"], "B - A")]
        case TransferResult():
            # A task's name is a file's, so those that are not the paper's go by their row in the table.
            names = [task.name if task.published else f"task {row}" for row, task in enumerate(result.tasks, 1)]
            figures: Figures = {name: task.difference for name, task in zip(names, result.tasks, strict=True)}
            return [_differences(figures, " - ".join(reversed(result.widths)))]
        case BotResult():
            return [_precision_plot(result), _reliability_plot(result)]


def _differences(figures: Figures, label: str) -> Plot:
    figure, axes = _canvas(label, "")
    axes.axvline(0, linestyle="--", color=GUIDE, linewidth=1)
    for name, one in figures.items():
        if one:
            spread = [[one.value - one.low], [one.high - one.value]]
            axes.errorbar([one.value], [name], xerr=spread, fmt="o", color=STRONG, capsize=3)
    axes.autoscale()
    axes.invert_yaxis()
    return _finish(figure, f"{label}, with paired 95% intervals")


def _selection_plots(result: SelectionResult) -> list[Plot]:
    names = list(result.rows["pipeline"])
    metric = "MAP" if result.groups.several_right else [name for name in names if name[0] == "R" and "@1" in name][-1]
    found = [_bars(result.rows, metric, "pipeline", f"{metric} of each method, with 95% intervals")]
    if result.recall:
        rows = {
            f"{name}, {stage.split()[0]}": {"recall": figures[name]}
            for name in result.recall.rows["after reranking"]
            for stage, figures in result.recall.rows.items()
        }
        found.append(_bars(rows, "recall", "after", "Recall from the whole index, before and after reranking"))
    return found


def _bars(rows: dict[str, Figures], metric: str, stressed: str, caption: str) -> Plot:
    figure, axes = _canvas(metric, "")
    for name, figures in rows.items():
        if one := figures[metric]:
            spread = [[one.value - one.low], [one.high - one.value]]
            axes.barh(name, one.value, xerr=spread, color=STRONG if name.endswith(stressed) else PALE, capsize=3)
    axes.invert_yaxis()
    return _finish(figure, caption)


def _precision_plot(result: BotResult) -> Plot:
    figure, axes = _canvas("coverage: share of cases answered", "precision")
    curve = [*result.curve[:: len(result.curve) // 500 + 1], result.curve[-1]]
    axes.plot([point.coverage for point in curve], [point.precision for point in curve], color=STRONG)
    coverage, precision = result.figures["coverage"], result.figures["precision"]
    if coverage and precision:
        label = f"at the threshold of {result.threshold:.2f}"
        axes.plot(coverage.value, precision.value, "o", color="#c8553d", label=label, clip_on=False)
        axes.legend(loc="lower left", frameon=False)
    axes.set_ylim(0, 1.02)
    return _finish(figure, "Precision against coverage, as the threshold falls")


def _reliability_plot(result: BotResult) -> Plot:
    figure, axes = _canvas("confidence", "share right")
    axes.plot([0, 1], [0, 1], "--", color=GUIDE, linewidth=1)
    sizes = [15 + 400 * one.cases / result.cases for one in result.bins]
    confidences, accuracies = [one.confidence for one in result.bins], [one.accuracy for one in result.bins]
    axes.scatter(confidences, accuracies, sizes, STRONG, clip_on=False)
    axes.set_ylim(0, 1.02)
    return _finish(figure, "Confidence against accuracy. Larger dots hold more cases; the dashed line is ideal")


def _canvas(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 1), xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _finish(figure: Figure, caption: str) -> Plot:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return Plot(caption, f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}")
