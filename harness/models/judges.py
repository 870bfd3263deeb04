"""From a judge's name to a judge."""

from ...core.config import ModelConfig
from ...core.engine import Generator
from ...core.judge import Judge
from ...scorers.judges.chat import ChatJudge
from ...scorers.judges.nli import NliJudge
from .backend import local_engine, open_generator
from .catalog import load_config

# One of each in a process, so that a group's tasks share the judge's weights.
_judges: dict[str, Judge] = {}


def open_judge(name: str | None = None) -> Judge:
    """The default NLI judge, another one (`nli:ID`), or any MODEL as a chat judge.

    A judge that the user names is looked for at once, so that a typo costs no generation.
    """
    if name is None or name == "nli":
        return _judges.setdefault("nli", NliJudge())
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
    return _judges.setdefault(config.model_dump_json(), chat_judge(config, generator))


def chat_judge(config: ModelConfig, generator: Generator) -> ChatJudge:
    transport = {"api_key_env", "concurrency", "timeout", "retries"}
    return ChatJudge(
        generator,
        config.id,
        identity=config.model_dump_json(exclude={"probe": True, "endpoint": transport}),
        delimiters=config.thinking.delimiters,
        max_tokens=config.sampling.max_tokens,
    )
