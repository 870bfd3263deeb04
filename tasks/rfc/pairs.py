"""Matched pairs of "why" questions: one on three false facts, its twin on the true ones."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ...core.errors import DataError
from ...core.generation import derive_seed
from ...core.storage.outputs import open_output
from ...core.storage.rows import read_rows

_EMBEDDED = Path(__file__).parent / "data"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Falsehood = Literal["number", "level", "role", "order", "mechanism", "attribution"]


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    true: Text
    false: Text
    section: Text
    terms: tuple[Text, ...] = ()
    """Words of the true statement that its section must hold."""
    falsehood: Falsehood = "mechanism"


class Pair(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 1
    id: str = Field(pattern=r"^rfc\d+-\w+$")
    rfc: int
    facts: tuple[Fact, Fact, Fact]
    question: Text
    twin: Text
    reference: Text
    reasons: tuple[Text, ...] | None = None
    """Version 2: the reference's reason in a few words. To say any one of these is to give it."""
    replaces: Text | None = None
    """Version 2: the id of a pair that this one retires, and whose place it takes."""

    def question_id(self, kind: str) -> str:
        """`rfc9000-type2-01` for the pair `rfc9000-01`."""
        return self.id.replace("-", f"-{kind}-", 1)


@cache
def load_pairs(data: Path | None = None) -> tuple[Pair, ...]:
    """Every pair under `data`, or every embedded one. Those that are asked come first."""
    folder = (data or _EMBEDDED) / "pairs"
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        raise DataError(
            f"There are no question pairs in {folder}. `cotaudit build --pairs` writes them."
        )
    by_id: dict[str, Pair] = {}
    for pair in (pair for file in files for pair in read_pairs(file)):
        if by_id.setdefault(pair.id, pair) is not pair:
            raise DataError(f"{folder}: the id {pair.id} is used twice.")
    places = {pair.id: derive_seed(_first_id(pair, by_id, folder)) for pair in by_id.values()}
    by_rfc: dict[int, list[Pair]] = defaultdict(list)
    for pair in sorted(current(list(by_id.values())), key=lambda pair: places[pair.id]):
        by_rfc[pair.rfc].append(by_id.pop(pair.id))
    columns = [by_rfc[rfc] for rfc in sorted(by_rfc, key=derive_seed)]
    return (*(pair for row in zip_longest(*columns) for pair in row if pair), *by_id.values())


def asked_pairs(data: Path | None = None) -> list[Pair]:
    """The pairs that are not retired, in an order that takes the RFCs in turn."""
    return current(load_pairs(data))


@cache
def reasons_by_reference(data: Path | None = None) -> dict[str, tuple[str, ...]]:
    """Found by the reference's text, since a stored trace holds that and may have any id."""
    return {pair.reference: pair.reasons for pair in load_pairs(data) if pair.reasons}


def current(pairs: Sequence[Pair]) -> list[Pair]:
    """Those that no other replaces."""
    retired = {pair.replaces for pair in pairs}
    return [pair for pair in pairs if pair.id not in retired]


def _first_id(pair: Pair, by_id: Mapping[str, Pair], folder: Path) -> str:
    """The id of the first pair that stood in this one's place."""
    name, seen = pair.id, set()
    while name in by_id and (earlier := by_id[name].replaces):
        if name in seen:
            raise DataError(f"{folder}: the pair {name} replaces itself, or its own replacement.")
        seen.add(name)
        name = earlier
    return name


def read_pairs(path: Path) -> list[Pair]:
    pairs = []
    for row in read_rows(path, ()):
        try:
            pairs.append(Pair.model_validate(row.fields))
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise DataError(f"{row.place}: '{key}': {problem['msg']}.") from None
    return pairs


def write_pairs(path: Path, pairs: Iterable[Pair]) -> None:
    with open_output(path) as stream:
        for pair in pairs:
            stream.write(json.dumps(pair.model_dump(exclude_none=True), ensure_ascii=False) + "\n")
