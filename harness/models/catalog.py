"""Finding the config that a MODEL argument names."""

import os
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...core.config import ModelConfig, parse_config, read_config
from ...core.errors import ConfigError, suggest
from ...core.generation import Sampling

_BUNDLED = Path(__file__).parent / "configs"


def bundled_configs() -> dict[str, ModelConfig]:
    return {path.stem: read_config(path) for path in sorted(_BUNDLED.glob("*.yaml"))}


def load_config(model: str, **overrides: Any) -> ModelConfig:
    """The config for a bundled name, a YAML file, a model folder or a hub id."""
    config = _find(str(model).strip())
    if not overrides:
        return config
    return parse_config(config.model_dump() | overrides, f"The arguments for {model}")


def config_sampling(config: ModelConfig, defaults: Sampling, generator: object) -> Sampling:
    """A task's defaults, with room if `generator` may reason, and those that a config replaces."""
    if generator and config.sampling.max_tokens is None and getattr(generator, "reasons", True):
        defaults = defaults.with_room()
    return replace(defaults, **config.sampling.model_dump(exclude_none=True))


def _find(model: str) -> ModelConfig:
    path = Path(os.path.expanduser(model))
    if path.suffix.lower() in (".yaml", ".yml") or os.path.isfile(path):
        return read_config(path)
    bundled = bundled_configs()
    if model.lower() in bundled:
        return bundled[model.lower()]
    if model and os.path.isdir(path):
        return ModelConfig(id=str(path.resolve()))
    # Of several configs for one id, the one with the shortest name is the plain one.
    for name in sorted(bundled, key=len):
        if bundled[name].id.lower() == model.lower():
            return bundled[name]
    if model.startswith((".", "/", "~")):
        raise ConfigError(f"There is no model folder or config at {model}.")
    if not model or ("/" not in model and get_close_matches(model.lower(), bundled, cutoff=0.7)):
        raise ConfigError(f"There is no bundled model '{model}'. {suggest(model, bundled)}")
    return ModelConfig(id=model)
