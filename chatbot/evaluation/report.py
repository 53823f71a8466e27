"""A result as one self-contained HTML page."""

from pathlib import Path

from jinja2 import Template

from chatbot.evaluation.plots import plots
from chatbot.evaluation.results import Result
from chatbot.evaluation.summary import tables


def render(result: Result) -> str:
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True)
    return page.render(name=result.name, tables=tables(result), plots=plots(result), mistakes=result.mistakes)
