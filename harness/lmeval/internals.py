"""All that we use of lm-eval's call stack and private names."""

import inspect
from bisect import insort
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


def add_task(manager: Any, name: str, kind: type) -> None:
    """As a YAML file with a `class` would. A task that the manager has already keeps its name."""
    from lm_eval.tasks._index import Entry, Kind

    if name not in manager._index:
        manager._index[name] = Entry(name, Kind.PY_TASK, None, {"task": name, "class": kind})
        insort(manager._all_tasks, name)
        insort(manager._all_subtasks, name)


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
