"""What the parts of a trace that are read from files have in common."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Strict

Whole = Annotated[int, Strict(False)]
"""A data frame makes it a float, where another row has none."""
Number = float | int | bool | None
"""A score as it was given. None is no score."""


class Stored(BaseModel):
    """It is written back as it was read: with any field that we do not know, and no default."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="allow", populate_by_name=True, defer_build=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, by_alias=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def without(self, *names: str) -> Self:
        kept = self.model_fields_set.difference(names)
        return self.model_construct(**{name: value for name, value in self if name in kept})


def share_names(records: Sequence[Stored]) -> None:
    """Half of a small record's memory is the set of its fields' names, which its like can share."""
    for before, record in pairwise(records):
        if (names := before.__pydantic_fields_set__) == record.__pydantic_fields_set__:
            object.__setattr__(record, "__pydantic_fields_set__", names)
