"""Telling one set of weights from another, which a name alone cannot do."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.engine import Engine
from ..engine.adapters import ADAPTER_SETTINGS, adapter_of, model_file

_BLOCKS, _BLOCK_BYTES = 1024, 1024
_FIRST_FILES = ("config.json", ADAPTER_SETTINGS)


@dataclass(frozen=True)
class Identity:
    model: str
    revision: str
    """The hub's commit, or else a hash of the weights. Equal revisions are the same model."""
    adapter: str | None = field(default=None, compare=False)
    """The revision of an adapter without its base, which is all that some stored probes record."""


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision or ""))


def identify(engine: Engine) -> Identity:
    """Which weights an engine runs. A model folder may move, but not change."""
    name, revision = engine.config.id, engine.config.revision
    fixed = Path(name).expanduser().is_dir() or is_commit(revision)
    if not (fixed and model_file(name, revision, "config.json", fetch=False)):
        getattr(engine, "model", None)  # Loading downloads the files that are read below.
    adapter = adapter_of(name, revision, fetch=False)
    found = [_stored(name, revision)]
    if adapter and adapter.base:
        found.append(_stored(adapter.base, adapter.revision))
    if adapter and all(found):
        parts = json.dumps([*found, adapter.settings], sort_keys=True)
        return Identity(
            name, f"adapter-{hashlib.sha256(parts.encode()).hexdigest()[:16]}", found[0]
        )
    # A model that was given its adapter in memory still bears the name of its base.
    if found[0] and not adapter and not getattr(engine, "adapted", False):
        return Identity(name, found[0])
    model = getattr(engine, "model", None)
    unknown = f"{name}@{revision}"
    return Identity(name, unknown if model is None else f"weights-{_hash_tensors(model)}")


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


def _stored(model: str, revision: str | None) -> str | None:
    """A folder's hash, or the commit that a branch or tag stood for when it was downloaded."""
    folder = Path(model).expanduser()
    if files := sorted(folder.glob("*.safetensors")):
        return f"weights-{_hash_files(files)}"
    if is_commit(revision):
        return revision
    found = (model_file(model, revision, name, fetch=False) for name in _FIRST_FILES)
    return None if folder.is_dir() else next((path.parent.name for path in found if path), None)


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
    for layer in model.modules():
        if isinstance(scales := getattr(layer, "scaling", None), dict):  # An adapter's
            digest.update(repr(scales).encode())
    for name, tensor in model.named_parameters():
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        if not tensor.is_meta:
            sample = tensor.detach().flatten()[:: max(1, tensor.numel() // _BLOCKS)]
            digest.update(sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
