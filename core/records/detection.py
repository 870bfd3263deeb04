"""What a run of detectors leaves in a trace. See docs/detectors.md."""

from typing import Annotated, Any, Final, Literal, Self, get_args

from pydantic import Field, model_validator

from .stored import Number, Stored, Whole

DETECTION_VERSION: Final = 1

Part = Literal["reasoning", "answer", "both"]
PARTS: tuple[Part, ...] = get_args(Part)


class ScoredStatement(Stored):
    text: str
    start: Whole
    end: Whole
    part: Part = "both"


class PartScores(Stored):
    """Each by detector."""

    scores: dict[str, Number] = {}
    layers: dict[str, dict[Annotated[str, Field(pattern="^-?[0-9]+$")], Number]] = {}
    errors: dict[str, str] = {}


class Cost(Stored):
    seconds: float = 0.0
    calls: dict[str, float | int] = {}


class SampleUse(Stored):
    """The other responses that a trace was compared with."""

    count: Whole = 0
    """How many had text in the chosen part."""
    used: dict[Part, Whole] = {}
    wanted: Whole = 0
    source: Literal["row", "run", "drawn"] | None = None
    model: str | None = None
    texts: list[str] = []


class Calibrated(Stored):
    probability: float | None
    flagged: bool | None


class DetectorScores(Stored):
    """A row's own `scores` are one too, with no `parts`, and count as of the whole response."""

    version: Literal[1] = DETECTION_VERSION
    scores: dict[str, Number] = {}
    statement_scores: dict[str, list[Number]] = {}
    part: Part = "both"
    """The part that those two are of."""
    reader: str | None = None
    detectors: dict[str, Any] = {}
    """Each detector's version and models."""
    statements: list[ScoredStatement] = []
    parts: dict[Part, PartScores] = {}
    cost: dict[str, Cost] = {}
    samples: SampleUse | None = None
    reader_settings: dict[str, Any] = {}
    calibrated: dict[str, Calibrated] = {}
    split: Literal["validation", "test"] | None = None
    raised: bool = Field(default=False, exclude=True)
    """A detector raised an exception just now, and another try may do better. It is not stored."""

    @model_validator(mode="after")
    def _scores_each_statement(self) -> Self:
        for name, scores in self.statement_scores.items():
            if scores and self.statements and len(scores) != len(self.statements):
                raise ValueError(
                    f"{name} scores {len(scores)} of {len(self.statements)} statements"
                )
        return self
