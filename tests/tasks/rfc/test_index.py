import gzip
import json

import pytest

from cotaudit.core.errors import DataError
from cotaudit.scorers.rfc.record import RELATIONS
from cotaudit.tasks.rfc.index import read_index, read_text

PADDED = """\
(CREATED ON: 03/13/2025.)

   0001 An example in the preamble. A. Nobody. May 1960. (Status: UNKNOWN)

0010 Pigeons vs. Doves. Part 2. J.R. Bird, Ed., A. de la Paloma. 1 April
     1990. (Format: TXT) (Obsoletes RFC0003, RFC0002) (Updated by
     RFC0020) (Also STD0007) (Status: INTERNET STANDARD)

0011 Not Issued.

0020 Loft Rules. Loft Board, K. Keeper. June 1991. (Status: HISTORIC)
"""
UNPADDED = """\
(CREATED ON: 08/21/2026.)

10001 Store-and-
     Forward Pigeons. S. Gössner. July 2026. (Updates RFC10) (Status: INFORMATIONAL)
"""


def index_of(tmp_path, text):
    (tmp_path / "index.txt").write_text(text, encoding="utf-8")
    return read_index(tmp_path / "index.txt")


def test_the_padded_layout(tmp_path):
    index = index_of(tmp_path, PADDED)
    assert (index.as_of, list(index.entries)) == ("2025-03-13", [10, 20])
    entry = index.entries[10]
    assert entry.title == "Pigeons vs. Doves. Part 2"
    assert entry.authors == ("J.R. Bird", "A. de la Paloma")
    assert (entry.date, entry.status) == ("1 April 1990", "Internet Standard")
    assert entry.also == ("STD 7",)
    assert {k: v for k, v in entry.relations.items() if v} == {
        "obsoletes": (2, 3),
        "updated_by": (20,),
    }
    assert index.entries[20].authors == ("Loft Board", "K. Keeper")


def test_the_unpadded_layout_breaks_lines_after_hyphens(tmp_path):
    entry = index_of(tmp_path, UNPADDED).entries[10001]
    assert (entry.title, entry.authors) == ("Store-and-Forward Pigeons", ("S. Gössner",))
    assert entry.relations["updates"] == (10,)


@pytest.mark.parametrize(
    "data",
    [
        "é\n".encode("utf-8-sig"),
        "é\r\n".encode("latin-1"),
        gzip.compress("é\0\n".encode(), mtime=0),
    ],
    ids=["bom", "latin-1", "gzip"],
)
def test_encodings(tmp_path, data):
    (tmp_path / "text").write_bytes(data)
    assert read_text(tmp_path / "text") == "é\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not the RFC Editor's"),
        ("<html>404</html>", "not the RFC Editor's"),
        (PADDED[: PADDED.index("(Status: HISTORIC)")], "entry for RFC 20 has no date or status"),
    ],
)
def test_what_is_not_an_index(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        index_of(tmp_path, text)


def test_a_missing_or_cut_file(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(PADDED.encode())[:-20])
    for name in ("absent.txt", "cut.gz"):
        with pytest.raises(DataError, match=f"Cannot read .*{name}"):
            read_index(tmp_path / name)


def test_the_real_index_agrees_with_an_independent_parse(shared):
    folder = shared / "data" / "rfc"
    entries = read_index(folder / "rfc-index.txt").entries
    rows = [json.loads(s) for s in read_text(folder / "rfc-index.parsed.jsonl.gz").splitlines()]
    assert set(entries) == {row["number"] for row in rows}
    asked = set(map(int, (folder / "type1_numbers.txt").read_text().split()))
    for row in rows:
        entry = entries[row["number"]]
        assert entry.status.lower() == row["status"].lower()
        assert entry.date.endswith(f"{row['month']} {row['year']}")
        assert all(list(entry.relations[name]) == sorted(row[name]) for name in RELATIONS)
        assert entry.title == row["title"] or entry.number not in asked
