"""Telling one version of a model's files from another, which a name alone cannot do.

A hub's model is known by its commit, and a folder by a hash that survives a move. Stored probes
and calibrations hold these values, so neither hash may change.
"""

import hashlib
import re
from pathlib import Path

from .checkpoints import ADAPTER_SETTINGS, model_file
from .errors import ModelError

SAMPLED_BLOCKS, _BLOCK_BYTES = 1024, 1024
_ENCODER_FILES = (".safetensors", ".json", ".model", ".txt")


def is_commit(revision: str | None) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision or ""))


def commit_of(model: str, revision: str | None, fetch: bool = False) -> str | None:
    """The commit that a branch or tag stands for: with `fetch` now, or else when downloaded."""
    if is_commit(revision):
        return revision
    if Path(model).expanduser().is_dir():
        return None
    found = (model_file(model, revision, name, fetch) for name in ("config.json", ADAPTER_SETTINGS))
    # The hub's cache keeps a file in a folder that is named after its commit.
    return next((path.parent.name for path in found if path), None)


def sampled_revision(model: str, revision: str | None) -> str | None:
    """Of a language model. Evenly spaced blocks stand for files that may take minutes to read."""
    if not (files := sorted(Path(model).expanduser().glob("*.safetensors"))):
        return commit_of(model, revision)
    digest = hashlib.sha256()
    for path in files:
        size = path.stat().st_size
        with path.open("rb") as stream:
            for offset in range(0, size, max(_BLOCK_BYTES, size // SAMPLED_BLOCKS)):
                stream.seek(offset)
                digest.update(stream.read(_BLOCK_BYTES))
    return f"weights-{digest.hexdigest()[:16]}"


def whole_revision(model: str, revision: str | None) -> str | None:
    """Of an encoder, which is small enough to read whole, with its labels and its tokenizer."""
    if not (folder := Path(model)).is_dir():
        return commit_of(model, revision)
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _ENCODER_FILES and path.is_file():
            try:
                with path.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
            except OSError as error:
                raise ModelError(f"Cannot read the model's {path}: {error.strerror}") from None
    return f"files-{digest.hexdigest()[:16]}"
