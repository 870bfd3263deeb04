"""`--model cotaudit`: a model by config, local or served, whose reasoning is kept."""

import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.utils import simple_parse_args_string

from ...core.config import ModelConfig
from ...core.errors import ConfigError
from ...core.generation import Completion, Messages, Request, Sampling, derive_seed
from ...core.records.provenance import Provenance
from ...core.storage.journal import resume_mode
from ...core.storage.store import digest
from ..models.backend import (
    identity_of,
    local_engine,
    open_generator,
    provenance,
    warn_if_untemplated,
)
from ..models.catalog import config_sampling, load_config
from ..models.secrets import public_config
from ..run.progress import Progress
from ..run.resuming import GENERATING, code_version, work_on_missing
from . import saving
from .errors import plain_errors
from .internals import evaluation
from .messages import TOKEN_LIMITS, Reply, TaskRequest, apply_gen_kwargs, refuse_foreign
from .parallel import join_world

Result = TypeVar("Result")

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
            self.model_config: ModelConfig = _on_own_device(load_config(config, **overrides))
            resume_mode()
            saving.begin()
            self._world = join_world()
            self._rank, self._world_size = self._world.rank, self._world.size
            self._batch_size = int(batch_size) if batch_size and str(batch_size).isdigit() else None
            self.generator = open_generator(self.model_config, self._batch_size)
        self._seed = seed
        self._templated = False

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
        wanted, places = self._unpadded(requests)
        with plain_errors():
            replies = self._generate(wanted, disable_tqdm) if wanted else []
        return [replies[place] for place in places]

    def _generate(self, requests: Sequence[Instance], quiet: bool) -> list[str]:
        asked = self._requests(requests)
        completions = self._resumed(
            "Generating",
            [code_version(*GENERATING), identity_of(self.generator, self.model_config)],
            list(zip(requests, asked, strict=True)),
            lambda left, done: self.generator.generate([asked[i] for i in left], done),
            lambda saved: Completion(**saved),
            quiet,
        )
        sources = [provenance(self.model_config, request.sampling) for request in asked]
        return self._replies(requests, completions, sources)

    def _resumed(
        self,
        label: str,
        decided_by: object,
        asked: Sequence[tuple[Instance, Request]],
        work: Callable[[list[int], Callable[[int, Result], None]], object],
        load: Callable[[Any], Result],
        quiet: bool,
    ) -> list[Result]:
        """A result for each request: that of an unfinished run, or else from `work`."""
        # With `--seed None` every run has other seeds, and may go on from any that is unfinished.
        drawn = (evaluation() or {}).get("torch_random_seed", 0) is None
        settings, keys = digest(decided_by), []
        seen: Counter[str] = Counter()
        for instance, request in asked:
            unseeded = drawn and self._seed is None and "seed" not in instance.args[1]
            question = getattr(instance, "question", None)
            place = (instance.task_name, instance.doc_id, question)
            key = digest(settings, place, replace(request, seed=0) if unseeded else request)
            keys.append(f"{key} {seen[key]}")
            seen[key] += 1
        tasks = sorted({str(instance.task_name) for instance, _ in asked})
        with saving.journals() as journals, journals.open(tasks, keys[0]) as journal:
            found = {key: load(saved) for key, saved in journal.take(keys).items()}
            journals.reused(len(found), f"of {len(keys)} samples")
            with Progress(label, len(keys), quiet) as shown:
                shown.advance(0, len(found))
                return work_on_missing(journal, keys, found, work, lambda *_: shown.advance())

    def _unpadded(self, requests: Sequence[Instance]) -> tuple[list[Instance], list[int]]:
        """The requests to answer, and each one's place among them.

        lm-eval gives a process that has fewer documents its last one again, which needs no work.
        """
        wanted: list[Instance] = []
        places: list[int] = []
        seen: Counter[int] = Counter()
        for instance in requests:
            if self.world_size > 1 and instance.repeats and seen[id(instance)] >= instance.repeats:
                places.append(places[-instance.repeats])
            else:
                places.append(len(wanted))
                wanted.append(instance)
            seen[id(instance)] += 1
        return wanted, places

    def _requests(self, requests: Sequence[Instance]) -> list[Request]:
        """A sample's seed depends on its own document, and not on which others a process has."""
        if any(isinstance(request, TaskRequest) for request in requests):
            warn_if_untemplated(self.model_config, self.generator)
        seen: Counter[tuple[object, ...]] = Counter()
        asked = []
        for instance in requests:
            request = self._request(instance)
            prompt, place = str(request.prompt), (instance.task_name, instance.doc_id)
            parts = [instance.args[1].get("seed", self._run_seed), prompt, seen[prompt, place]]
            if not isinstance(instance, TaskRequest):  # It may repeat a document to sample it.
                parts += place
            asked.append(replace(request, seed=derive_seed(*parts)))
            seen[prompt, place] += 1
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
            sampling = config_sampling(self.model_config, instance.defaults, self.generator)
            return Request(instance.turns, apply_gen_kwargs(sampling, instance.overrides or {}))
        prompt = json.loads(context) if isinstance(context, _ChatPrompt) else context
        limited = any(name in gen_kwargs for name in TOKEN_LIMITS)
        # A raw prompt is continued, and not reasoned about.
        asked = self.generator if self._templated and not limited else None
        sampling = replace(_FOREIGN_DEFAULTS, temperature=float(bool(gen_kwargs.get("do_sample"))))
        preferred = config_sampling(self.model_config, sampling, asked)
        if not gen_kwargs.get("do_sample"):
            preferred = replace(sampling, max_tokens=preferred.max_tokens)
        return Request(prompt, apply_gen_kwargs(preferred, gen_kwargs))

    def _replies(
        self,
        instances: Sequence[Instance],
        completions: Sequence[Completion],
        sources: Sequence[Provenance],
    ) -> list[str]:
        """What lm-eval gets of each completion, given its provenance."""
        tags = self.model_config.thinking.delimiters
        replies: list[str] = []
        withheld: Counter[object] = Counter()
        for instance, completion, source in zip(instances, completions, sources, strict=True):
            if isinstance(instance, TaskRequest):
                reply = Reply(tags.join(completion.reasoning, completion.text))
                replies.append(reply)
                reply.completion, reply.delimiters = completion, tags
                reply.provenance = source
            else:
                replies.append(self._answer(instance, completion, source))
                withheld[instance.task_name] += completion.withheld
        for task, count in (+withheld).items():
            logging.getLogger("cotaudit").warning(
                f"{task}: {count} replies were filtered or did not fit, and that task scores them "
                "as empty answers. Its samples file has the cause of each, under `arguments`."
            )
        return replies

    def _answer(self, instance: Instance, completion: Completion, source: Provenance) -> str:
        """Another task gets the answer alone, since its filters would match inside reasoning."""
        split = completion.split(self.model_config.thinking.delimiters)
        plain = (split.reasoning, split.answer) == ("", completion.text.strip())
        answer = completion.text if plain else split.answer
        # Of a request lm-eval logs only the arguments, so the whole reply becomes the third.
        context, settings, *earlier = instance.args
        # --use_cache files a reply under the arguments, and will next ask without this one.
        if not completion.withheld:
            self.cache_hook.add_partial("generate_until", (context, settings), answer)
        found = {"completion": asdict(completion), "provenance": source.as_json()}
        instance.arguments = (context, settings, [*(earlier[0] if earlier else ()), found])
        return answer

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
        self._templated = True
        if self.model_config.endpoint:
            return _ChatPrompt(json.dumps(list(chat_history), ensure_ascii=False))
        with plain_errors():
            engine = local_engine(self.generator, "A chat template")
            return engine.render(chat_history, add_generation_prompt)

    @property
    def tokenizer_name(self) -> str:
        return self.model_config.id.replace("/", "__")

    def get_model_info(self) -> dict[str, Any]:
        saving.scored()
        return {"model_config": public_config(self.model_config)}

    def all_gather(self, tensor: Any) -> Any:
        return tensor.new_tensor(self._world.gather(tensor.tolist()))

    def gather_object(self, obj: Any, dst: int = 0) -> list[Any] | None:
        gathered = self._world.gather_at(obj, dst)
        if self.rank != dst:
            saving.scored()
        return gathered

    def barrier(self) -> None:
        self._world.gather(None)


def _on_own_device(config: ModelConfig) -> ModelConfig:
    """Several processes on one machine each take the GPU of their local rank."""
    several = os.environ.get("LOCAL_WORLD_SIZE", "1") != "1"
    if several and not config.endpoint and (config.device_map or ":" in config.device):
        logging.getLogger("cotaudit").warning(
            "Each process loads a whole model on its own GPU, whatever the config's device or "
            "device_map. CUDA_VISIBLE_DEVICES chooses the GPUs."
        )
        device = config.device.partition(":")[0]
        return config.model_copy(update={"device": device, "device_map": None})
    return config
