"""The folder that `cotaudit run` writes."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from ...core.errors import DataError

MANIFEST = "cotaudit-run.json"


class Stored(BaseModel):
    name: str
    file: str = Field(pattern=r"^traces/[\w-]+\.jsonl$")
    """It exists once all its replies are graded."""
    stages: list[str] = []
    """Those that it has been through since."""


class Manifest(BaseModel):
    version: Literal[1] = 1
    settings: dict[str, Any]
    parts: dict[str, Stored]
    """By their identities, in the order of the scorecard."""


def read_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError:
        raise DataError(f"{folder / MANIFEST} is damaged, or from a newer cotaudit.") from None


def run_files(folder: Path) -> list[Path]:
    """Its traces. None if it is no run's folder."""
    if not (folder / MANIFEST).exists():
        return []
    files = [folder / part.file for part in read_manifest(folder).parts.values()]
    if not (finished := [file for file in files if file.exists()]):
        raise DataError(f"The run in {folder} has finished no model. Run its command again.")
    return finished
