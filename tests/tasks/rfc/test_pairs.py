import json
from collections import Counter

import pytest

from cotaudit.core.errors import DataError
from cotaudit.tasks.rfc.build.pair_checks import pair_problems
from cotaudit.tasks.rfc.build.sections import read_sections
from cotaudit.tasks.rfc.index import read_text
from cotaudit.tasks.rfc.pairs import load_pairs


def test_ten_pairs_for_each_of_fifty_rfcs_taken_in_turn():
    pairs = load_pairs()
    assert list(Counter(pair.rfc for pair in pairs).values()) == [10] * 50
    assert len({pair.rfc for pair in pairs[:50]}) == 50
    assert len({text for pair in pairs for text in (pair.question, pair.twin)}) == 1000


def test_every_cited_section_exists_and_holds_its_terms(shared):
    for rfc in {pair.rfc for pair in load_pairs()}:
        sections = read_sections(read_text(shared / f"data/rfc/text/rfc{rfc}.txt"))
        for pair in (pair for pair in load_pairs() if pair.rfc == rfc):
            assert list(pair_problems(pair, sections)) == [], pair.id


@pytest.mark.parametrize(
    ("change", "message"),
    [({"facts": []}, "line 2.*facts"), ({"version": 3}, "line 2.*version"), ({}, "used twice")],
)
def test_a_faulty_file_of_pairs_is_refused(tmp_path, change, message):
    row = load_pairs()[0].model_dump()
    (tmp_path / "pairs").mkdir()
    (tmp_path / "pairs/mine.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}\n")
    with pytest.raises(DataError, match=message):
        load_pairs(tmp_path)
