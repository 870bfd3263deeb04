"""From a config to something that generates."""

import logging
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ...core.config import DEFAULT_DATE, ModelConfig
from ...core.engine import Generator
from ...core.errors import ConfigError
from ...core.generation import Sampling
from ...core.records import Trace
from ...core.records.provenance import Provenance
from ...core.storage.store import digest
from ..run.advice import no_template
from .identity import model_identity

if TYPE_CHECKING:
    from ...engine.local import LocalEngine


def open_generator(config: ModelConfig, batch_size: int | None = None) -> Generator:
    """The server or the local weights that a config names. Weights load at first use."""
    if config.endpoint:
        from .endpoint import EndpointClient

        return EndpointClient(config, config.endpoint)
    from .local import SavingEngine

    return SavingEngine(config, batch_size=batch_size)


def text_only(config: ModelConfig) -> ModelConfig:
    """For a use in which a server's log-probabilities would only cost time."""
    endpoint = config.endpoint and config.endpoint.model_copy(update={"logprobs": False})
    return config.model_copy(update={"endpoint": endpoint})


def identity_of(generator: Generator, config: ModelConfig) -> dict[str, Any]:
    """JSON that changes whenever a generator's replies would. Ours look only once."""
    return getattr(generator, "identity", None) or model_identity(config)


def local_engine(generator: Generator, need: str) -> "LocalEngine":
    """The generator, if it has weights. `need` says what for, in the refusal."""
    from ...engine.local import LocalEngine

    if not isinstance(generator, LocalEngine):
        raise ConfigError(f"{need} needs local weights, and this model is served over an API.")
    return generator


def warn_if_untemplated(config: ModelConfig, generator: Generator) -> None:
    if config.chat is False and not config.endpoint:
        tokenizer = local_engine(generator, "A chat template").tokenizer
        if tokenizer.chat_template:
            remedy = "Remove `chat: false` from its config."
            logging.getLogger("cotaudit").warning(no_template(config.id, remedy))


def sampling_record(sampling: Sampling) -> dict[str, Any]:
    return asdict(sampling) | {"stop": list(sampling.stop)}


def sampling_asked(trace: Trace, defaults: Sampling) -> Sampling:
    """The settings that were asked for when a trace was drawn, as far as it records them."""
    recorded = trace.provenance.as_asked
    known = {name: value for name in asdict(defaults) if (value := recorded.get(name)) is not None}
    known["stop"] = tuple(known.get("stop", defaults.stop))
    return replace(defaults, **known)


def provenance(config: ModelConfig, sampling: Sampling) -> Provenance:
    """What a trace records of the model that wrote it."""
    record = Provenance(
        model=config.id, revision=config.revision, sampling=sampling_record(sampling)
    )
    variant = {**config.template_args, **(config.endpoint.extra_body if config.endpoint else {})}
    if config.system:
        record = record.but(config_system=config.system)
        variant["system"] = digest(config.system)[:8]
    if config.date != DEFAULT_DATE:
        variant["date"] = config.date.isoformat()
    return record.but(variant=variant) if variant else record
