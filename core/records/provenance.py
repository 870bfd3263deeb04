"""Where a reply came from."""

from typing import Any, Self

from pydantic import Field, model_validator

from .stored import Stored, Whole

DECLINING = ("abstain_below", "target_rate")
"""The settings by which a method declines."""
DECLINED = "I don't know."


class Search(Stored):
    """How guided search, or one of its baselines, found a reply. See docs/search.md."""

    version: Whole | None = None
    method: str
    settings: dict[str, Any] | None = None
    probe: dict[str, Any] | None = None
    tokens_spent: Whole | None = None
    forced: dict[str, Any] | None = None
    """The words that were added to bring it to an answer, with why and where."""
    steps: list[list[dict[str, Any]]] = []
    path: list[Whole] | None = None
    samples: list[dict[str, Any]] = []
    chosen: Whole | None = None
    confidence: float | int | None = None
    """In the answer, from 0 to 1."""
    abstain_below: float | int | None = None
    """The threshold in force, as it was given or fitted."""
    withheld: dict[str, Any] | None = None
    """The reply in whose place it declined."""

    def brief(self) -> Self:
        """With only those settings that no short name may leave out."""
        return self.but(settings={k: v for k, v in (self.settings or {}).items() if k in DECLINING})


class Logprobs(Stored):
    """As a server gave them. The tokens may include reasoning, tags and an end of text."""

    tokens: list[str]
    chosen: list[float]
    top: list[list[float]]
    """For each token, those of the likeliest in its place, descending. They may be empty."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.chosen) != len(self.tokens) or len(self.top) not in (0, len(self.tokens)):
            raise ValueError("its lists differ in length")
        return self


class Provenance(Stored):
    model: str | None = None
    revision: str | None = None
    sampling: dict[str, Any] | None = None
    """The settings in force. None for one is the server's own."""
    asked: dict[str, Any] = Field(default_factory=dict)
    """What was asked for, where `sampling` has another value."""
    config_system: str | None = None
    variant: dict[str, Any] | None = None
    """Template arguments, request fields and the like, which make it a system of its own."""
    search: Search | None = None
    tokens: Whole | None = None
    """Of the reply, reasoning included, as the engine or the server counted them."""
    logprobs: Logprobs | None = None
    recorded: bool | None = None
    """It was made earlier, under other conditions, and is shown but compared with nothing."""
    framework: str | None = None
    shots: Whole | None = None
    system: str | None = None
    failure: str | None = None
    """Why there is no reply."""
    task_version: Whole | None = None
    """Of the task that graded it."""
    run_ended: str | None = None
    """The status of an Inspect run that did not finish."""

    @property
    def tokens_spent(self) -> int | None:
        """All that were generated for the reply, with those that a search threw away."""
        return self.search.tokens_spent if self.search else self.tokens

    @property
    def as_asked(self) -> dict[str, Any]:
        """The sampling settings that were asked for."""
        return {**(self.sampling or {}), **self.asked}
