"""A result as one self-contained HTML page."""

from pathlib import Path

from jinja2 import Template

from chatbot.evaluation.plots import plots
from chatbot.evaluation.results import WORST_MISTAKES, Comparison, Result
from chatbot.evaluation.summary import citation, tables


def render(result: Result) -> str:
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True)
    wins = {model: result.won_by(model) for model in "AB"} if isinstance(result, Comparison) else {}
    shown = {"tables": tables(result), "plots": plots(result), "citation": citation(result.provenance)}
    return page.render(result=result, wins=wins, most=WORST_MISTAKES, **shown)
