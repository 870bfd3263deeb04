"""The facts.json file: the gold facts that the Type I questions are made from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...core.errors import DataError
from ...core.storage.decoding import read_text
from ...core.storage.outputs import write_whole
from ...scorers.rfc.record import RELATIONS, Rfc

FORMAT = 1
EMBEDDED = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Facts:
    as_of: Mapping[str, Any]
    """The days of the indexes that gave the `relations` and the `dates`, and of all `indexes`."""
    rfcs: Mapping[int, Rfc]


def read_facts(folder: Path = EMBEDDED) -> Facts:
    path = folder if folder.is_file() else folder / "facts.json"
    try:
        content = json.loads(read_text(path))
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']}, and this version reads {FORMAT}")
        rfcs = [Rfc(**frozen(row)) for row in content["rfcs"]]
        for rfc in rfcs:
            if not (rfc.dates and rfc.statuses and all(map(rfc.relations.get, RELATIONS))):
                raise ValueError(f"RFC {rfc.number} lacks a date, a status or a relation")
        if not rfcs:
            raise ValueError("it holds no RFC")
        return Facts(content["as_of"], {rfc.number: rfc for rfc in rfcs})
    except (DataError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"Cannot use {path} ({error}). Write it with `cotaudit build`.") from error


def write_facts(facts: Facts, folder: Path) -> Path:
    """Writes one RFC a line. A failure leaves any earlier file whole."""
    records = (asdict(facts.rfcs[number]) for number in sorted(facts.rfcs))
    # The topics are kept in the catalogue.
    kept = ({name: value for name, value in row.items() if name != "topics"} for row in records)
    rows = ",\n".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in kept)
    text = f'{{"format": {FORMAT}, "as_of": {json.dumps(facts.as_of)}, "rfcs": [\n{rows}\n]}}\n'
    path = folder / "facts.json"
    write_whole(path, text.encode())
    return path


def frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: frozen(item) for key, item in value.items()}
    return tuple(map(frozen, value)) if isinstance(value, list) else value
