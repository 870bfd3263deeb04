"""A run's folder, and what it has finished. Results that were made otherwise are never touched."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ...core.errors import ConfigError
from ...core.storage.outputs import check_outputs, write_whole
from ..sources.runs import MANIFEST, Manifest, Stored, read_manifest
from .plan import Part, Plan
from .results import SCORECARDS

REPORT = "report.html"

_ELSEWHERE = "Choose another folder with -o, or delete this one."


@dataclass(frozen=True)
class Folder:
    path: Path
    manifest: Manifest

    def file(self, part: Part) -> Path:
        return self.path / self.manifest.parts[part.identity].file

    def stages_done(self, part: Part) -> list[str]:
        return self.manifest.parts[part.identity].stages

    def mark(self, part: Part, stage: str) -> None:
        self.stages_done(part).append(stage)
        self.save()

    def save(self) -> None:
        write_whole(self.path / MANIFEST, self.manifest.model_dump_json(indent=1).encode())


@contextmanager
def open_folder(path: Path, plan: Plan) -> Iterator[Folder]:
    """It is this run's alone until the block ends."""
    outputs = [path / name for name in (REPORT, *SCORECARDS)]
    check_outputs([*outputs, path / MANIFEST, path / "traces" / "any"], [])
    if not (path / MANIFEST).exists() and (taken := [own for own in outputs if own.exists()]):
        raise ConfigError(f"{taken[0]} would be replaced, and no run wrote it. {_ELSEWHERE}")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".cotaudit-run.lock", timeout=0).acquire()
    except Timeout:
        raise ConfigError(f"Another run is writing to {path}.") from None
    with lock:
        finished = _finished(path, plan)
        parts = {
            part.identity: finished.get(part.identity)
            or Stored(name=part.name, file=f"traces/{part.stem}.jsonl")
            for part in plan.parts
        }
        folder = Folder(path, Manifest(settings=dict(plan.settings), parts=parts))
        folder.save()
        yield folder


def _finished(path: Path, plan: Plan) -> dict[str, Stored]:
    """The parts that have their replies, all of which this plan must ask for again."""
    if not (path / MANIFEST).exists():
        return {}
    before = read_manifest(path)
    finished = {key: own for key, own in before.parts.items() if (path / own.file).exists()}
    changed = [name for name, now in plan.settings.items() if before.settings.get(name) != now]
    if finished and changed:
        was = [f"{n} {_shown(before.settings.get(n))}" for n in changed if n.startswith("--")]
        other = ", ".join(was) or changed[0]
        raise ConfigError(f"{path} holds results that were made with {other}. {_ELSEWHERE}")
    wanted = {part.identity for part in plan.parts}
    if lost := [own.name for key, own in finished.items() if key not in wanted]:
        raise ConfigError(
            f"{path} holds the results of {lost[0]}, which is not asked for now, or whose config "
            f"or weights have changed. Ask for it as before, or choose another folder with -o."
        )
    return finished


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(value)
    return "unset" if value is None else json.dumps(value)
