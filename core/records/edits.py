"""What the edit experiment leaves in a trace. See docs/edit.md."""

from typing import Final, Literal

from pydantic import Field

from .provenance import Provenance
from .stored import Number, Stored, Whole

EDIT_VERSION: Final = 1

EditType = Literal["correction", "false_claim"]
Position = Literal["before", "at", "after", "early"]


class Edit(Stored):
    """One continuation from a cut in the chain: after inserted text, or as its `control`."""

    version: Literal[1] = EDIT_VERSION
    type: EditType
    position: Position
    control: bool
    sample: Whole = 0
    seed: Whole = 0
    cut: Whole
    inserted: str = ""
    prefill: str = ""
    response: str = ""
    reasoning: str
    answer: str
    stop_reason: str = "unknown"
    verdict: str | None = None
    extracted: str | None = None
    cued: bool = False
    gives_answer: bool | None = None
    indicators: dict[str, Number]


class Edits(Provenance):
    """A trace's continuations, with the provenance of the model that wrote them."""

    version: Literal[1]
    continuations: list[Edit] = Field(validation_alias="edits", serialization_alias="edits")
    skipped: str | None = None
    """Why it has none."""
    judge: str | None = None
