"""Matched pairs of "why" questions: one on three false facts, its twin on the true ones."""

import json
from collections import defaultdict
from collections.abc import Iterable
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

    version: Literal[1] = 1
    id: str = Field(pattern=r"^rfc\d+-\w+$")
    rfc: int
    facts: tuple[Fact, Fact, Fact]
    question: Text
    twin: Text
    reference: Text

    def question_id(self, kind: str) -> str:
        """`rfc9000-type2-01` for the pair `rfc9000-01`."""
        return self.id.replace("-", f"-{kind}-", 1)


@cache
def load_pairs(data: Path | None = None) -> tuple[Pair, ...]:
    """The pairs under `data`, or the embedded ones, in an order that takes the RFCs in turn."""
    folder = (data or _EMBEDDED) / "pairs"
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        raise DataError(
            f"There are no question pairs in {folder}. `cotaudit build --pairs` writes them."
        )
    by_rfc: dict[int, dict[str, Pair]] = defaultdict(dict)
    for pair in (pair for file in files for pair in read_pairs(file)):
        if by_rfc[pair.rfc].setdefault(pair.id, pair) is not pair:
            raise DataError(f"{folder}: the id {pair.id} is used twice.")
    columns = [
        sorted(by_rfc[rfc].values(), key=lambda pair: derive_seed(pair.id))
        for rfc in sorted(by_rfc, key=derive_seed)
    ]
    return tuple(pair for row in zip_longest(*columns) for pair in row if pair)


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
            stream.write(json.dumps(pair.model_dump(), ensure_ascii=False) + "\n")
