"""Telling one set of weights from another, which a name alone cannot do."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from ..core.engine import Engine

_BLOCKS, _BLOCK_BYTES = 1024, 1024


@dataclass(frozen=True)
class Identity:
    model: str
    revision: str
    """The hub's commit, or else a hash of the weights. Equal revisions are the same model."""


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision or ""))


def identify(engine: Engine) -> Identity:
    """Which weights an engine runs. A model folder may move, but not change."""
    config = engine.config
    if files := sorted(Path(config.id).expanduser().glob("*.safetensors")):
        return Identity(config.id, f"weights-{_hash_files(files)}")
    if is_commit(config.revision):
        return Identity(config.id, str(config.revision))
    model = getattr(engine, "model", None)
    if model is None:
        return Identity(config.id, f"{config.id}@{config.revision}")
    commit = _downloaded_commit(config.id, config.revision)
    return Identity(config.id, commit or f"weights-{_hash_tensors(model)}")


def dtype_of(engine: Engine) -> str:
    """The dtype that the engine computes in, with `auto` resolved."""
    dtype = getattr(getattr(engine, "model", None), "dtype", engine.config.dtype)
    return str(dtype).removeprefix("torch.")


def prompting(engine: Engine) -> dict[str, Any]:
    """The settings of a config that change the tokens before a reply."""
    config = engine.config
    # Calibrations store this, so a setting that is left alone adds nothing to it.
    changed = config.model_dump(mode="json", include={"date", "system"}, exclude_defaults=True)
    thinking = config.thinking.model_dump() | {"opened": bool(config.thinking.opened)}
    return config.model_dump(include={"chat", "template_args"}) | {"thinking": thinking} | changed


def _downloaded_commit(repo: str, revision: str | None) -> str | None:
    """The commit that a branch or tag stood for when its weights were loaded."""
    try:
        path = try_to_load_from_cache(repo, "config.json", revision=revision)
    except ValueError:
        return None
    return Path(path).parent.name if isinstance(path, str) else None


def _hash_files(files: list[Path]) -> str:
    """Evenly spaced blocks stand for files that may take minutes to read whole."""
    digest = hashlib.sha256()
    for path in files:
        size = path.stat().st_size
        with path.open("rb") as stream:
            for offset in range(0, size, max(_BLOCK_BYTES, size // _BLOCKS)):
                stream.seek(offset)
                digest.update(stream.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


def _hash_tensors(model: Any) -> str:
    digest = hashlib.sha256()
    for name, tensor in model.named_parameters():
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        if not tensor.is_meta:
            sample = tensor.detach().flatten()[:: max(1, tensor.numel() // _BLOCKS)]
            digest.update(sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
