"""`--model cotaudit`: a model by config, local or served, whose reasoning is kept."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.utils import simple_parse_args_string
from tqdm import tqdm

from ...core.config import ModelConfig
from ...core.errors import ConfigError
from ...core.generation import Completion, Messages, Request, Sampling, derive_seed
from ...core.reasoning import split_response
from ..models.backend import local_engine, open_generator, provenance, warn_if_untemplated
from ..models.catalog import config_sampling, load_config
from .errors import plain_errors
from .messages import Reply, TaskRequest, apply_gen_kwargs, refuse_foreign

# What lm-eval's own models do when a task says nothing.
_FOREIGN_DEFAULTS = Sampling(temperature=0.0, top_p=1.0, max_tokens=256)


class _ChatPrompt(str):
    """Chat turns as JSON, for a server that applies its own template."""


class CotauditLM(LM):  # type: ignore[misc]
    def __init__(
        self,
        config: str | None = None,
        batch_size: int | str | None = None,
        seed: int | None = None,
        **overrides: Any,
    ) -> None:
        """`overrides` replace top-level keys of the config, such as `dtype` or `device`."""
        super().__init__()
        with plain_errors():
            if config is None:
                raise ConfigError("Name the model: --model_args config=MODEL.")
            self.model_config: ModelConfig = load_config(config, **overrides)
            self._batch_size = int(batch_size) if batch_size and str(batch_size).isdigit() else None
            self.generator = open_generator(self.model_config, self._batch_size)
        self._seed = seed

    @classmethod
    def create_from_arg_string(
        cls, arg_string: str, additional_config: dict[str, Any] | None = None
    ) -> Self:
        return cls.create_from_arg_obj(simple_parse_args_string(arg_string), additional_config)

    @classmethod
    def create_from_arg_obj(
        cls, arg_dict: dict[str, Any], additional_config: dict[str, Any] | None = None
    ) -> Self:
        # lm-eval passes these two whether or not the user did, so its defaults mean "unset".
        defaults = {"batch_size": "1", "device": "cuda:0"}
        flags = additional_config or {}
        given = {k: flags[k] for k, v in defaults.items() if str(flags.get(k) or v) != v}
        arguments = {k: v for k, v in arg_dict.items() if k != "model"}
        model = cls(**(given | arguments))
        # lm-eval names the output folder after this key, and at random without it.
        arg_dict.setdefault("model", model.model_config.id)
        return model

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        with plain_errors():
            asked = self._requests(requests)
            with tqdm(total=len(asked), desc="Generating", disable=disable_tqdm) as bar:
                completions = self.generator.generate(asked, lambda *_: bar.update())
        return [self._reply(*parts) for parts in zip(requests, asked, completions, strict=True)]

    def _requests(self, requests: Sequence[Instance]) -> list[Request]:
        if any(isinstance(request, TaskRequest) for request in requests):
            warn_if_untemplated(self.model_config, self.generator)
        seen: Counter[str] = Counter()
        asked = []
        for instance in requests:
            request = self._request(instance)
            key = str(request.prompt)
            seed = instance.args[1].get("seed", self._run_seed)
            asked.append(replace(request, seed=derive_seed(seed, key, seen[key])))
            seen[key] += 1
        return asked

    @cached_property
    def _run_seed(self) -> int:
        if self._seed is not None:
            return self._seed
        import torch

        return torch.initial_seed()  # lm-eval sets it from --seed

    def _request(self, instance: Instance) -> Request:
        context, gen_kwargs = instance.args[:2]
        refuse_foreign(gen_kwargs)
        if isinstance(instance, TaskRequest) and instance.defaults:
            sampling = config_sampling(self.model_config, instance.defaults)
            return Request(instance.turns, apply_gen_kwargs(sampling, instance.overrides or {}))
        limit = self.model_config.sampling.max_tokens or _FOREIGN_DEFAULTS.max_tokens
        sampling = replace(_FOREIGN_DEFAULTS, max_tokens=limit)
        if gen_kwargs.get("do_sample"):
            sampling = config_sampling(self.model_config, replace(sampling, temperature=1.0))
        prompt = json.loads(context) if isinstance(context, _ChatPrompt) else context
        return Request(prompt, apply_gen_kwargs(sampling, gen_kwargs))

    def _reply(self, instance: Instance, request: Request, completion: Completion) -> str:
        delimiters = self.model_config.thinking.delimiters
        if not isinstance(instance, TaskRequest):
            # Other tasks' answer filters know nothing of reasoning, and would match inside it.
            split = split_response(completion.text, delimiters, opened=completion.opened)
            return split.answer if split.reasoning or split.cut else completion.text
        reply = Reply(delimiters.join(completion.reasoning, completion.text))
        reply.completion = completion
        reply.delimiters = delimiters
        reply.provenance = provenance(self.model_config, request.sampling)
        return reply

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        return list(self._scorer.loglikelihood(requests))

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        return list(self._scorer.loglikelihood_rolling(requests))

    @cached_property
    def _scorer(self) -> Any:
        from lm_eval.models.huggingface import HFLM

        with plain_errors():
            engine = local_engine(self.generator, "A log-likelihood task")
            return HFLM(engine.model, tokenizer=engine.tokenizer, batch_size=self._batch_size or 1)

    def apply_chat_template(
        self, chat_history: Messages, add_generation_prompt: bool = True
    ) -> str:
        if self.model_config.endpoint:
            return _ChatPrompt(json.dumps(list(chat_history), ensure_ascii=False))
        with plain_errors():
            engine = local_engine(self.generator, "A chat template")
            return engine.render(chat_history, add_generation_prompt)

    @property
    def tokenizer_name(self) -> str:
        return self.model_config.id.replace("/", "__")

    def get_model_info(self) -> dict[str, Any]:
        return {"model_config": self.model_config.model_dump(mode="json")}
