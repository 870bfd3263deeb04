import gzip
import json

import pytest
from typer.testing import CliRunner

from cotaudit.core.errors import CotauditError, DataError
from cotaudit.harness.cli.main import app
from cotaudit.tasks.rfc.build.references import read_references
from cotaudit.tasks.rfc.catalogue import NAME
from cotaudit.tasks.rfc.facts import EMBEDDED, read_facts
from cotaudit.tasks.rfc.type1 import type1_task

OLD = """\
(CREATED ON: 03/13/2025.)

0100 Pigeon Post. A. Dove. May 1990. (Obsoleted by RFC0200) (Status: UNKNOWN)

0150 Grain. B. Miller. May 1991. (Status: INFORMATIONAL)

0200 Pigeon Routing. A. Dove, C. Crow. June 1992. (Obsoletes RFC0100)
     (Status: EXPERIMENTAL)
"""
NEW = """\
(CREATED ON: 08/21/2026.)

100 Pigeon Post. A. Dove. May 1990. (Obsoleted by RFC200) (Status: UNKNOWN)

150 Grain. B. Miller. May 1991. (Status: INFORMATIONAL)

200 Pigeon Routing. A. Dove, C. Crow. July 1992. (Obsoletes RFC100)
     (Obsoleted by RFC300) (Status: HISTORIC)

300 Drone Routing. C. Crow. May 2026. (Obsoletes RFC200) (Status: INFORMATIONAL)
"""
TEXT = """\
Network Working Group                                            A. Dove
Request for Comments: 200                                     Loft Works
Category: Experimental                                         June 1992

1.  Introduction

   A pigeon needs grain.  Routing a pigeon takes more grain.

2.  References

   [1] Miller, B., "Grain, after RFC 100", RFC 150, May 1991.

Dove                        Experimental                        [Page 1]
\fRFC 200                    Pigeon Routing                     June 1992

   [2] Darwin, C., "The Variation of Animals", John Murray, 1868.

Authors' Addresses

   Alice Dove
   See also RFC 300 for the address of the loft.
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text").mkdir()
    (tmp_path / "text" / "rfc200.txt").write_text(TEXT)
    (tmp_path / "rfc-index-old.txt").write_text(OLD)
    (tmp_path / "rfc-index.txt").write_text(NEW)
    return tmp_path


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def build(*arguments):
    return run("build", "-o", "out", *arguments).stderr


def test_dates_come_from_the_oldest_index_and_the_rest_from_the_newest(source):
    build("--source", source, "--rfcs", "100,200")
    facts = read_facts(source / "out")
    assert (facts.as_of["relations"], facts.as_of["dates"]) == ("2026-08-21", "2025-03-13")
    rfc = facts.rfcs[200]
    assert rfc.dates == ("June 1992", "July 1992")
    assert (rfc.first_status, rfc.statuses) == ("Experimental", ("Historic", "Experimental"))
    assert rfc.relations["obsoleted_by"] == ((300,), ())
    assert (rfc.cites, rfc.related, rfc.names) == ((150,), (100, 150, 300), ("Alice Dove",))
    assert facts.rfcs[100].successors == (200, 300)


def test_references_span_pages_and_stop_at_the_next_section():
    references = read_references(TEXT)
    assert references.rfcs == (150,)
    assert len(references.sources) == 2
    assert "darwin" in references.sources[1].split()
    assert read_references(TEXT.replace("2.  References", "2.  Feeding")).sources == ()


def test_a_question_without_gold_is_left_out_and_said_to_be(source):
    notes = build("--source", source, "--rfcs", "rfc150, 200, 999")
    assert "RFC 999 is left out" in notes
    assert "RFC 150 has no text" in notes
    assert "Left out 1 of references" in notes
    questions = type1_task(full=True, data=source / "out").load()
    assert f"{len(questions)} questions on 2 RFCs" in notes
    assert sum(q.group == "rfc200" for q in questions) == 11
    lacking = {q.subset for q in questions} - {q.subset for q in questions if q.group == "rfc150"}
    assert lacking == {"overview", "status_change", "references", "related"}


def test_a_first_status_that_the_header_contradicts_is_not_gold(source):
    (source / "rfc-metadata.jsonl").write_text(
        '{"doc_id": " RFC0200", "pub_status": "INFORMATIONAL"}\n'
        '{"doc_id": "RFC0150", "pub_status": "INFORMATIONAL"}\n'
    )
    build("--source", source, "--rfcs", "150,200")
    rfcs = read_facts(source / "out").rfcs
    assert (rfcs[150].first_status, rfcs[200].first_status) == ("Informational", None)


def test_built_questions_are_graded_against_the_built_facts(source):
    (source / "numbers.txt").write_text("RFC 200\n300\n")
    build("--index", "rfc-index.txt", "--texts", "text", "--rfcs", "numbers.txt")
    rows = [{"id": "rfc200-obsoleted_by", "response": text} for text in ("RFC 300.", "None.")]
    (source / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    graded = run("grade", "in.jsonl", "--rfc-data", source / "out").stdout.splitlines()
    assert [json.loads(line)["verdict"] for line in graded] == ["correct", "hallucinated"]


def test_the_rest_of_the_index_is_graded_from_the_built_catalogue(source):
    build("--source", source, "--rfcs", "200")
    (source / "in.jsonl").write_text('{"id": "rfc100-obsoleted_by", "response": "RFC 200."}\n')
    assert json.loads(run("grade", "in.jsonl", "--rfc-data", "out").stdout)["verdict"] == "correct"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give --index and --texts, or --source"),
        ("--source text", "holds no rfc-index"),
        ("--index rfc-index.txt --texts absent", "not a folder of RFC texts"),
        ("--index text/rfc200.txt --texts text", "not the RFC Editor's"),
        ("--source . --rfcs 1,two", "not 'two'"),
        ("--source . --rfcs absent.txt", "Cannot read absent.txt"),
        ("--source . --rfcs 999", "None of the RFCs"),
        ("--source . --rfcs 200 --metadata rfc-index.txt", "not JSON.*doc_id, pub_status"),
        ("--source . --rfcs 200 -o rfc-index.txt", "Cannot write"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(source, arguments, message):
    with pytest.raises(CotauditError, match=message):
        build(*arguments.split())
    assert not (source / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"format": 99, "as_of": {}, "rfcs": []}',
        '{"format": 1, "as_of": {}, "rfcs": []}',
        '{"format": 1, "as_of": {}, "rfcs": [{"number": 1}]}',
    ],
)
def test_a_damaged_facts_file(tmp_path, text):
    (tmp_path / "facts.json").write_text(text)
    with pytest.raises(DataError, match="Write it with `cotaudit build`"):
        type1_task(data=tmp_path).load()


def test_the_embedded_facts_are_what_the_builder_makes(shared, tmp_path):
    folder = shared / "data" / "rfc"
    run("build", "--source", folder, "--rfcs", folder / "type1_numbers.txt", "-o", tmp_path)
    assert read_facts(tmp_path) == read_facts(EMBEDDED)
    built, embedded = (gzip.decompress((at / NAME).read_bytes()) for at in (tmp_path, EMBEDDED))
    assert built == embedded
