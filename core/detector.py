"""What a hallucination detector is given, and what it gives back. Higher is more suspect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from .reading import Signals, Wanted
from .records import Trace
from .records.detection import PARTS as PARTS
from .records.detection import Part as Part
from .statements import Statement

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from .probe import Probe


@dataclass(frozen=True)
class Needs:
    """What a detector cannot work without. A run checks all of it before any work starts."""

    reading: Wanted | None = None
    """Signals from a reading model's weights. All detectors that ask share one pass."""
    probe: bool = False
    samples: bool = False
    """Other responses to the same question."""
    nli: bool = False
    judge: bool = False
    """A chat model that answers `Tools.ask`."""
    writer: bool = False
    """The model under test, which answers `Tools.sample`."""
    logprobs: bool = False
    """Not a condition: if the run has a reading model, it reads the case and its samples."""
    any_samples: bool = False
    """Not a condition: it is shown whatever samples the run has, and none are drawn for it."""
    logged: int | None = None
    """Without a reading model, a server's log-probabilities do, with so many alternatives."""
    reader: bool = False
    """A reading model that answers `Tools.logprobs`."""


@dataclass(frozen=True)
class Sample:
    """The same part of another response to a case's question."""

    text: str
    logprob: float | None = None
    """Its mean token log-probability, where the run has read it."""
    answer: str = ""
    """What follows its reasoning, whichever the part."""


@dataclass(frozen=True, eq=False)
class Case:
    """One part of one trace. Offsets refer to its reasoning and answer, joined by a blank line."""

    trace: Trace
    part: Part
    text: str
    """The part alone. It is never empty."""
    start: int
    """The offset at which `text` starts."""
    statements: tuple[Statement, ...]
    samples: tuple[Sample, ...] = ()
    signals: Signals | None = None
    """Of the whole trace, with activations for each of its statements."""
    first_statement: int = 0
    """How many of the trace's statements come before this part's."""


@dataclass(frozen=True)
class Detection:
    """A detector's finding on a case. Without a score, `error` says why there is none."""

    score: float | None = None
    statements: Sequence[float | None] | None = None
    layers: Mapping[int, float] = field(default_factory=dict)
    """The score in each layer, for a detector whose layer a calibration chooses."""
    error: str = ""
    raised: bool = False
    """The error is an exception of the detector's, and no finding about the case."""


class Tools(Protocol):
    """The models that a run lends to its detectors. It counts their calls."""

    def nli(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
        """[pairs, 3]: log-probabilities of entailment, neutral and contradiction.

        A pair is a premise and a hypothesis, of at most 512 tokens together.
        """
        ...

    def ask(self, prompts: Sequence[str], max_tokens: int) -> list[str | None]:
        """The chat judge's greedy answers, without reasoning. None where it gave none."""
        ...

    def sample(self, prompts: Sequence[str], count: int, max_tokens: int) -> list[list[str]]:
        """Up to `count` sampled answers to each prompt, by the model under test."""
        ...

    def logprobs(self, prompts: Sequence[str], replies: Sequence[str]) -> list[list[float] | str]:
        """For each prompt, each reply's log-probability under the reading model, or why none."""
        ...

    @property
    def probe(self) -> Probe: ...


class Detector(Protocol):
    """A detector may have two more members.

    `check()` raises, before any work, if it cannot run here. `calls` is a `Counter` of its calls
    to models of its own, by kind.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int:
        """Raised whenever the same case would score differently."""
        ...

    @property
    def needs(self) -> Needs: ...

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        """One finding for each case, which does not depend on the others."""
        ...
