"""What the `prepare` solver leaves in a sample's store, for whichever solver follows it."""

from contextvars import ContextVar

from inspect_ai.model import GenerateConfig
from inspect_ai.util import store

from ..sources.inspect_outputs import PREPARED
from .internals import active_generate_config

ASKING = ContextVar("cotaudit_asking", default=False)
"""Set while one of our judges or detectors asks a model, on any task."""


def is_ours() -> bool:
    """Whether a request is ours. A provider that we have adapted leaves all others alone."""
    return ASKING.get() or PREPARED in store()


def suited(config: GenerateConfig) -> GenerateConfig:
    """A task sets its token limit before the model is known. This has the one that suits it."""
    prepared = store().get(PREPARED)
    if not prepared or config.max_tokens != active_generate_config().max_tokens:
        return config
    return config.model_copy(update={"max_tokens": prepared["sampling"]["max_tokens"]})
