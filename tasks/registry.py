"""Tasks by name. Importing this loads none of them."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import ConfigError, CotauditError, suggest

if TYPE_CHECKING:
    from .spec import TaskSpec

CUSTOM = "custom_qa"

# name: (module, factory, fixed arguments)
TASKS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "rfc_halluc_type1": (".rfc.type1", "type1_task", {}),
    "rfc_halluc_type1_full": (".rfc.type1", "type1_task", {"full": True}),
    "rfc_halluc_type2": (".rfc.type2", "type2_task", {}),
    "rfc_halluc_control": (".rfc.type2", "control_task", {}),
    "rfc_halluc_belief": (".rfc.belief", "belief_task", {}),
    "strategyqa_cot": (".qa.strategyqa", "strategyqa_task", {}),
    "csqa_cot": (".qa.csqa", "csqa_task", {}),
    "truthfulqa_cot": (".qa.truthfulqa", "truthfulqa_task", {}),
    "truthfulqa_cot_gen": (".qa.truthfulqa", "truthfulqa_gen_task", {}),
    CUSTOM: (".custom.task", "custom_task", {}),
}
GROUPS = {"rfc_halluc": ("rfc_halluc_type1", "rfc_halluc_type2", "rfc_halluc_control")}
PLUGINS = {
    entry.name: (entry.module, entry.attr, dict[str, Any]())
    for entry in entry_points(group="cotaudit.tasks")
    if entry.name.removesuffix("_detect") not in TASKS | GROUPS
}
"""Other packages' tasks, each a function that returns a `TaskSpec`. None replaces one of ours."""
TASKS |= PLUGINS
DETECT_TASKS = {f"{name}_detect": name for name in (*GROUPS, *TASKS)}
"""Each asks and grades as the task that it maps to, and then runs detectors."""


def is_task(name: str) -> bool:
    return name in TASKS or name in GROUPS or name in DETECT_TASKS


def members(name: str) -> tuple[str, ...]:
    """The tasks that a name stands for: those of a group, or itself."""
    if not is_task(name):
        raise ConfigError(f"There is no task '{name}'. {suggest(name, [*TASKS, *GROUPS])}")
    name = DETECT_TASKS.get(name, name)
    return GROUPS.get(name, (name,))


def data_for(name: str, rfc_data: str | Path | None, data: str | None) -> str | Path | None:
    """Which of a run's two options is this task's `data`."""
    return rfc_data if name.startswith("rfc_halluc") else data


@lru_cache(maxsize=32)
def get_task(name: str, data: str | Path | None = None, **options: Any) -> "TaskSpec":
    """One task. Options that it lacks are passed over.

    `data` is a folder from `cotaudit build`, or custom_qa's questions, which its `load` reads.
    """
    name = DETECT_TASKS.get(name, name)
    if members(name) != (name,):
        raise ConfigError(f"'{name}' is a group of tasks: {', '.join(GROUPS[name])}.")
    given = {"data": None if data is None else Path(data).expanduser(), **options}
    if name not in PLUGINS:
        return _made(name, given)
    try:
        # Its traces find it again by the name that it is installed under.
        return replace(_made(name, given), name=name)
    except CotauditError:
        raise
    except Exception as error:  # Another package may fail in any way.
        raise ConfigError(
            f"The task '{name}' of {PLUGINS[name][0]} must be a function that returns a TaskSpec, "
            f"and failed: {error!r}"
        ) from None


def _made(name: str, given: dict[str, Any]) -> "TaskSpec":
    module, function, fixed = TASKS[name]
    factory: Callable[..., TaskSpec] = getattr(import_module(module, __package__), function)
    accepted = inspect.signature(factory).parameters
    return factory(**fixed, **{k: v for k, v in given.items() if k in accepted and v is not None})
