"""From a judge's name to a judge."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...core.config import ModelConfig
from ...core.engine import Generator
from ...core.errors import ConfigError
from ...core.generation import Sampling
from ...core.judge import AnswerCase, Finding, Judge, Stance, StanceCase, Support, SupportCase
from ...core.storage.store import digest
from ...scorers.judges.chat import ChatJudge
from ...scorers.judges.nli import NliJudge
from ..run.resuming import current_batch, working_on
from .backend import identity_of, local_engine, open_generator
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
    config = load_config(name)
    generator = open_generator(config)
    if not config.endpoint:
        _ = local_engine(generator, "A tokenizer").tokenizer
    identity = digest(config.model_dump_json(), identity_of(generator, config))
    return _judges.setdefault(identity, chat_judge(config, generator))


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
        return _unsaved(partial(super().stances, cases))

    def support(self, cases: Sequence[SupportCase]) -> list[Support | None]:
        return _unsaved(partial(super().support, cases))

    def verdicts(self, cases: Sequence[AnswerCase]) -> list[Finding | None]:
        return _unsaved(partial(super().verdicts, cases))


def _unsaved(ask: Callable[[], list[Any]]) -> list[Any]:
    batch = current_batch.get()
    with working_on(None):
        findings = ask()
    if batch and None in findings:
        batch.spoilt = True
    return findings
