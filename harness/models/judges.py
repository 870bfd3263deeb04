"""From a judge's name to a judge."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...core.config import ModelConfig
from ...core.engine import Generator
from ...core.errors import ConfigError
from ...core.generation import Completion, OnDone, Request, Sampling
from ...core.judge import AnswerCase, Finding, Judge, Stance, StanceCase, Support, SupportCase
from ...core.storage.store import digest
from ...scorers.judges.chat import ChatJudge
from ...scorers.judges.nli import NliJudge
from ..run.resuming import current_batch, working_on
from .backend import identity_of, local_engine, open_generator, text_only
from .batch_judge import BatchJudge
from .catalog import config_sampling, load_config
from .identity import model_identity

NO_JUDGE = "none"

# One of each in a process, so that a group's tasks share the judge's weights.
_judges: dict[str, Judge] = {}


def open_judge(name: str | None = None) -> Judge:
    """The default NLI judge, another one (`nli:ID`), any MODEL as a chat judge, or `batch:FILE`.

    A judge that the user names is looked for at once, so that a typo costs no generation.
    """
    if name is None or name == "nli":
        return _judges.setdefault("nli", NliJudge())
    if name.lower() == NO_JUDGE:
        raise ConfigError(
            "Only audit and edit can do without a judge. Leave it out for the default."
        )
    if name.startswith("batch:"):
        return BatchJudge(Path(name.removeprefix("batch:")).expanduser())
    if name.startswith("nli:"):
        if name not in _judges:
            judge = NliJudge(name.removeprefix("nli:"))
            judge.model.check()
            _judges[name] = judge
        return _judges[name]
    config = text_only(load_config(name))
    generator = open_generator(config)
    if not config.endpoint:
        _ = local_engine(generator, "A tokenizer").tokenizer
    identity = digest(config.model_dump_json(), identity_of(generator, config))
    return _judges.setdefault(identity, chat_judge(config, generator))


def open_chat(name: str) -> ChatJudge:
    """An annotator: any MODEL, or `batch:FILE`."""
    if name.lower() in (NO_JUDGE, "nli") or name.startswith("nli:"):
        raise ConfigError(f"An annotator is a chat MODEL or batch:RESULTS, not '{name}'.")
    if name.startswith("batch:"):
        return BatchJudge(Path(name.removeprefix("batch:")).expanduser())
    config = text_only(load_config(name))
    generator = open_generator(config)
    return chat_judge(config, generator if config.endpoint else _Fitting(generator))


class _Fitting:
    """Local weights that, like a server, give no reply to a prompt too long for them."""

    def __init__(self, generator: Generator) -> None:
        self._engine = engine = local_engine(generator, "A tokenizer")
        self.identity, self.reasons = identity_of(engine, engine.config), engine.reasons

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        engine, tell = self._engine, on_done or (lambda *_: None)
        texts = (
            r.prompt if isinstance(r.prompt, str) else engine.render(r.prompt) for r in requests
        )
        sizes = (len(engine.tokenizer.encode(text)) + 2 for text in texts)
        fit = [at for at, size in enumerate(sizes) if size <= (engine.shape.window or size)]
        done = [Completion("", failure="the request does not fit its context window")] * len(
            requests
        )
        for at in set(range(len(requests))).difference(fit):
            tell(at, done[at])
        replies = engine.generate([requests[at] for at in fit], lambda at, own: tell(fit[at], own))
        for at, reply in zip(fit, replies, strict=True):
            done[at] = reply
        return done


def optional_judge(name: str | None) -> Judge | None:
    return None if (name or "").lower() == NO_JUDGE else open_judge(name)


def chat_judge(config: ModelConfig, generator: Generator) -> ChatJudge:
    # Under Inspect each sample has a judge of its own, over a generator that is not ours.
    identity = getattr(generator, "identity", None) or _looked_up(config.model_dump_json())
    return _StageJudge(
        generator,
        config.id,
        identity=digest(identity),
        delimiters=config.thinking.delimiters,
        max_tokens=config_sampling(config, Sampling(max_tokens=4096), generator).max_tokens,
    )


@cache
def _looked_up(config: str) -> dict[str, Any]:
    return model_identity(ModelConfig.model_validate_json(config))


class _StageJudge(ChatJudge):
    """It caches what it could read. A stage saves nothing that rests on what it could not."""

    def stances(self, cases: Sequence[StanceCase]) -> list[tuple[Stance, ...] | None]:
        return unsaved(partial(super().stances, cases))

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        return unsaved(partial(super().support, cases))

    def verdicts(self, cases: Sequence[AnswerCase]) -> list[Finding | None]:
        return unsaved(partial(super().verdicts, cases))


def unsaved(ask: Callable[[], list[Any]]) -> list[Any]:
    """If any finding is None, the batch in hand is not saved as done."""
    batch = current_batch.get()
    with working_on(None):
        findings = ask()
    if batch and None in findings:
        batch.spoilt = True
    return findings
