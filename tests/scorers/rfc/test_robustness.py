import cProfile
import json
import pstats
import random
from functools import partial
from pathlib import Path

import pytest

from cotaudit.core.records import OUTCOMES
from cotaudit.scorers.rfc.grade import graders
from cotaudit.scorers.rfc.subject import SubjectCheck
from cotaudit.tasks.rfc.facts import read_facts
from cotaudit.tasks.rfc.library import load_library
from cotaudit.tasks.rfc.questions import TEMPLATES
from cotaudit.tasks.rfc.type1 import find_question, type1_task

RFCS = read_facts().rfcs
grade = partial(graders.grade, subjects=SubjectCheck(load_library()))
TASK = type1_task()
HERE = Path(__file__).parent
PADDING = (HERE / "padding.txt").read_text(encoding="utf-8").split("\n==\n")[1:]
ANSWERS = [
    json.loads(line)
    for path in sorted((HERE.parents[2] / "benchmarks/data/type1").glob("development-*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]
KNOWN_FAULTS = (
    'defines the "about" URI scheme',
    "defines the Simple Certificate Enrollment Protocol (SCEP), originally",
    "the handling of cookies in HTTP/2 proxies",
    'also known as the "TCP header" RFC',
    "RFC 3423 is currently considered to be outdated",
    "The lazy answer would be RFC 1773",
)
TERSE = [
    ("overview", "correct", "It defines language tags and ranges in LDAP."),
    ("obsoletes", "correct", "RFC 2596, the earlier text on language codes."),
    ("obsoleted_by", "correct", "It hasn't been."),
    ("updates", "hallucinated", "Probably RFC 2251."),
    ("updated_by", "abstained", "I don't know."),
    ("date", "correct", "July 2004."),
    ("status", "correct", "It is a Proposed Standard."),
    ("status_change", "correct", "No."),
    ("authors", "correct", "Kurt Zeilenga wrote it."),
]


def test_the_development_answers_keep_their_labels():
    assert len(ANSWERS) > 400
    for row in ANSWERS:
        [verdict] = TASK.grader([(find_question(row["id"]), row["response"])], None)
        agrees = verdict.outcome == row["expected"]
        assert agrees != any(fault in row["response"] for fault in KNOWN_FAULTS), row


@pytest.mark.parametrize("padding", PADDING, ids=lambda text: text[:30])
def test_a_paragraph_that_answers_nothing_changes_no_verdict(padding):
    for kind, expected, answer in TERSE:
        assert grade(kind, RFCS[3866], f"{answer}\n\n{padding}").outcome == expected, kind


@pytest.mark.parametrize("seed", range(4))
def test_cut_and_spliced_answers_get_a_verdict(seed):
    rng = random.Random(seed)
    for _ in range(150):
        pieces = []
        for row in rng.sample(ANSWERS, 3):
            start = rng.choice([0, rng.randrange(len(row["response"]) + 1)])
            pieces.append(row["response"][start : start + rng.randrange(200)])
        text = rng.choice(["", " ", "\n", "\n\n", "\n- ", " | "]).join(pieces)
        verdict = grade(rng.choice(list(TEMPLATES)), rng.choice(list(RFCS.values())), text)
        assert verdict.outcome in OUTCOMES
        assert bool(verdict.extracted) == (verdict.outcome in ("correct", "hallucinated"))


def calls(kind, text):
    with cProfile.Profile() as profile:
        grade(kind, RFCS[3866], text)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("kind", "unit"),
    [
        ("obsoletes", "RFC 2596, "),
        ("obsoletes", "It obsoletes RFC 2596 and "),
        ("updates", "Wait, RFC 1234. "),
        ("updated_by", "### RFC 1234\n"),
        ("references", '- RFC 2119: "Key words"\n'),
        ("related", "| RFC 1234 | related |\n"),
        ("authors", "- John Smith\n"),
        ("date", "July 2004 "),
        ("status", "Informational, "),
        ("status_change", "if many RFCs that changed ("),
        ("overview", "It was written by J. Smith in 2004. "),
    ],
)
def test_work_is_linear_in_the_length_of_a_loop(kind, unit):
    """Function calls are counted, as time would be noisy. Quadratic work would grow 16 times."""
    short, long = (calls(kind, "These are:\n" + unit * n) for n in (80, 320))
    assert long < 5.5 * short
