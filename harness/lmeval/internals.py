"""All that we use of lm-eval's call stack and private names."""

import inspect
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from lm_eval.api.model import LM


def evaluation() -> Mapping[str, Any] | None:
    """The variables of the `simple_evaluate` call that is running, if one is."""
    return next((f.f_locals for f in _frames() if f.f_code.co_name == "simple_evaluate"), None)


def running_model() -> LM | None:
    """lm-eval shows a task its model only with a chat template."""
    lm = next((frame.f_locals.get("lm") for frame in _frames()), None)
    # --use_cache wraps the model in something that is no LM.
    lm = lm if isinstance(lm, LM) else getattr(lm, "lm", None)
    return lm if isinstance(lm, LM) else None


def request_body(lm: Any, turns: Any, settings: Mapping[str, Any]) -> Any:
    """What one of its API models would send."""
    return lm._create_payload(turns, generate=True, gen_kwargs=dict(settings))


def _frames() -> Iterator[FrameType]:
    """The evaluator's calls, innermost first."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__") == "lm_eval.evaluator":
            yield frame
        frame = frame.f_back
