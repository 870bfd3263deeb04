"""Which weights an engine runs, and how, as probes and calibrations record it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.checkpoints import adapter_of, model_file
from ..core.engine import Engine
from ..core.revisions import SAMPLED_BLOCKS, is_commit, sampled_revision


@dataclass(frozen=True)
class Identity:
    model: str
    revision: str
    """The hub's commit, or else a hash of the weights. Equal revisions are the same model."""
    adapter: str | None = field(default=None, compare=False)
    """The revision of an adapter without its base, which is all that some stored probes record."""


def identify(engine: Engine) -> Identity:
    """Which weights an engine runs. A model folder may move, but not change."""
    name, revision = engine.config.id, engine.config.revision
    fixed = Path(name).expanduser().is_dir() or is_commit(revision)
    if not (fixed and model_file(name, revision, "config.json", fetch=False)):
        getattr(engine, "model", None)  # Loading downloads the files that are read below.
    adapter = adapter_of(name, revision, fetch=False)
    found = [sampled_revision(name, revision)]
    if adapter and adapter.base:
        found.append(sampled_revision(adapter.base, adapter.revision))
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


def _hash_tensors(model: Any) -> str:
    digest = hashlib.sha256()
    for layer in model.modules():
        if isinstance(scales := getattr(layer, "scaling", None), dict):  # An adapter's
            digest.update(repr(scales).encode())
    for name, tensor in model.named_parameters():
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        if not tensor.is_meta:
            sample = tensor.detach().flatten()[:: max(1, tensor.numel() // SAMPLED_BLOCKS)]
            digest.update(sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
