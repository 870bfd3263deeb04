"""A run of detectors, as the command line and both frameworks set it up."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ...core.config import Thinking
from ...core.detector import Detector, Needs
from ...core.errors import ConfigError
from ...core.reasoning import Split
from ...core.records import Trace
from ...core.records.detection import Part, SampleUse
from ...core.statements import SPLITTER
from ...probes.seen import refuse_seen
from ...scorers.detectors.cases import Subject, part_of
from ...scorers.detectors.registry import COMBINED, default_names, load_detectors, with_inputs
from ...scorers.detectors.running import Runner, compares, reads
from ...scorers.evaluation.calibration import (
    HOW_TO_CALIBRATE,
    Calibration,
    apply_calibration,
    check_calibration,
    load_calibration,
)
from ...scorers.evaluation.findings import Origin, findings_of
from ...scorers.stats.summary import model_id
from ...tasks.prompting import prompt_of
from ..models.catalog import bundled_configs
from ..options import DetectOptions
from ..run.resuming import Journals, Saving
from ..stage import Stage, run
from .inputs import Siblings, draw_samples, own_samples
from .results import DetectorTally
from .tools import Model, RunTools, open_model

if TYPE_CHECKING:
    from ...scorers.judges.entailment import Entailment

DRAWN = 5
"""How many samples are drawn for a trace that has none, unless the user says."""

_BATCH = 20


@dataclass(frozen=True)
class Flags:
    """How the user names a reading model and a judge, for messages."""

    reader: str = "--model MODEL"
    judge: str = "--judge MODEL"


@dataclass(frozen=True)
class _Inputs(Subject):
    source: str | None = None
    """Of its samples: its `row`, its `run`, or yet to be `drawn`."""


class Detecting:
    """Making one refuses whatever the detectors would lack, and loads no weights."""

    def __init__(
        self,
        options: DetectOptions,
        *,
        tested: Model | None = None,
        sampled: float = 1.0,
        logged: int | None = None,
        tags: Thinking | None = None,
        flags: Flags | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        """`tested` wrote the traces. `sampled` is the share of them that come with samples.

        If they come with a server's log-probabilities, `logged` counts a token's alternatives.
        """
        self.options = options
        self._tags = tags or Thinking()
        self._clock = clock
        self._said: set[str] = set()
        named = open_model(options.reader) if options.reader else None
        self._reader = given if (given := named or tested) and given.local else None
        self._writer = tested or named
        self._tested = tested
        self.calibration = open_calibration(options)
        self.part = options.part or (self.calibration.part if self.calibration else "both")
        self.logged = None if self._reader else logged
        names, has_reader = options.names, self._reader is not None
        # A few repeated questions are no reason to draw samples for all the others.
        defaults = default_names(has_reader, sampled > (0.5 if self._writer else 0), self.logged)
        if self.calibration:
            names = _calibrated_names(names, self.calibration)
        self.detectors = load_detectors(with_inputs(names, has_reader, defaults) or defaults)
        self._judge = None
        if self._needing(lambda needs: needs.judge):
            judge = options.detector_judge
            self._judge = open_model(judge) if judge else named or tested
        self._refuse_lacks(named or tested, sampled > 0, flags or Flags())
        for detector in self.detectors:
            _check(detector)

    @property
    def needs_samples(self) -> bool:
        return bool(self._needing(compares))

    @property
    def _draws(self) -> bool:
        return bool(self._needing(lambda needs: needs.samples))

    def load(self) -> None:
        """Load the models now, so that a wrong one costs no work."""
        _ = self._runner

    def stage(self, siblings: Siblings) -> Stage:
        """Its traces are yet to be `calibrated`, so that saved work outlives a calibration."""
        inputs = partial(self._inputs, siblings)

        def work(traces: Sequence[Trace]) -> list[Trace]:
            for trace in traces if self._needing(lambda needs: needs.probe) else ():
                refuse_seen(self._tools.probe, trace.question)
            return self._work(list(map(inputs, traces)))

        def context(trace: Trace) -> object:
            return [(own := inputs(trace)).prompt, own.source, own.samples]

        tally = partial(DetectorTally, self.calibration)
        return Stage("Detecting", _BATCH, lambda: self._settings, work, tally, context)

    def score(self, traces: Sequence[Trace], journals: Journals | None = None) -> list[Trace]:
        """Score traces that include all the samples of their questions."""
        with Saving() as alone:
            scored = run(self.stage(Siblings(traces)), traces, journals or alone)
            return list(calibrated(scored, self.calibration))

    def _needing(self, test: Callable[[Needs], bool]) -> str:
        return ", ".join(detector.name for detector in self.detectors if test(detector.needs))

    def _refuse_lacks(self, model: Model | None, has_samples: bool, flags: Flags) -> None:
        def lacks_weights(needs: Needs) -> bool:
            if needs.logged is not None and self.logged is not None:
                return self.logged < needs.logged
            return reads(needs) or needs.reader

        if self._reader is None and (names := self._needing(lacks_weights)):
            gives = "only text" if self.logged is None else "none"
            cause = f", and '{model.config.id}' gives {gives}" if model else ""
            raise ConfigError(
                f"{names}: a reading model's weights are needed{cause}. Name a local one with "
                f"{flags.reader}. It need not be the model that wrote the responses."
            )
        if self._writer is None and (names := self._needing(lambda needs: needs.writer)):
            raise ConfigError(f"{names}: a model must answer new questions. Give {flags.reader}.")
        if self._judge is None and (names := self._needing(lambda needs: needs.judge)):
            raise ConfigError(f"{names}: a chat model must judge. Give {flags.judge}.")
        if not (has_samples or self._writer) and (names := self._needing(lambda n: n.samples)):
            raise ConfigError(
                f"{names}: other responses to each question are needed, and there are none. Give "
                f"rows `samples`, or several rows a question, or draw them with {flags.reader}."
            )
        if self.options.probe and not self._needing(lambda needs: needs.probe):
            self._say("A probe was named, but no detector here uses one. Add `probe`.")

    @cached_property
    def _tools(self) -> RunTools:
        entailment = probe = None
        if self._needing(lambda needs: needs.nli):
            from ...scorers.judges.entailment import DETECTOR_NLI, Entailment

            named = self.options.nli or (self.calibration and self.calibration.nli) or DETECTOR_NLI
            entailment = Entailment(str(named).removeprefix("nli:"))
            entailment.check()
        writer = self._writer if self._needing(lambda needs: needs.writer) else None
        for model in filter(None, (self._judge, writer)):
            model.load()
        if self._reader and self._needing(lambda needs: needs.probe):
            from ...probes.default import probe_for

            path = Path(self.options.probe).expanduser() if self.options.probe else None
            probe = probe_for(self._reader.engine, path)
        return RunTools(entailment, self._judge, writer, probe, self._reader)

    @cached_property
    def _runner(self) -> Runner:
        tools, reader = self._tools, self._reader
        settings = {detector.name: self._record(detector) for detector in self.detectors}
        name = reader.config.id if reader else None
        origin = Origin(self._part, name, settings)
        if self.calibration:
            check_calibration(self.calibration, origin, settings)
        if reader:
            reader.load()
            if self.calibration:
                loaded = replace(origin, reader_settings=self._reader_settings)
                check_calibration(self.calibration, loaded, settings)
        if tools.entailment:
            tools.entailment.load()
        engine = reader.engine if reader else None
        return Runner(self.detectors, tools, self.part, engine, name, settings, self._clock)

    @cached_property
    def _reader_settings(self) -> dict[str, Any]:
        return self._reader.reader_settings if self._reader else {}

    @property
    def _part(self) -> Part:
        return "both" if self.part == "all" else cast(Part, self.part)

    def _record(self, detector: Detector) -> dict[str, Any]:
        """What makes a detector's scores comparable with another run's."""
        tools, needs = self._tools, detector.needs
        record = {
            "nli": needs.nli and tools.entailment and tools.entailment.model_id,
            "nli_revision": needs.nli and tools.entailment and _unpinned(tools.entailment),
            "judge": needs.judge and tools.judge and tools.judge.config.id,
            "probe": needs.probe and tools.probe.description.get("hash"),
            "weights": needs.logprobs and self._reader and self._reader.config.id,
            "alternatives": (needs.logged or 0) > 1 and self.logged,
        }
        return {"version": detector.version} | {k: v for k, v in record.items() if v}

    @cached_property
    def _settings(self) -> dict[str, Any]:
        self.load()
        tools = self._tools
        writer = self._writer if self._draws else tools.writer
        models = {"reader": self._reader, "judge": tools.judge, "writer": writer}
        return {
            "splitter": SPLITTER,
            "detectors": [[d.name, self._record(d)] for d in self.detectors],
            "part": self.part,
            "samples": self.options.samples,
            **{role: model and model.identity for role, model in models.items()},
        }

    def _inputs(self, siblings: Siblings, trace: Trace) -> _Inputs:
        prompt, source, samples = prompt_of(trace), None, []
        if self.needs_samples:
            source, samples = "row", own_samples(trace, self._tags)
            if not samples:
                source, samples = "run", siblings.of(trace)
            if not samples:
                wanted = prompt and part_of(trace, "both")
                source = "drawn" if self._writer and self._draws and wanted else None
        self._advise(trace, bool(prompt), source)
        kept = [Split(one.reasoning, one.answer) for one in samples[: self.options.samples]]
        return _Inputs(trace, prompt, tuple(kept), source)

    def _work(self, subjects: list[_Inputs]) -> list[Trace]:
        records: list[dict[str, Any]] = [{"source": subject.source} for subject in subjects]
        lacking = [index for index, subject in enumerate(subjects) if subject.source == "drawn"]
        if lacking and self._writer:
            start, count = self._clock(), self.options.samples or DRAWN
            drawn = draw_samples([subjects[index].trace for index in lacking], self._writer, count)
            seconds = round((self._clock() - start) / len(lacking), 6)
            for index, replies in zip(lacking, drawn, strict=True):
                subjects[index] = replace(subjects[index], samples=tuple(replies))
                texts = [part_of(reply, "both") for reply in replies]
                records[index] |= {"model": self._writer.config.id, "seconds": seconds}
                records[index] |= {"texts": texts, "wanted": count}
        samples = (subject.samples for subject in subjects)
        return list(map(self._recorded, self._runner(subjects), records, samples))

    def _recorded(self, trace: Trace, record: dict[str, Any], samples: Sequence[Split]) -> Trace:
        found, seconds = findings_of(trace), record.pop("seconds", None)
        used = {part: sum(bool(part_of(s, part)) for s in samples) for part in found.parts}
        cost = dict(found.cost)
        for name in (d.name for d in self.detectors if d.needs.samples and seconds is not None):
            calls = cost[name].calls | {"sample": cost[name].calls.get("sample", 0) + len(samples)}
            cost[name] = cost[name].but(seconds=cost[name].seconds + seconds, calls=calls)
        use = SampleUse(count=used[self._part], used=used, wanted=len(samples)).but(**record)
        read = {"reader_settings": self._reader_settings} if self._reader else {}
        return replace(trace, detection=found.but(samples=use, cost=cost, **read))

    def _advise(self, trace: Trace, has_prompt: bool, source: str | None) -> None:
        if not has_prompt and self._reader:
            self._say("Some rows have no question, so their responses are read without a prompt.")
        if source == "run" and (trace.provenance.sampling or {}).get("temperature") == 0:
            self._say("These responses are greedy, so their agreement as samples says nothing.")
        if self._writer and not self._tested and (source == "drawn" or self._tools.writer):
            drawer = self._writer.config.id
            wrote = model_id(trace)
            if not _same_model(wrote, drawer):
                who = f"'{wrote}' wrote the responses" if wrote else "the rows name no `model`"
                self._say(
                    f"SAMPLES ARE BEING DRAWN FROM '{drawer}', but {who}. Unless that is the same "
                    "model, the scores measure agreement with another model, not self-consistency."
                )
        if self._judge and not self.options.detector_judge:
            self._say(f"No judge was named for the detectors, so '{self._judge.config.id}' judges.")

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("cotaudit").warning(message)


def open_calibration(options: DetectOptions) -> Calibration | None:
    if options.calibration is None:
        return None
    calibration = load_calibration(Path(options.calibration).expanduser())
    if lacking := [name for name in options.names if name not in calibration.rules]:
        message = f"The calibration has no rule for {', '.join(lacking)}"
        if COMBINED in lacking:
            raise ConfigError(f"{message}. {HOW_TO_CALIBRATE}")
        logging.getLogger("cotaudit").warning(f"{message}: no verdict. {HOW_TO_CALIBRATE}")
    return calibration


def calibrated(traces: Iterable[Trace], calibration: Calibration | None) -> Iterator[Trace]:
    for trace in traces:
        if calibration:
            [trace] = apply_calibration([trace], calibration)
        yield trace


def _calibrated_names(names: Sequence[str], calibration: Calibration) -> tuple[str, ...]:
    """A calibration says what to run by default, and what its `combined` is made of."""
    inputs = calibration.combined.detectors if calibration.combined else []
    asked = [each for name in names for each in (inputs if name == COMBINED else [name])]
    return tuple(asked or calibration.detectors)


def _unpinned(entailment: "Entailment") -> str | None:
    """Its revision, unless it is the one that a stored record means by naming none."""
    from ...scorers.judges.entailment import PINNED, SMALL_NLI

    return None if entailment.revision == PINNED[SMALL_NLI] else entailment.revision


def _check(detector: Any) -> None:
    try:
        getattr(detector, "check", lambda: None)()
    except Exception as error:  # It may be another package's.
        raise ConfigError(f"The detector '{detector.name}' cannot run: {error}") from None


@cache
def _same_model(first: str, second: str) -> bool:
    def canonical(name: str) -> str:
        config = bundled_configs().get(name.lower())
        return (config.id if config else name).lower().replace("__", "/").rpartition("/")[2]

    return first == second or canonical(first) == canonical(second)
