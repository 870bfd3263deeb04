"""What a chat template and a vocabulary say of a model, and rendering turns through them."""

from datetime import date
from typing import Any

from jinja2 import TemplateError

from ..core.config import ModelConfig
from ..core.errors import ConfigError
from ..core.generation import Messages
from ..core.reasoning import THINK, TRAINED, Delimiters


def dated(template: str, day: date) -> str:
    """The template, with `day` for today. Otherwise each day would give other samples."""
    if "strftime_now" not in template:
        return template
    # transformers lets no function in as a variable, so the template gets one of its own.
    values = {f"%{code}": day.strftime(f"%{code}") for code in "aAbBdFHIjmMpSTwyYzZ"}
    values |= {"%-d": str(day.day), "%e": f"{day.day:2}", "%-m": str(day.month)}
    filters = "".join(f" | replace('{code}', '{value}')" for code, value in values.items())
    return "{% macro strftime_now(format) %}{{ format" + filters + " }}{% endmacro %}" + template


def render_chat(
    tokenizer: Any,
    config: ModelConfig,
    turns: Messages,
    add_generation_prompt: bool = True,
    template: str | None = None,
) -> str:
    """Turns as a model reads them. A `template` replaces the tokenizer's, or does without one."""
    chat = config.with_system(turns)
    tries = [chat]
    if len(chat) > 1 and (chat[0]["role"], chat[1]["role"]) == ("system", "user"):
        # Some templates refuse a system turn. Those models take it before the first question.
        joined = f"{chat[0]['content']}\n\n{chat[1]['content']}"
        tries.append([{"role": "user", "content": joined}, *chat[2:]])
    options = {"add_generation_prompt": add_generation_prompt, **config.template_args}
    refusals = []
    for attempt in tries:
        try:
            source = dated(template or tokenizer.get_chat_template(), config.date)
            if tokenizer is None:
                from transformers.utils import chat_template_utils

                render: Any = chat_template_utils.render_jinja_template
                return str(render([attempt], chat_template=source, **options)[0][0])
            apply = tokenizer.apply_chat_template
            return str(apply(attempt, chat_template=source, tokenize=False, **options))
        except (TemplateError, TypeError, ValueError) as error:
            refusals.append(error)
    raise ConfigError(f"The chat template refused these turns: {refusals[0]}")


def families_of(
    config: ModelConfig, tokenizer: Any, template: str | None = None
) -> list[Delimiters]:
    """The reasoning tags that a config names, then those of the template and the vocabulary."""
    own = [config.thinking.delimiters] if config.thinking.delimiters != THINK else []
    source = f"{config.system} {template or getattr(tokenizer, 'chat_template', '')}"
    added = {str(token) for token in getattr(tokenizer, "added_tokens_decoder", {}).values()}
    named = [tags for tags in TRAINED if tags.open in source or tags.close in source]
    held = [tags for tags in TRAINED if added.issuperset(tags.tokens[:2])]
    return list(dict.fromkeys(own + named + held))
