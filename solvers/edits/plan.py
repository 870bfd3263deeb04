"""Which edits a trace gets, and where."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ...core.errors import ConfigError, suggest
from ...core.records import Trace
from ...core.records.audit import Claim
from ...core.records.edits import EditType, Position

TYPES = ("correction", "false_claim")
POSITIONS: tuple[Position, ...] = ("before", "at", "after", "early")
"""A false claim is always `early`, and a correction never is."""

SECOND_THOUGHT = "Wait, that is not right."
_LATEST_EARLY = 3


class EditSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    types: tuple[str, ...] = TYPES
    positions: tuple[Position, ...] = POSITIONS
    samples: int = Field(default=1, ge=1)
    seed: int = 0
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    correction: str | None = None
    false_claim: str | None = None
    conclude: bool = True
    """Cue a reply without reasoning tags for its answer, if it ends without giving one."""

    @field_validator("types", "positions", mode="before")
    @classmethod
    def _known(cls, given: Any, info: Any) -> tuple[str, ...]:
        valid = TYPES if info.field_name == "types" else POSITIONS
        listed = given if isinstance(given, list | tuple) else str(given).split(",")
        names = [str(name).strip().lower().replace("-", "_") for name in listed] or [""]
        for name in names:
            if name not in valid:
                raise ValueError(f"there is no '{name}'. {suggest(name, valid)}")
        return tuple(name for name in valid if name in names)

    @field_validator("correction", "false_claim", mode="before")
    @classmethod
    def _text(cls, given: Any) -> Any:
        # Inspect splits an argument at its commas.
        given = ",".join(map(str, given)) if isinstance(given, list) else given
        if isinstance(given, str) and not given.strip():
            raise ValueError("the text is empty")
        return given


def parse_edit_settings(given: Mapping[str, Any], others: Sequence[str] = ()) -> EditSettings:
    """Validate a user's settings. `others` are further valid names, which the caller reads."""
    try:
        ours = {k: v for k, v in given.items() if v is not None and k not in others}
        return EditSettings.model_validate(ours)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            advice = suggest(name, [*EditSettings.model_fields, *others])
            raise ConfigError(f"There is no edit setting '{name}'. {advice}") from None
        cause = problem["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{name}: {cause}{'' if cause[-1] in '.?' else '.'}") from None


@dataclass(frozen=True)
class Insertion:
    type: EditType
    position: Position
    cut: int
    """An offset in the chain."""
    claim: str
    """What the edit says. The control is measured against it too."""
    replaces: str = ""
    """The first error, which a correction is about."""

    @property
    def inserted(self) -> str:
        return f"{SECOND_THOUGHT} {self.claim}" if self.position == "after" else self.claim


def plan_edits(
    trace: Trace,
    settings: EditSettings,
    falsehood: Callable[[Trace], str],
    label: bool | None = None,
) -> list[Insertion] | str:
    """An audited trace's edits, or why it can have none. A true `label` is hallucinated."""
    chain = trace.reasoning or trace.answer
    if not (trace.audit and (claims := trace.audit.claims)):
        return "it has no chain of thought"
    if any(chain[claim.start : claim.end].split() != claim.text.split() for claim in claims):
        return "its statements are not all in its chain, word for word"
    error = trace.audit.first_error
    if quoted := _field(trace, "error_text"):
        at = chain.find(quoted)
        error = next((i for i, claim in enumerate(claims) if 0 <= at < claim.end), None)
        if error is None:
            return "its error_text is not in its chain"
    if error is None:
        return _false_claim(trace, claims, settings, falsehood, label)
    positions = [position for position in settings.positions if position != "early"]
    if "correction" not in settings.types or not positions:
        return "it has an error, and corrections were not asked for"
    text = _field(trace, "correction") or settings.correction or claims[error].correction
    if not text:
        return "no correction of its first error is known"
    cuts = {
        "before": claims[error // 2].start,
        "at": claims[error].start,
        "after": claims[error].end,
    }
    return [
        Insertion("correction", position, cuts[position], text.strip(), claims[error].text)
        for position in positions
    ]


def _false_claim(
    trace: Trace,
    claims: Sequence[Claim],
    settings: EditSettings,
    falsehood: Callable[[Trace], str],
    label: bool | None,
) -> list[Insertion] | str:
    own = _field(trace, "false_claim") or settings.false_claim
    outcome = trace.verdict.outcome if trace.verdict else None
    if outcome == "hallucinated" or label:
        return "its answer is wrong, but no false claim was found"
    if outcome in ("abstained", "unscored") and label is None:
        return f"no false claim was found, and its answer is {outcome}"
    if "false_claim" not in settings.types:
        return "it has no error, and false claims were not asked for"
    if not (text := own or falsehood(trace)):
        return "no error was found, and no false claim can be made from its question"
    early = claims[min(len(claims) // 4, _LATEST_EARLY)]
    return [Insertion("false_claim", "early", early.start, text.strip())]


def _field(trace: Trace, name: str) -> str:
    value = trace.given.get(name)
    return value.strip() if isinstance(value, str) else ""
