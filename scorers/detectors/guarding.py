"""Calling a detector, which may be anyone's, so that its faults stay with the case."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ...core.detector import Case, Detection, Detector, Tools
from ...core.errors import ModelError
from ...core.probe import Probe

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Result = TypeVar("Result")


class MeteredTools:
    """One detector's use of a run's `Tools`."""

    def __init__(self, tools: Tools) -> None:
        self.calls: Counter[str] = Counter()
        self.outage: ModelError | None = None
        """A model that the run lent could not be loaded or reached. That is no case's fault."""
        self._tools = tools

    def nli(self, pairs: Sequence[tuple[str, str]]) -> "NDArray[np.float64]":
        return self._use("nli", len(set(pairs)), lambda: self._tools.nli(pairs))

    def ask(self, prompts: Sequence[str], max_tokens: int) -> list[str | None]:
        return self._use("judge", len(prompts), lambda: self._tools.ask(prompts, max_tokens))

    def sample(self, prompts: Sequence[str], count: int, max_tokens: int) -> list[list[str]]:
        calls = len(prompts) * count
        return self._use("sample", calls, lambda: self._tools.sample(prompts, count, max_tokens))

    def logprobs(self, prompts: Sequence[str], replies: Sequence[str]) -> list[list[float] | str]:
        return self._use("ask", len(prompts), lambda: self._tools.logprobs(prompts, replies))

    @property
    def probe(self) -> Probe:
        return self._tools.probe

    def _use(self, kind: str, calls: int, call: Callable[[], Result]) -> Result:
        self.calls[kind] += calls
        try:
            return call()
        except ModelError as error:
            self.outage = error
            raise


def guarded(detector: Detector, cases: Sequence[Case], tools: MeteredTools) -> list[Detection]:
    """A finding for each case. After a fault they are tried alone, so that one spoils no other."""
    try:
        found = list(detector.detect(cases, tools)) if cases else []
        if len(found) != len(cases):
            raise ValueError(f"it gave {len(found)} findings for {len(cases)} cases")
        findings = [_checked(finding, case) for finding, case in zip(found, cases, strict=True)]
    except (Exception, SystemExit) as error:
        if len(cases) > 1 and not tools.outage:
            return [guarded(detector, [case], tools)[0] for case in cases]
        findings = [Detection(error=f"{type(error).__name__}: {error!s:.300}", raised=True)]
    if tools.outage:
        raise tools.outage
    return findings


def _checked(finding: Any, case: Case) -> Detection:
    """The finding in plain, finite numbers."""
    if not isinstance(finding, Detection):
        raise TypeError(f"it gave a {type(finding).__name__} in place of a Detection")
    if finding.error or finding.score is None:
        return Detection(error=str(finding.error or "it gave no score"))
    score = _finite(finding.score)
    if score is None:
        return Detection(error=f"its score is {finding.score}")
    statements = None
    if finding.statements is not None:
        statements = [_finite(value) for value in finding.statements]
        if len(statements) != len(case.statements):
            raise ValueError(f"it scored {len(statements)} of {len(case.statements)} statements")
    layers = {int(k): v for k, value in finding.layers.items() if (v := _finite(value)) is not None}
    return Detection(score, statements, layers)


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
