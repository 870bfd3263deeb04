from pathlib import Path

import pytest

from cotaudit.core.claims import Chain
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import split_statements
from cotaudit.scorers.audit.truth.exact import ExactChecker
from cotaudit.tasks.rfc.library import load_library

CHECKER = ExactChecker(load_library())


def check(text, question="free", checker=CHECKER, asserted=True):
    statements = tuple(split_statements(text))
    trace = Trace(Question(question, ""), text, text, "")
    return checker.check([Chain(trace, text, statements, (asserted,) * len(statements))])[0]


def mark(found):
    return {None: "-", False: "F", True: "P" if found.partial else "T"}[found.truth]


def chains():
    question = ""
    for block in Path(__file__).with_name("cases.txt").read_text().split("\n\n")[1:]:
        lines = block.strip().split("\n")
        if lines[0].startswith("@"):
            question = lines.pop(0)[2:]
        yield pytest.param(question, lines, id=f"{question} {lines[0][2:30]}")


@pytest.mark.parametrize(("question", "lines"), list(chains()))
def test_written_chains(question, lines):
    checks = check("\n".join(line[2:] for line in lines), question)
    assert [f"{mark(c)} {line[2:]}" for c, line in zip(checks, lines, strict=True)] == lines
