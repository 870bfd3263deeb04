"""Inspect's entry point. Any eval may import it, so the work is behind late imports."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.model import ModelAPI, modelapi

from ...tasks.registry import DETECT_TASKS, GROUPS, TASKS
from . import components as components


@modelapi(name="cotaudit")
def provider() -> type[ModelAPI]:
    from .provider import CotauditAPI

    return CotauditAPI


def _register_task(name: str) -> Any:
    @task(name=name)
    def build(
        rfc_data: str | None = None,
        judge: str | None = None,
        thinking: str | None = None,
        metrics: str = "main",
        belief: bool = False,
        split: str | None = None,
        shots: int | None = None,
        data: str | None = None,
        columns: str | list[str] | dict[str, str] | None = None,
    ) -> Task:
        from .task import build_task

        options = {"rfc_data": rfc_data, "judge": judge, "thinking": thinking, "metrics": metrics}
        asking = {"split": split, "shots": shots, "data": data, "columns": columns}
        return build_task(name, options | asking, belief)

    return build


def _register_detect_task(name: str) -> Any:
    @task(name=name)
    def build(
        detectors: str | list[str] | None = None,
        reader: str | None = None,
        part: str | None = None,
        nli: str | None = None,
        detector_judge: str | None = None,
        probe: str | None = None,
        samples: int | None = None,
        calibration: str | None = None,
        repeats: int | None = None,
        rfc_data: str | None = None,
        judge: str | None = None,
        thinking: str | None = None,
        metrics: str = "main",
        split: str | None = None,
        shots: int | None = None,
        data: str | None = None,
        columns: str | list[str] | dict[str, str] | None = None,
    ) -> Task:
        from .task import build_detect_task

        options = {"rfc_data": rfc_data, "judge": judge, "thinking": thinking, "metrics": metrics}
        models = {"reader": reader, "nli": nli, "detector_judge": detector_judge, "probe": probe}
        scope = {"detectors": detectors, "part": part, "samples": samples}
        detecting = scope | models | {"calibration": calibration}
        asking = {"split": split, "shots": shots, "data": data, "columns": columns}
        return build_detect_task(name, options | asking, detecting, repeats)

    return build


INSPECT_TASKS = {name: _register_task(name) for name in (*GROUPS, *TASKS)}
INSPECT_TASKS |= {name: _register_detect_task(name) for name in DETECT_TASKS}
