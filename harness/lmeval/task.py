"""Any of our tasks, as lm-eval runs it."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, fields, replace
from difflib import get_close_matches
from typing import Any, TypeVar

import datasets
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask

from ...core.errors import ConfigError
from ...core.generation import Completion
from ...core.habits import Habits
from ...core.records import Trace
from ...core.records.provenance import Provenance
from ...core.traces import make_trace, trace_to_row
from ...scorers.stats.summary import RATES
from ...tasks.custom.fields import QUESTION_KEY
from ...tasks.registry import CUSTOM, members
from ...tasks.results import summarize_task
from ...tasks.spec import TaskSpec
from ..grading import open_grader
from ..models.backend import sampling_record
from ..models.dialects import added_fields, dialect_of
from ..options import DetectOptions, TaskOptions, in_turns, prompt_record, version_of
from ..run.advice import advice, no_template
from ..run.metrics import as_json, flatten, higher_is_better
from ..sources.earlier import Key, key_of
from ..sources.lmeval_logs import TRACES_KEY
from ..stage import run
from .backend import ForeignModel
from .errors import plain_errors
from .internals import running_model
from .messages import (
    TOKEN_LIMITS,
    Reply,
    ServerText,
    TaskRequest,
    apply_gen_kwargs,
    foreign_gen_kwargs,
    to_gen_kwargs,
)
from .model import CotauditLM
from .run import Run
from .saving import journals
from .steering import fixed_date, steer

log = logging.getLogger("lm_eval.cotaudit")

Options = TypeVar("Options", TaskOptions, DetectOptions)


class CotauditTask(ConfigurableTask):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any], left_out: Collection[Key] = ()) -> None:
        config = {key: value for key, value in config.items() if key != "class"}
        metadata = dict(config.get("metadata") or {})
        with plain_errors():
            self._options = read_options(TaskOptions, metadata, ["repeats"])
            self._specs = {name: self._options.spec(name) for name in members(config["task"])}
            asked = in_turns(list(self._specs.values()))
            if left_out:
                asked = [(spec, q) for spec, q in asked if key_of(spec.name, q) not in left_out]
            self._questions = {question.id: question for _, question in asked}
            self._tasks = {question.id: spec.name for spec, question in asked}
            judge, data = self._options.judge, self._options.rfc_data
            self._grader = open_grader(judge, data, self._options.spec)
            self._model = ForeignModel(None, metadata, self._options.tags, False)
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
                "metadata": metadata | {"version": version_of(list(self._specs.values()))},
            }
        )
        self.set_config("generation_kwargs", {}, update=True)

    @property
    def spec(self) -> TaskSpec:
        """Of pooled tasks the first, whose sampling they share."""
        return next(iter(self._specs.values()))

    def download(self, *args: Any, **kwargs: Any) -> None:
        rows = [{"id": q.id, "question": q.text} for q in self._questions.values()]
        for row in rows if CUSTOM in self._specs else ():
            row[QUESTION_KEY] = json.dumps(asdict(self._questions[row["id"]]))
        self.dataset = {"test": datasets.Dataset.from_list(rows)}

    def doc_to_text(self, doc: Mapping[str, Any], *args: Any) -> str:
        return self._specs[self._tasks[doc["id"]]].prompt(self._questions[doc["id"]])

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
                options = replace(self._options, shots=value)
                self._specs = {name: options.spec(name) for name in self._specs}
        super().set_config(key, value, update)

    def fewshot_context(self, doc: dict[str, Any], num_fewshot: int, *args: Any, **kw: Any) -> Any:
        # The worked examples are already in the task's prompt.
        return super().fewshot_context(doc, 0, *args, **kw)

    def build_all_requests(self, **kwargs: Any) -> None:
        lm = running_model() or getattr(kwargs.get("chat_template"), "__self__", None)
        chat = bool(kwargs.get("apply_chat_template"))
        self._model = ForeignModel(lm, self.config.metadata, self._options.tags, chat)
        self._system = kwargs.get("system_instruction")
        self._traces = {}
        if not chat and self._model.has_template:
            log.warning(no_template(self._model.name, "Add --apply_chat_template."))
        if self._model.strips_reasoning:
            log.warning(
                "think_end_token discards the reasoning, and cut-off reasoning would be graded "
                "as an answer. Leave it out: this task splits the reasoning off itself."
            )
        # lm-eval's request cache is not keyed on what decides our requests.
        with fixed_date(self._model):
            super().build_all_requests(**kwargs | {"cache_requests": False})
        if not isinstance(lm, CotauditLM):
            self._give_room()
            steer(self._model)
        self._start(kwargs)

    def _give_room(self) -> None:
        """Our own models see to this themselves."""
        model, given = self._model, any(name in self._overrides for name in TOKEN_LIMITS)
        asked = apply_gen_kwargs(self.spec.sampling, self._overrides)
        self._sampling = model.sampling(asked, given, [i.args[0] for i in self.instances])
        changes: dict[str, Any] = {"max_gen_toks": self._sampling.max_tokens}
        if model.reasons:
            # The backend would stop inside the reasoning too. `_trace` cuts the answer.
            changes["until"] = []
        added = added_fields(dialect_of(model.listing), self._sampling)
        changes |= {name: value for name, value in added.items() if name not in self._overrides}
        self.config.generation_kwargs |= changes
        for instance in self.instances:
            instance.arguments = (instance.args[0], instance.args[1] | changes)

    def _start(self, arguments: Mapping[str, Any]) -> None:
        """The last step before generation. `arguments` are those of `build_all_requests`."""
        self._run = Run.join(self.spec.name, self, arguments.get("world_size", 1))

    def construct_requests(self, doc: dict[str, Any], ctx: Any, **kwargs: Any) -> list[Instance]:
        _, doc_id, repeats = kwargs["metadata"]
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
                (self._tasks[doc["id"]], doc_id, repeats),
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
        replies = [
            (instance, instance.idx + repeat, response, self._completion(instance, response))
            for instance in self.instances
            # Data-parallel padding appends responses beyond `repeats`.
            for repeat, response in enumerate(instance.resps[: instance.repeats])
        ]
        habits = Habits(self._options.tags.delimiters)
        for *_, reply in replies:
            habits.add(reply)
        traces = [self._trace(*reply, habits) for reply in replies]
        traces.sort(key=lambda trace: list(self._specs).index(trace.task))
        with journals(isinstance(self._model.lm, CotauditLM)) as saving:
            graded = list(run(self._grader, traces, saving))
        self._keep(graded)
        self._advise(graded)
        return graded

    def _keep(self, traces: list[Trace]) -> None:
        self._traces = defaultdict(list)
        for trace in traces:
            self._traces[trace.question.id].append(trace)

    def _completion(self, instance: Instance, response: Any) -> Completion:
        if isinstance(response, Reply):
            return response.completion
        reply = response.completion if isinstance(response, ServerText) else response
        prompt, settings = instance.args[:2]
        return self._model.completion(prompt, settings, reply, self._sampling)

    def _trace(
        self, instance: Instance, sample: int, response: Any, completion: Completion, habits: Habits
    ) -> Trace:
        question, delimiters = self._questions[instance.doc["id"]], habits.delimiters
        if isinstance(response, Reply):
            delimiters, source = response.delimiters, response.provenance
        else:
            source = Provenance(model=self._model.name, sampling=sampling_record(self._sampling))
            variant = self._model.variables | foreign_gen_kwargs(self._overrides)
            source = source.but(variant=variant) if variant else source
            completion = habits.settle(completion).stopped(self._sampling.stop, delimiters)
        source = source.but(framework="lm-eval", **prompt_record(self.spec, self._system))
        task = self._tasks[question.id]
        return make_trace(question, completion, delimiters, source, sample=sample, task=task)

    def _advise(self, traces: list[Trace]) -> None:
        for warning in advice(traces, "lm-eval"):
            log.warning(warning)
        if all(trace.stop_reason == "unknown" for trace in traces):
            log.warning(
                f"{self.config.task}: this backend does not say why a response ended, so "
                "truncation_rate counts only unclosed reasoning. --model cotaudit counts all."
            )

    def apply_filters(self) -> None:
        for instance in self.instances:
            instance.filtered_resps["none"] = instance.resps[: instance.repeats]
        if "bypass" in self._metric_fn_list:  # --predict_only
            self._metrics = {"bypass": 999}
            return
        with plain_errors():
            self._metrics, records = self._measure()
        sources = [trace.provenance for own in self._traces.values() for trace in own]
        answered = next((source for source in sources if not source.failure), sources[0])
        self.config.metadata |= {"sampling": answered.sampling, **records}

    def _measure(self) -> tuple[dict[str, float], dict[str, Any]]:
        """The row in lm-eval's table, and JSON for the results file."""
        summary = summarize_task(self.spec.name, self._run.tallies())
        return flatten(summary, self._options.metrics), {"summary": as_json(summary)}

    def process_results(self, doc: Mapping[str, Any], results: Any) -> dict[str, Any]:
        # Every metric needs a value for each document, though `aggregation` uses none of them.
        values: dict[str, Any] = dict.fromkeys(self._metrics)
        if traces := self._traces.get(doc["id"]):
            outcomes = [trace.verdict.outcome for trace in traces if trace.verdict]
            counts = {name: outcomes.count(outcome) for outcome, name in RATES.items()}
            counts["truncation_rate"] = sum(trace.truncated for trace in traces)
            values |= {name: n / len(traces) for name, n in counts.items() if name in values}
            values[TRACES_KEY] = [trace_to_row(trace) for trace in traces]
        return values

    def aggregation(self) -> dict[str, Callable[[Any], float]]:
        def constant(value: float) -> Callable[[Any], float]:
            return lambda _: value

        return {name: constant(value) for name, value in self._metrics.items()}

    def higher_is_better(self) -> dict[str, bool | None]:
        return {n: better for n in self._metrics if (better := higher_is_better(n)) is not None}


def read_options(
    kind: type[Options], metadata: Mapping[str, Any], others: Sequence[str]
) -> Options:
    """Our options among --metadata, which lm-eval has mixed with the model's arguments."""
    names: list[str] = [field.name for field in fields(kind)]
    for key in metadata:
        near = get_close_matches(key, [*names, *others], n=1, cutoff=0.8)
        if near and near[0] != key:
            raise ConfigError(f"Unknown task option '{key}'. Did you mean '{near[0]}'?")
    return kind(**{name: metadata[name] for name in names if name in metadata})
