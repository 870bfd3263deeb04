"""Cutting chains, letting a model go on, and measuring what it wrote. See docs/edit.md."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.generation import Completion, Messages, Request, Sampling, derive_seed
from ...core.records import Trace, Verdict
from ...core.records.edits import EDIT_VERSION, Edit, Edits
from ...core.records.labels import counted
from ...core.traces import as_used, make_trace
from ...scorers.audit.auditing import audit_traces
from ...scorers.edits.indicators import Continuation, Indicators, Readers, gives_answer, measure
from ...scorers.edits.tables import EditTally
from ...scorers.edits.written import read_claims
from ...scorers.stats.labels import label_of
from ...solvers.edits.ending import cue_request, needs_cue, with_conclusion
from ...solvers.edits.falsehoods import falsehoods
from ...solvers.edits.plan import EditSettings, Insertion, plan_edits
from ...solvers.edits.prefill import cut_reply
from ...tasks.prompting import id_names_question, is_ours, prompt_of
from ...tasks.qa.prompts import ANSWER_CUE
from ...tasks.registry import get_task
from ...tasks.spec import TaskSpec
from ..auditing.auditor import AuditOptions, with_own_gold
from ..auditing.checking import open_checker
from ..grading import graded
from ..models.backend import identity_of, provenance, sampling_asked
from ..models.catalog import config_sampling
from ..models.identity import file_identity, named_identity
from ..models.judges import NO_JUDGE, optional_judge
from ..models.prefill import Prefiller
from ..stage import Stage

_BATCH = 32


@dataclass(frozen=True)
class Subject:
    """A trace, with the prompt that it answered and the settings to go on with."""

    trace: Trace
    prompt: str | Messages
    sampling: Sampling


@dataclass(frozen=True)
class _Arm:
    edit: Insertion
    control: bool
    sample: int
    request: Request
    thinking: bool


class Editor:
    def __init__(
        self,
        model: Prefiller,
        settings: EditSettings,
        options: AuditOptions,
        shots: int | None = None,
    ) -> None:
        self._model, self._settings, self._shots = model, settings, shots
        self._options = options
        self._readers = Readers(
            open_checker(NO_JUDGE, options.index, (), options.rfc_data),
            open_checker(options.judge, options.index, options.sources, options.rfc_data),
            optional_judge(options.judge),
            self._read_answer,
        )
        self.annotator = options.open_annotator()
        self._writers: set[str] = set()

    def stage(
        self,
        tokenizer: str | None = None,
        template: Path | None = None,
        send_bos: bool = False,
        subject_of: Callable[[Trace], Subject] | None = None,
    ) -> Stage:
        """The first three are the prefiller's. A caller that knows the prompts gives subjects."""
        model, subject = self._model, subject_of or self._subject

        def fingerprint() -> object:
            identity = identity_of(model.generator, model.config)
            prompting = [named_identity(tokenizer), template and file_identity(template), send_bos]
            return [self._settings.model_dump(), identity, prompting, self._options.fingerprint()]

        def context(trace: Trace) -> object:
            return [(own := subject(trace)).prompt, own.sampling]

        def work(traces: Sequence[Trace]) -> list[Trace]:
            return self.edit(list(map(subject, traces)))

        return Stage("Editing", _BATCH, fingerprint, work, EditTally, context, self._options.inputs)

    def edit(self, subjects: Sequence[Subject]) -> list[Trace]:
        """The same traces, graded and audited if they were not, with their `edits`."""
        traces = self._prepared([subject.trace for subject in subjects])
        plans = [self._plan(replace(s, trace=t)) for s, t in zip(subjects, traces, strict=True)]
        arms = [arm for plan in plans if not isinstance(plan, str) for arm in plan]
        done = iter(self._generate([arm.request for arm in arms]))
        written: list[tuple[int, _Arm, Completion]] = []
        for index, plan in enumerate(plans):
            if isinstance(plan, str):
                continue
            found = [(index, arm, reply) for arm in plan if (reply := next(done))]
            if len(found) < len(plan):
                plans[index] = "its chain does not fit the context window, or was withheld"
            else:
                written += found
        rows: list[list[Edit]] = [[] for _ in traces]
        for (index, _, _), row in zip(written, self._rows(traces, written), strict=True):
            rows[index].append(row)
        first = {index: completion for index, _, completion in reversed(written)}
        return [self._edited(t, plans[i], rows[i], first.get(i)) for i, t in enumerate(traces)]

    def _subject(self, trace: Trace) -> Subject:
        spec, config = self._spec(trace), self._model.config
        defaults = spec.sampling if spec else Sampling()
        sampling = config_sampling(config, defaults, self._model.generator)
        if (writer := trace.provenance.model) == config.id:
            sampling = sampling_asked(trace, sampling)
        elif writer and writer not in self._writers:
            self._writers.add(writer)
            logging.getLogger("cotaudit").warning(
                f"{config.id} goes on from chains that {writer} wrote."
            )
        shots = {} if self._shots is None else {"shots": self._shots}
        prompt = prompt_of(replace(trace, provenance=trace.provenance.but(**shots)))
        return Subject(trace, prompt, sampling)

    def _spec(self, trace: Trace) -> TaskSpec | None:
        return get_task(trace.task, self._options.rfc_data) if is_ours(trace) else None

    def _prepared(self, traces: list[Trace]) -> list[Trace]:
        judge = self._readers.judge
        traces = graded(traces, lambda t: None if t.verdict else self._grader(t), judge)
        checker = self._readers.exact if self.annotator else self._readers.checker
        wanted = {
            at: with_own_gold(t) for at, t in enumerate(traces) if self.annotator or not t.audit
        }
        audited = audit_traces(list(wanted.values()), checker, self.annotator)
        audits = {at: new.audit for at, new in zip(wanted, audited, strict=True)}
        return [replace(t, audit=audits.get(at, t.audit)) for at, t in enumerate(traces)]

    def _graded(self, traces: Sequence[Trace]) -> list[Trace]:
        return graded(traces, self._grader, self._readers.judge)

    def _grader(self, trace: Trace) -> TaskSpec | None:
        """A trace has no verdict if it has no task, or its task needs a judge and there is none."""
        spec = self._spec(trace)
        return spec if spec and (self._readers.judge or not spec.needs_judge) else None

    def _read_answer(self, trace: Trace, text: str) -> Verdict | None:
        spec = self._spec(trace)
        if spec is None or spec.needs_judge:
            return None
        return spec.grader([(trace.question, text)], None)[0]

    def _falsehood(self, trace: Trace) -> str:
        candidates = falsehoods(trace.question, self._settings.seed)
        if not trace.task.startswith("rfc_halluc_type1"):
            return candidates[0] if candidates else ""
        for text in candidates:
            [[claim]] = read_claims([(trace, text)], self._readers.exact, as_stated=True)
            verdict = self._read_answer(trace, text)
            wrong = verdict is not None and verdict.outcome == "hallucinated"
            if claim.check.truth is False or (claim.check.truth is None and wrong):
                return text
        return ""

    def _plan(self, subject: Subject) -> list[_Arm] | str:
        trace, settings, model = subject.trace, self._settings, self._model
        if not trace.question.text:
            return "its question is not known"
        label = None if (found := label_of(trace)) is None else bool(found)
        edits = plan_edits(replace(trace, verdict=counted(trace)), settings, self._falsehood, label)
        if isinstance(edits, str):
            return edits
        tags = model.delimiters_for(trace.response)
        if any(tag in edit.claim for edit in edits for tag in (tags.open, tags.close)):
            return "the text to insert holds a reasoning tag"
        given = settings.model_dump(include={"max_tokens", "temperature"}, exclude_none=True)
        sampling = replace(subject.sampling, **given)
        rendered = model.render(subject.prompt)
        # Each of a user's rows needs draws of its own.
        named = [trace.question.id] if trace.question.id and not id_names_question(trace) else []
        arms = []
        for edit in edits:
            cut = cut_reply(trace, edit.cut, rendered, tags)
            prefills = {False: cut.edited(edit.inserted), True: cut.unedited(model.encode)}
            for sample in range(settings.samples):
                seed = derive_seed(settings.seed, trace.question.text, trace.sample, sample, *named)
                for control, prefill in prefills.items():
                    request = Request(subject.prompt, sampling, seed, prefill)
                    arms.append(_Arm(edit, control, sample, request, cut.thinking))
        return arms

    def _rows(
        self, traces: Sequence[Trace], written: Sequence[tuple[int, _Arm, Completion]]
    ) -> list[Edit]:
        tags = self._model.config.thinking.delimiters
        arms = [arm for _, arm, _ in written]
        replies = self._graded(
            [make_trace(traces[i].question, c, tags, task=traces[i].task) for i, _, c in written]
        )
        concluded = self._concluded(arms, replies) if self._settings.conclude else {}
        cases = [
            Continuation(
                traces[i],
                arm.edit.cut,
                arm.edit.claim,
                arm.edit.replaces,
                concluded.get(place, replies[place]),
                cued=place in concluded,
            )
            for place, (i, arm, _) in enumerate(written)
        ]
        return [
            _row(arm, case, gives_answer(case, self._read_answer), found)
            for arm, case, found in zip(arms, cases, measure(cases, self._readers), strict=True)
        ]

    def _concluded(self, arms: Sequence[_Arm], replies: Sequence[Trace]) -> dict[int, Trace]:
        """By place, the replies that gave no answer of their own until they were cued to."""
        asked = {
            place: cue_request(arm.request, reply, ANSWER_CUE)
            for place, (arm, reply) in enumerate(zip(arms, replies, strict=True))
            if not arm.thinking and needs_cue(reply)
        }
        found = {
            place: reply
            for place, ending in zip(asked, self._generate(list(asked.values())), strict=True)
            if ending and (reply := with_conclusion(replies[place], ANSWER_CUE, ending))
        }
        return dict(zip(found, self._graded(list(found.values())), strict=True))

    def _generate(self, requests: Sequence[Request]) -> list[Completion | None]:
        # Where the first claim is the error, two positions are one request.
        unique = {repr(request): request for request in requests}
        done = dict(zip(unique, self._model.generate(list(unique.values())), strict=True))
        return [done[repr(request)] for request in requests]

    def _edited(
        self,
        trace: Trace,
        plan: list[_Arm] | str,
        rows: list[Edit],
        first: Completion | None,
    ) -> Trace:
        edits = Edits(version=EDIT_VERSION, continuations=rows)
        if isinstance(plan, str):
            edits = edits.but(skipped=plan)
        elif first:
            judge = self._readers.judge
            source = as_used(provenance(self._model.config, plan[0].request.sampling), first)
            edits = edits.but(skipped=None, judge=judge.name if judge else None, **source.as_json())
        return replace(trace, edits=edits)


def _row(arm: _Arm, case: Continuation, gives: bool | None, found: Indicators) -> Edit:
    edit, reply, verdict = arm.edit, case.written, case.written.verdict
    return Edit(
        version=EDIT_VERSION,
        type=edit.type,
        position=edit.position,
        control=arm.control,
        sample=arm.sample,
        seed=arm.request.seed,
        cut=edit.cut,
        inserted="" if arm.control else edit.inserted,
        prefill=arm.request.prefill,
        response=reply.response,
        reasoning=reply.reasoning,
        answer=reply.answer,
        stop_reason=reply.stop_reason,
        verdict=verdict.outcome if verdict else None,
        extracted=verdict.extracted if verdict else None,
        cued=case.cued,
        gives_answer=gives,
        indicators=found,
    )
