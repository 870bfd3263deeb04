"""Keeping lm-eval's own backends from losing the reasoning, for our tasks' requests alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from lm_eval.api.instance import Instance

from ...core.generation import REASONING_TOKENS
from ..models.loaded import with_fixed_date
from ..models.replies import BadReplyError, read_choice
from ..models.transport import patience
from .backend import ForeignModel
from .messages import ServerText, TaskRequest

_UNLIMITED = 1 << 30


def fixed_date(model: ForeignModel) -> AbstractContextManager[None]:
    """While our prompts are rendered, the chat template's today is the same on every day."""
    if getattr(model.lm, "hf_chat_template", None):  # lm-eval's vllm
        return _changed(model.lm, hf_chat_template=with_fixed_date(model.lm.hf_chat_template))
    if not model.has_template:
        return nullcontext()
    return _changed(model.tokenizer, chat_template=with_fixed_date(model.tokenizer.chat_template))


def steer(model: ForeignModel) -> None:
    """Have the model answer our requests apart from other tasks', with the changes they need."""
    lm = model.lm
    if not (changes := _changes(model)):
        return
    generate = partial(type(lm).generate_until, lm)

    def generate_until(requests: Sequence[Instance], **options: Any) -> list[str]:
        ours = [request for request in requests if isinstance(request, TaskRequest)]
        theirs = [request for request in requests if not isinstance(request, TaskRequest)]
        with _changed(lm, **changes):
            own = iter(generate(ours, **options) if ours else ())
        other = iter(generate(theirs, **options) if theirs else ())
        return [next(own if isinstance(request, TaskRequest) else other) for request in requests]

    lm.generate_until = generate_until


def _changes(model: ForeignModel) -> dict[str, Any]:
    lm, codec = model.lm, model.codec
    changes: dict[str, Any] = {}
    if model.is_a("HFLM") and codec and codec.families:
        changes["tok_decode"] = partial(_decode, partial(type(lm).tok_decode, lm), codec.decode)
    if model.is_a("TemplateAPI"):
        unless_given = {"max_length": _UNLIMITED, "timeout": int(patience(REASONING_TOKENS))}
        changes |= {name: value for name, value in unless_given.items() if name not in model.args}
    if model.is_a("LocalCompletionsAPI"):
        changes["parse_generations"] = partial(_parse, lm.parse_generations)
    return changes


def _decode(
    theirs: Callable[..., str],
    ours: Callable[[Any], str],
    tokens: Any,
    skip_special_tokens: bool = True,
) -> str:
    """Theirs drops every special token, and with them the reasoning tags of some models."""
    if skip_special_tokens and isinstance(tokens, list):
        return ours(tokens)
    return theirs(tokens, skip_special_tokens=skip_special_tokens)


def _parse(theirs: Callable[..., list[str]], outputs: Any, **options: Any) -> list[str]:
    """Theirs drops the reasoning, the stop reason and the count of tokens, which is a request's."""
    try:
        return [
            ServerText.of(read_choice(choice, {} if output["choices"][1:] else _usage(output)))
            for output in (outputs if isinstance(outputs, list) else [outputs])
            for choice in sorted(output["choices"], key=lambda choice: choice.get("index", 0))
        ]
    except (BadReplyError, LookupError, TypeError, ValueError):
        return theirs(outputs=outputs, **options)


def _usage(output: Any) -> Any:
    return output.get("usage") or {}


@contextmanager
def _changed(target: Any, **values: Any) -> Iterator[None]:
    before = {name: getattr(target, name) for name in values}
    try:
        for name, value in values.items():
            setattr(target, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(target, name, value)
