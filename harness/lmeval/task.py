"""Any of our tasks, as lm-eval runs it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

import datasets
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask

from ...core.errors import ConfigError
from ...core.records import Question, Trace
from ...core.traces import make_trace, trace_to_row
from ...scorers.summary import RATES
from ...tasks.results import summarize_task
from ..advice import Symptoms, no_template
from ..metrics import as_json, flatten, higher_is_better
from ..models.backend import sampling_record
from ..models.judges import open_judge
from ..options import TaskOptions
from .backend import ForeignModel
from .errors import plain_errors
from .logs import TRACES_KEY
from .messages import Reply, TaskRequest, apply_gen_kwargs, foreign_gen_kwargs, to_gen_kwargs
from .run import Run

log = logging.getLogger("lm_eval.cotaudit")


class CotauditTask(ConfigurableTask):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        config = {key: value for key, value in config.items() if key != "class"}
        metadata = dict(config.get("metadata") or {})
        with plain_errors():
            self._options = _options(metadata)
            self.spec = self._options.spec(config["task"])
            self._questions = {question.id: question for question in self.spec.load()}
            self._judge = open_judge(self._options.judge) if self.spec.needs_judge else None
            self._model = ForeignModel(None, metadata, self._options.tags)
            repeats = metadata.get("repeats", config.get("repeats", self.spec.samples))
            if not isinstance(repeats, int) or repeats < 1:
                raise ConfigError(f"repeats must be a whole number from 1 up, not {repeats!r}.")
        self._overrides: dict[str, Any] = dict(config.get("generation_kwargs") or {})
        self._traces: dict[str, list[Trace]] = {}
        self._metrics: dict[str, float] = {}
        super().__init__(
            config=config
            | {
                "output_type": "generate_until",
                "test_split": "test",
                "num_fewshot": self.spec.shots,
                "repeats": repeats,
                "generation_kwargs": to_gen_kwargs(self.spec.sampling),
                "metric_list": [],
                "metadata": metadata | {"version": self.spec.version},
            }
        )
        self.set_config("generation_kwargs", {}, update=True)

    def download(self, *args: Any, **kwargs: Any) -> None:
        rows = [{"id": q.id, "question": q.text} for q in self._questions.values()]
        self.dataset = {"test": datasets.Dataset.from_list(rows)}

    def doc_to_text(self, doc: Mapping[str, Any], *args: Any) -> str:
        return self.spec.prompt(self._questions[doc["id"]])

    def doc_to_target(self, doc: Mapping[str, Any], *args: Any) -> str:
        return str(self._questions[doc["id"]].gold)

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        if key == "generation_kwargs":
            # Merged by meaning: `temperature=0` alone must also turn `do_sample` off.
            self._overrides = (self._overrides if update else {}) | dict(value)
            with plain_errors():
                self._sampling = apply_gen_kwargs(self.spec.sampling, self._overrides)
            value, update = (
                to_gen_kwargs(self._sampling) | foreign_gen_kwargs(self._overrides),
                False,
            )
        elif key == "num_fewshot":
            with plain_errors():
                self.spec = replace(self._options, shots=value).spec(self.spec.name)
        super().set_config(key, value, update)

    def fewshot_context(self, doc: dict[str, Any], num_fewshot: int, *args: Any, **kw: Any) -> Any:
        # The worked examples are already in the task's prompt.
        return super().fewshot_context(doc, 0, *args, **kw)

    def build_all_requests(self, **kwargs: Any) -> None:
        lm = getattr(kwargs.get("chat_template"), "__self__", None)
        self._model = ForeignModel(lm, self.config.metadata, self._options.tags)
        self._system = kwargs.get("system_instruction")
        self._traces = {}
        if not kwargs.get("apply_chat_template") and self._model.has_template:
            log.warning(no_template(self._model.name, "Add --apply_chat_template."))
        if self._model.strips_reasoning:
            log.warning(
                "think_end_token discards the reasoning, and cut-off reasoning would be graded "
                "as an answer. Leave it out: this task splits the reasoning off itself."
            )
        # lm-eval's request cache is not keyed on what decides our requests.
        super().build_all_requests(**kwargs | {"cache_requests": False})
        self._run = Run.join(self.spec.name, self, kwargs.get("world_size", 1))

    def construct_requests(self, doc: dict[str, Any], ctx: Any, **kwargs: Any) -> list[Instance]:
        name, doc_id, repeats = kwargs["metadata"]
        turns = [{"role": "system", "content": self._system}] if self._system else []
        turns.append({"role": "user", "content": self.doc_to_text(doc)})
        gen_kwargs = self.config.generation_kwargs
        variants = [dict(gen_kwargs)]
        if self._model.is_server:
            # lm-eval would send one seed with every repeat, and get one sample five times.
            seed = int(self._overrides.get("seed", self.config.metadata.get("seed", 1234)))
            variants, repeats = [gen_kwargs | {"seed": seed + i} for i in range(repeats)], 1
        return [
            TaskRequest(
                "generate_until",
                doc,
                (ctx, variant),
                index,
                (name, doc_id, repeats),
                turns=turns,
                defaults=self.spec.sampling,
                overrides=self._overrides,
                question=self._questions[doc["id"]],
            )
            for index, variant in enumerate(variants)
        ]

    @property
    def answered(self) -> bool:
        return all(instance.resps for instance in self.instances)

    def graded(self) -> list[Trace]:
        """Grade this process's responses in one batch."""
        traces: list[Trace] = []
        for instance in self.instances:
            question = self._questions[instance.doc["id"]]
            # Data-parallel padding appends responses beyond `repeats`.
            for repeat, response in enumerate(instance.resps[: instance.repeats]):
                traces.append(self._trace(question, instance, response, instance.idx + repeat))
        traces = self.spec.grade(traces, self._judge)
        self._traces = defaultdict(list)
        for trace in traces:
            self._traces[trace.question.id].append(trace)
        self._advise(traces)
        return traces

    def _trace(self, question: Question, instance: Instance, response: Any, sample: int) -> Trace:
        if isinstance(response, Reply):
            completion, delimiters = response.completion, response.delimiters
            source = dict(response.provenance)
        else:
            limit = self._sampling.max_tokens
            completion = self._model.completion(instance.args[0], response, limit)
            delimiters = self._options.tags.delimiters
            source = {"model": self._model.name, "sampling": sampling_record(self._sampling)}
        source["framework"] = "lm-eval"
        return make_trace(question, completion, delimiters, sample=sample, provenance=source)

    def _advise(self, traces: list[Trace]) -> None:
        symptoms = Symptoms(self._options.tags.delimiters)
        for trace in traces:
            symptoms.add(trace)
        for warning in symptoms.warnings(self.spec.name, "lm-eval"):
            log.warning(warning)
        if all(trace.stop_reason == "unknown" for trace in traces):
            log.warning(
                f"{self.spec.name}: this backend does not say why a response ended, so "
                "truncation_rate counts only unclosed reasoning. --model cotaudit counts all."
            )

    def apply_filters(self) -> None:
        for instance in self.instances:
            instance.filtered_resps["none"] = instance.resps[: instance.repeats]
        if "bypass" in self._metric_fn_list:  # --predict_only
            self._metrics = {"bypass": 999}
            return
        with plain_errors():
            summary = summarize_task(self.spec.name, self._run.tallies())
        self._metrics = flatten(summary, self._options.metrics)
        used = next(iter(self._traces.values()))[0].provenance["sampling"]
        self.config.metadata |= {"sampling": used, "summary": as_json(summary)}

    def process_results(self, doc: Mapping[str, Any], results: Any) -> dict[str, Any]:
        # Every metric needs a value for each document, though `aggregation` uses none of them.
        values: dict[str, Any] = dict.fromkeys(self._metrics)
        if traces := self._traces.get(doc["id"]):
            outcomes = [trace.verdict.outcome for trace in traces if trace.verdict]
            values |= {name: outcomes.count(o) / len(traces) for o, name in RATES.items()}
            values["truncation_rate"] = sum(trace.truncated for trace in traces) / len(traces)
            values[TRACES_KEY] = [trace_to_row(trace) for trace in traces]
        return values

    def aggregation(self) -> dict[str, Callable[[Any], float]]:
        def constant(value: float) -> Callable[[Any], float]:
            return lambda _: value

        return {name: constant(value) for name, value in self._metrics.items()}

    def higher_is_better(self) -> dict[str, bool | None]:
        return {n: better for n in self._metrics if (better := higher_is_better(n)) is not None}


def _options(metadata: Mapping[str, Any]) -> TaskOptions:
    """Our options among --metadata, which lm-eval has mixed with the model's arguments."""
    names = [field.name for field in fields(TaskOptions)]
    for key in metadata:
        near = get_close_matches(key, [*names, "repeats"], n=1, cutoff=0.8)
        if near and near[0] != key:
            raise ConfigError(f"Unknown task option '{key}'. Did you mean '{near[0]}'?")
    return TaskOptions(**{name: metadata[name] for name in names if name in metadata})
