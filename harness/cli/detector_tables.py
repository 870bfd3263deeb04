"""An evaluation of detectors on the terminal."""

from rich.console import Console

from ...scorers.evaluation.detectors import Evaluation
from .tables import show_tables


def show_evaluation(console: Console, evaluation: Evaluation) -> None:
    show_tables(console, evaluation.tables())
    if not evaluation.counts["labelled"]:
        console.print(
            "\nNo trace has a label, so the detectors are not evaluated. Add `label` "
            "(1 is hallucinated), or run `cotaudit grade` first."
        )
