"""AIMon's HDM-2, through its own package. Code and weights are CC BY-NC-SA 4.0."""

import io
import math
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property
from importlib import import_module
from typing import Any

from tqdm import tqdm

from ...core.detector import Case, Detection, Needs, Tools
from ...core.errors import ConfigError, ModelError


class Hdm2:
    """`options` go to `hdm2.HallucinationDetectionModel`, which is loaded when first needed."""

    name = "hdm2"
    version = 1
    needs = Needs()

    def __init__(self, **options: Any) -> None:
        self._options = options
        self.calls: Counter[str] = Counter()

    def check(self) -> None:
        """Raise now if the package is missing, or its weights cannot be loaded."""
        _ = self._model

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        return [self._finding(case) for case in tqdm(cases, desc="HDM-2", disable=None, delay=2)]

    def _finding(self, case: Case) -> Detection:
        model = self._model
        context = case.trace.given.get("context") or ""
        if not isinstance(context, str):
            return Detection(error="the row's `context` is not text")
        self.calls["hdm2"] += 1
        try:
            # It prints the response, and standard output is where our traces go.
            with redirect_stdout(io.StringIO()):
                result = model.apply(case.trace.question.text, context, case.text)
            score = float(result["adjusted_hallucination_severity"])
        except Exception as error:
            return Detection(error=f"hdm2 failed: {_cause(error)}")
        return Detection(score) if math.isfinite(score) else Detection(error=f"hdm2 gave {score}")

    @cached_property
    def _model(self) -> Any:
        with redirect_stdout(sys.stderr):
            try:
                package = import_module("hdm2")
            except ImportError as error:
                raise ConfigError(
                    f"It needs an extra: pip install 'cotaudit[hdm2]' ({error}). "
                    "Its code and weights are under CC BY-NC-SA 4.0, which bars commercial use."
                ) from None
            try:
                return package.HallucinationDetectionModel(**self._options)
            except Exception as error:
                raise ModelError(f"Cannot load the hdm2 model: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines() if any(map(str.isalnum, line)))
    return f"{type(error).__name__}: {next(lines, 'no message')}"


HDM2 = Hdm2()
