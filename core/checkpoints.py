"""A model's files, and adapters such as LoRA, which are a model only with their base weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import ModelError

ADAPTER_SETTINGS, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


@dataclass(frozen=True)
class Adapter:
    base: str | None
    """A hub id or a folder. None: the adapter's folder holds the base weights too."""
    revision: str | None
    settings: dict[str, Any]
    """Its rank, scale and so on."""


def model_file(model: str, revision: str | None, name: str, fetch: bool = True) -> Path | None:
    """A file of a model folder or of a hub repository, if it is there and can be had."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder / name if (folder / name).is_file() else None
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        if fetch:
            # Where the hub is out of reach, a download would try again for half a minute.
            get_hf_file_metadata(hf_hub_url(model, name, revision=revision))
    except Exception:  # The hub and its transports share no error class.
        fetch = False
    try:
        return Path(hf_hub_download(model, name, revision=revision, local_files_only=not fetch))
    except Exception as error:
        if fetch:
            raise ModelError(f"Cannot download the {name} of '{model}': {error}") from None
        return None


def adapter_of(model: str, revision: str | None, fetch: bool = True) -> Adapter | None:
    """None if this is a whole model. Without `fetch`, a hub's must have been downloaded."""
    if (path := model_file(model, revision, ADAPTER_SETTINGS, fetch)) is None:
        return None
    try:
        settings = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot read the {ADAPTER_SETTINGS} of '{model}': {error}.") from None
    base = settings.pop("base_model_name_or_path", None)
    if (Path(model).expanduser() / "config.json").is_file():
        return Adapter(None, None, settings)
    if not base or not isinstance(base, str):
        raise ModelError(f"The {ADAPTER_SETTINGS} of '{model}' has no 'base_model_name_or_path'.")
    return Adapter(base, settings.get("revision"), settings)
