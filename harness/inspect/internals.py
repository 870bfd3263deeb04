"""All that we use of Inspect's private names."""

from typing import Any

from inspect_ai._util.error import PrerequisiteError as PrerequisiteError
from inspect_ai.log._samples import sample_active as sample_active
from inspect_ai.model._generate_config import active_generate_config as active_generate_config
from inspect_ai.model._model import active_model as active_model
from inspect_ai.model._model import record_and_check_model_usage as record_and_check_model_usage


def chat_template_of(api: Any) -> Any:
    """The one that the `hf` provider will apply."""
    return api._effective_chat_template()
