"""The models that a run lends to its detectors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...core.config import ModelConfig, Thinking
from ...core.engine import Generator
from ...core.errors import ConfigError, ModelError
from ...core.generation import REASONING_TOKENS, Completion, Request, Sampling, derive_seed
from ...core.probe import Probe
from ...core.reading import Script, Signals, Wanted
from ...core.reasoning import Split
from ..models.backend import local_engine, open_generator
from ..models.catalog import load_config
from ..models.secrets import public_config

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ...engine.local import LocalEngine
    from ...scorers.judges.entailment import Entailment


@dataclass(frozen=True)
class Model:
    """A language model in one of a run's roles."""

    config: ModelConfig
    generator: Generator
    local: bool

    @property
    def alternatives(self) -> int | None:
        """For each token, if its replies come with a server's log-probabilities."""
        return getattr(self.generator, "alternatives", None)

    @property
    def engine(self) -> "LocalEngine":
        return local_engine(self.generator, "Reading a trace")

    @property
    def identity(self) -> dict[str, Any]:
        """JSON that changes whenever its replies or its readings would."""
        if own := getattr(self.generator, "identity", None):
            return dict(own)
        # A framework's model has no `model_identity`: its name may stand for no files.
        return public_config(self.config) | (self.reader_settings if self.local else {})

    @property
    def reader_settings(self) -> dict[str, Any]:
        """What its readings depend on besides its id. It loads the weights."""
        from ...probes.identity import dtype_of, identify, prompting

        engine = self.engine
        prompts = json.loads(json.dumps(prompting(engine), default=str))
        if prompts["chat"] is None:
            prompts["chat"] = bool(engine.tokenizer.chat_template)
        revision = identify(engine).revision
        return {"revision": revision, "prompting": prompts, "dtype": dtype_of(engine)}

    def load(self) -> None:
        if self.local:
            _ = self.engine.shape, self.engine.chat

    def replies(self, requests: Sequence[Request]) -> list[Split | None]:
        """Each reply, split. None for a prompt that does not fit the model's window."""
        tags = self.config.thinking.delimiters
        return [done.split(tags) if done else None for done in self._ask(requests)]

    def answers(self, requests: Sequence[Request]) -> list[str | None]:
        """A model that spends a request's few tokens on reasoning is asked again, with room."""
        tags, done = self.config.thinking.delimiters, dict(enumerate(self._ask(requests)))
        room = self.config.sampling.max_tokens or REASONING_TOKENS

        def starved(reply: Completion | None) -> bool:
            split = reply and reply.stop_reason != "stop" and reply.split(tags)
            return bool(split and (split.reasoning or not split.answer))

        again = {
            index: replace(request, sampling=replace(request.sampling, max_tokens=room))
            for index, request in enumerate(requests)
            if starved(done[index]) and request.sampling.max_tokens < room
        }
        done |= zip(again, self._ask(list(again.values())), strict=True)
        return [(reply and reply.split(tags).answer) or None for reply in done.values()]

    def _ask(self, requests: Sequence[Request]) -> list[Completion | None]:
        fitting = [index for index, request in enumerate(requests) if self._fits(request)]
        done = self.generator.generate([requests[index] for index in fitting]) if fitting else []
        found = dict(zip(fitting, done, strict=True))
        return [found.get(index) for index in range(len(requests))]

    def _fits(self, request: Request) -> bool:
        if self.local:
            self.load()
            try:
                self.engine.prompt_lengths([request])
            except ModelError:
                return False
        return True


def open_model(name: str) -> Model:
    config = load_config(name)
    return Model(config, open_generator(config), config.endpoint is None)


def loaded_model(weights: Any, tokenizer: Any, tags: Thinking, chat: bool = True) -> Model | None:
    """A framework's own transformers model, if it is a plain causal one."""
    from copy import deepcopy

    from transformers import PreTrainedModel

    from ...engine.local import LocalEngine

    if not isinstance(weights, PreTrainedModel) or weights.config.is_encoder_decoder:
        return None
    config = ModelConfig(
        id=weights.name_or_path or type(weights).__name__,
        revision=getattr(weights.config, "_commit_hash", None),
        chat=None if chat else False,
        thinking=tags,
    )
    # A fast tokenizer fails when two threads use it, and the framework may still be generating.
    return Model(config, LocalEngine.from_loaded(weights, deepcopy(tokenizer), config), True)


@dataclass(frozen=True)
class RunTools:
    """`core.detector.Tools`. It holds only what the run's detectors said that they need."""

    entailment: "Entailment | None" = None
    judge: Model | None = None
    writer: Model | None = None
    trained_probe: Probe | None = None
    reader: Model | None = None

    def nli(self, pairs: Sequence[tuple[str, str]]) -> "NDArray[np.float64]":
        if self.entailment is None:
            raise _undeclared("nli")
        return self.entailment.log_probs(pairs)

    def ask(self, prompts: Sequence[str], max_tokens: int) -> list[str | None]:
        if self.judge is None:
            raise _undeclared("judge")
        distinct = list(dict.fromkeys(prompts))
        greedy = Sampling(0.0, 1.0, max_tokens=max_tokens)
        found = self.judge.answers([_request(prompt, greedy, 0) for prompt in distinct])
        answers = dict(zip(distinct, found, strict=True))
        return [answers[prompt] for prompt in prompts]

    def sample(self, prompts: Sequence[str], count: int, max_tokens: int) -> list[list[str]]:
        if self.writer is None:
            raise _undeclared("writer")
        sampling = Sampling(1.0, max_tokens=max_tokens)
        slots = [(prompt, index) for prompt in dict.fromkeys(prompts) for index in range(count)]
        found = self.writer.answers([_request(prompt, sampling, index) for prompt, index in slots])
        answers = dict(zip(slots, found, strict=True))
        return [[a for index in range(count) if (a := answers[p, index])] for p in prompts]

    def logprobs(self, prompts: Sequence[str], replies: Sequence[str]) -> list[list[float] | str]:
        if self.reader is None:
            raise _undeclared("reader")
        turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
        scripts = [Script(own, "", reply) for own in turns for reply in replies]
        read = iter(self.reader.engine.read(scripts, Wanted()))
        return [_summed([next(read) for _ in replies]) for _ in prompts]

    @property
    def probe(self) -> Probe:
        if self.trained_probe is None:
            raise _undeclared("probe")
        return self.trained_probe


def _summed(readings: Sequence[Signals | str]) -> list[float] | str:
    sums = [float(read.logprob.sum()) for read in readings if isinstance(read, Signals)]
    return next((read for read in readings if isinstance(read, str)), sums)


def _request(prompt: str, sampling: Sampling, index: int) -> Request:
    return Request([{"role": "user", "content": prompt}], sampling, derive_seed(prompt, index))


def _undeclared(need: str) -> ConfigError:
    return ConfigError(f"A detector that uses this must say so, with Needs({need}=True).")
