"""What a run of detectors comes to: its failures, and its evaluation as tables or metrics."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ...core.records import Trace
from ...core.records.detection import SampleUse
from ...core.tables import Table
from ...core.visible import metric_label
from ...scorers.evaluation.calibration import Calibration
from ...scorers.evaluation.detectors import Evaluation, evaluate_traces
from ...scorers.stats.summary import F_SCORE, RATES, Tally, by_model, mean_f_score
from ...tasks.results import summarize_task, tally_tasks
from ..run.metrics import flatten, shown


class Failures:
    """How often each detector gave no score, and why, and how often samples fell short."""

    def __init__(self, traces: Iterable[Trace] = ()) -> None:
        self._tried: Counter[tuple[str, str]] = Counter()
        self._causes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._chosen: set[str] = set()
        self._samples: dict[str, Counter[str]] = defaultdict(Counter)
        for trace in traces:
            self.add(trace)

    def add(self, trace: Trace) -> None:
        if not ((detection := trace.detection) and detection.parts):
            return
        self._chosen.add(detection.part)
        samples = detection.samples or SampleUse()
        for part, found in detection.parts.items():
            self._tried.update((name, part) for name in found.scores)
            for name, cause in found.errors.items():
                self._causes[name, part][cause] += 1
            used, wanted = samples.used.get(part), samples.wanted
            scored = any(score is not None for score in found.scores.values())
            if wanted and used is not None and scored:
                self._samples[part].update(traces=1, short=used < wanted, wanted=wanted, used=used)

    def warnings(self) -> list[str]:
        names: dict[str, list[str]] = defaultdict(list)
        for (name, part), causes in self._causes.items():
            [(cause, count)] = causes.most_common(1)
            which = f"The commonest cause ({count})" if len(causes) > 1 else "The cause"
            share = f"{causes.total()} of {self._tried[name, part]} traces (part: {part})"
            names[f"no score on {share}. {which}: {cause.rstrip('.')}."].append(name)
        shortfalls = [
            f"{n['short']:d} of {n['traces']} traces were compared with fewer samples than were "
            f"given or drawn (part: {part}): {n['wanted'] - n['used']} of {n['wanted']} samples "
            "were empty there, or cut off before it. detection.samples.used has each count."
            for part, n in self._samples.items()
            if n["short"]
        ]
        return [f"{', '.join(failed)}: {text}" for text, failed in names.items()] + shortfalls

    @property
    def fell_short(self) -> bool:
        return any(counts["short"] for counts in self._samples.values())

    def everywhere(self) -> list[str]:
        """The detectors that scored the chosen part of no trace."""
        return [
            name
            for (name, part), causes in self._causes.items()
            if part in self._chosen and causes.total() >= self._tried[name, part]
        ]


class DetectorTally:
    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self.failures = Failures()
        self.traces: list[Trace] = []
        """Without their texts."""

    def add(self, trace: Trace) -> None:
        self.failures.add(trace)
        self.traces.append(slim(trace))

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """By model, once every trace has been added."""
        evaluate = partial(evaluate_traces, calibration=self._calibration)
        return {model: evaluate(own) for model, own in by_model(self.traces).items()}

    def tables(self) -> list[Table]:
        tables = []
        for model, found in self.evaluations.items():
            tables.append(Table(f"{model or 'Responses'}: {found.counts['traces']} traces"))
            tables += found.tables()
            tables += [Table("", note=why)] if (why := found.why_not_evaluated()) else []
        return tables


def slim(trace: Trace) -> Trace:
    """What an evaluation reads of a trace, so that a long run's texts need not be kept."""
    if detection := trace.detection:
        samples = detection.samples and detection.samples.but(texts=[])
        detection = detection.but(statements=[], statement_scores={}, samples=samples)
    return replace(
        trace,
        # Without a question, a calibration knows a row by its response.
        response="" if trace.question.text else trace.response,
        reasoning="",
        answer="",
        provenance=trace.provenance.but(logprobs=None),
        detection=detection,
        audit=None,
        edits=None,
        columns={k: v for k, v in trace.columns.items() if k not in ("samples", "statements")},
    )


def task_metrics(
    tasks: Sequence[str], traces: Sequence[Trace], detail: str, calibration: Calibration | None
) -> tuple[dict[str, float], Evaluation]:
    """A `_detect` task's row in either framework, or with no `tasks` of ours the detectors'."""
    evaluation = evaluate_traces(traces, calibration=calibration)
    flat = (_grades(tasks, traces) if tasks else {}) | evaluation.flat("all")
    areas = [
        f"{'' if result.raw else 'test_'}auroc/{metric_label(name)}{end}"
        for name, result in evaluation.parts.get(evaluation.part, {}).items()
        for end in ("", "_stderr")
    ]
    rates = (F_SCORE, f"{F_SCORE}_stderr", "accuracy", "hallucination_rate", "unscored_rate")
    return shown(flat, [*rates, *areas, "n_labelled", "n_traces"], detail), evaluation


def _grades(tasks: Sequence[str], traces: Sequence[Trace]) -> dict[str, float]:
    """Several tasks' traces are pooled."""
    if len(tasks) == 1:
        return flatten(summarize_task(tasks[0], tally_tasks(traces)), "all")
    tally = Tally(lambda _: {})
    for trace in traces:
        tally.add(replace(trace, question=replace(trace.question, subset=trace.task)))
    # The other rates mean something only within a task.
    shared = (*RATES.values(), "truncation_rate", "n_", "judged_by")
    grades = {k: v for k, v in flatten(tally.summary(), "all").items() if k.startswith(shared)}
    return mean_f_score(list(tally_tasks(traces).values())).flat(F_SCORE) | grades
