"""Registers our tasks and models with lm-eval, which has no plugin entry points.

`cotaudit_lm_eval.pth` runs `install` at every start of Python, so this module imports next to
nothing, and does its work only once lm-eval itself is imported. COTAUDIT_NO_HOOK=1 turns it off.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

TASK_FOLDER = os.path.join(os.path.dirname(__file__), "tasks")
MODELS = {
    "cotaudit": "cotaudit.harness.lmeval.model:CotauditLM",
    "guided": "cotaudit.harness.lmeval.guided:GuidedLM",
}


def register_models(_: object = None) -> None:
    """Add our models by name. Done before `lm_eval.models` has loaded, it hides the built-ins."""
    import lm_eval.models  # noqa: F401
    from lm_eval.api.registry import model_registry

    for name, target in MODELS.items():
        # The hook and a user's own call may both come here.
        if name not in model_registry:
            model_registry.register(name, target=target)


def _register_tasks(module: ModuleType) -> None:
    import functools
    import inspect

    original = module.TaskManager.__init__
    signature = inspect.signature(original)

    @functools.wraps(original)
    def init(*args: Any, **kwargs: Any) -> None:
        bound = signature.bind(*args, **kwargs)
        if bound.arguments.get("include_defaults", True):
            given = bound.arguments.get("include_path") or []
            paths = list(given) if isinstance(given, list | tuple) else [given]
            if TASK_FOLDER not in map(str, paths):
                # Later paths override earlier ones, so the user's win.
                bound.arguments["include_path"] = [TASK_FOLDER, *paths]
        original(*bound.args, **bound.kwargs)
        if bound.arguments.get("include_defaults", True):
            _add_plugins(args[0])

    module.TaskManager.__init__ = init


def _add_plugins(manager: Any) -> None:
    try:
        from ...tasks.registry import PLUGINS

        if PLUGINS:
            from .detect import DetectTask
            from .internals import add_task
            from .task import CotauditTask

            for name in PLUGINS:
                add_task(manager, name, CotauditTask)
                add_task(manager, f"{name}_detect", DetectTask)
    except Exception as error:  # lm-eval must keep working, whatever changed in it
        print(f"cotaudit could not add other packages' tasks: {error!r}", file=sys.stderr)


class _Placed(str):
    """A metric's name that sorts by its place in a row."""

    place = 0

    def __lt__(self, other: str) -> bool:
        return self.place < getattr(other, "place", 0)


def _keep_our_order(module: ModuleType) -> None:
    """lm-eval's table sorts a task's metrics by name, which would bury the headline."""
    import functools

    original = module.make_table

    def placed(row: Any) -> Any:
        if not {"f_score,none", "n_traces,none"} <= row.keys():
            return row
        names = [_Placed(name) for name in row]
        for place, name in enumerate(names):
            name.place = place
        return dict(zip(names, row.values(), strict=True))

    @functools.wraps(original)
    def make_table(result_dict: Any, *args: Any, **kwargs: Any) -> Any:
        rows = {task: placed(row) for task, row in result_dict.get("results", {}).items()}
        return original({**result_dict, "results": rows}, *args, **kwargs)

    module.make_table = make_table  # type: ignore[attr-defined]


class _AfterImport:
    """A finder that finds nothing itself, but runs an action after a module has loaded."""

    def __init__(self) -> None:
        self.actions = {
            "lm_eval.tasks": _register_tasks,
            "lm_eval.models": register_models,
            "lm_eval.utils": _keep_our_order,
        }

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        finders = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ != name:
                return
            try:
                self.actions[name](module)
            except Exception as error:  # lm-eval must keep working, whatever changed in it
                print(f"cotaudit could not register with {name}: {error!r}", file=sys.stderr)

        spec.loader.exec_module = execute_then_act  # type: ignore[method-assign]
        return spec


def install() -> None:
    disabled = os.environ.get("COTAUDIT_NO_HOOK", "") not in ("", "0")
    if not disabled and not any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AfterImport())
