"""Detectors that keep no state, made from plain functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...core.detector import Case, Detection, Needs, Tools

Detect = Callable[[Sequence[Case], Tools], list[Detection]]


@dataclass(frozen=True)
class FunctionDetector:
    name: str
    version: int
    needs: Needs
    detect: Detect


def case_by_case(detect: Callable[[Case], Detection]) -> Detect:
    return lambda cases, _: [detect(case) for case in cases]
