"""From the audit's options to a checker of claims."""

from collections.abc import Sequence
from pathlib import Path

from ..core.claims import Checker
from ..scorers.audit.truth.exact import ExactChecker
from ..tasks.rfc.library import load_library


def open_checker(
    judge: str | None = None,
    index: Path | None = None,
    sources: Sequence[Path] = (),
    rfc_data: Path | None = None,
) -> Checker:
    return ExactChecker(load_library(index, rfc_data))
