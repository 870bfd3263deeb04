"""What a model's name stands for now, so that no saved work outlives a change behind it."""

import hashlib
from pathlib import Path
from typing import Any

from ...core.checkpoints import adapter_of
from ...core.config import ModelConfig
from ...core.revisions import commit_of
from .catalog import load_config
from .secrets import deciding_config

_MODEL_FILES = (".safetensors", ".json", ".jinja", ".model", ".txt", ".tiktoken", ".py")
_LARGEST_READ = 64 << 20


def model_identity(config: ModelConfig) -> dict[str, Any]:
    """JSON that changes whenever the model's replies would. It loads no weights."""
    if config.endpoint:
        from .endpoint import EndpointClient

        return EndpointClient(config, config.endpoint).identity
    from ...engine.loading import choose_device, choose_dtype

    record = deciding_config(config)
    dtype = choose_dtype(config.dtype, choose_device(config.device))
    if (adapter := adapter_of(config.id, config.revision)) and adapter.base:
        record["base"] = _files(adapter.base, adapter.revision)
    return record | {"dtype": dtype, "files": _files(config.id, config.revision)}


def named_identity(name: str | None) -> Any:
    """The identity of a MODEL or a judge as the user names it. Our default judge is pinned."""
    if name is None or name.lower() in ("nli", "none"):
        return name
    if name.startswith("batch:"):
        return file_identity(Path(name.removeprefix("batch:")).expanduser())
    if name.startswith("nli:"):
        return [name, _files(name.removeprefix("nli:"), None)]
    return model_identity(load_config(name))


def file_identity(path: Path) -> Any:
    """A file's hash, or for one that takes long to read, its size and time of change."""
    status = path.stat()
    if status.st_size > _LARGEST_READ:
        return [status.st_size, status.st_mtime_ns]
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _files(model: str, revision: str | None) -> Any:
    """Saved work is cheap to lose, so unlike a probe's revision this heeds every file."""
    if not (folder := Path(model).expanduser()).is_dir():
        return commit_of(model, revision, fetch=True)
    files = (path for path in sorted(folder.iterdir()) if path.suffix in _MODEL_FILES)
    return {path.name: file_identity(path) for path in files if path.is_file()}
