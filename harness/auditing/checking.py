"""From the audit's options to a checker of claims."""

from collections.abc import Sequence
from pathlib import Path

from ...core.claims import Checker
from ...core.errors import ConfigError
from ...core.judge import Examiner, Judge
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
    """The exact checker, the reader of false facts, and a judge: the default, another, or "none".

    Every file is read here. The judge's weights load only when a claim has evidence.
    """
    library = load_library(index, rfc_data)
    retrieve = Sources(sources) if sources else None
    reader = optional_judge(judge) if judge is None or isinstance(judge, str) else judge
    if reader is None and retrieve:
        raise ConfigError("Sources are read by a judge. Name one, or leave out --sources.")
    exact, evidence = ExactChecker(library, subjects=reader is not None), QuestionEvidence(rfc_data)
    gather = evidence if reader else evidence.contrasts
    return JudgedChecker(exact, reader, gather, retrieve, chat=isinstance(reader, Examiner))
