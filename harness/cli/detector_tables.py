"""An evaluation of detectors on the terminal."""

from rich.console import Console

from ...scorers.evaluation.detectors import Evaluation
from .tables import show_tables


def show_evaluation(console: Console, evaluation: Evaluation) -> None:
    show_tables(console, evaluation.tables())
    if why := evaluation.why_not_evaluated():
        console.line()
        console.print(why)
