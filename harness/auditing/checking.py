"""From the audit's options to a checker of claims."""

from collections.abc import Sequence
from pathlib import Path

from ...core.claims import Checker
from ...core.errors import ConfigError
from ...core.judge import Judge
from ...scorers.audit.truth.exact import ExactChecker
from ...scorers.audit.truth.judged import JudgedChecker
from ...tasks.evidence import QuestionEvidence
from ...tasks.retrieval import Sources
from ...tasks.rfc.library import load_library
from ..models.judges import optional_judge


def open_checker(
    judge: str | Judge | None = None,
    index: Path | None = None,
    sources: Sequence[Path] = (),
    rfc_data: Path | None = None,
) -> Checker:
    """The exact checker, and behind it a judge: the default one, a named one, or "none".

    Every file is read here. The judge's weights load only when a claim has evidence.
    """
    library = load_library(index, rfc_data)
    retrieve = Sources(sources) if sources else None
    reader = optional_judge(judge) if judge is None or isinstance(judge, str) else judge
    if reader is None:
        if retrieve:
            raise ConfigError("Sources are read by a judge. Name one, or leave out --sources.")
        return ExactChecker(library)
    exact = ExactChecker(library, subjects=True)
    return JudgedChecker(exact, reader, QuestionEvidence(rfc_data), retrieve)
