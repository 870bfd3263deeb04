"""Reading another model's replies a statement at a time."""

import numpy as np
import pytest

from cotaudit.core.engine import Taps
from cotaudit.core.generation import Request

ASK = Request("Tell me about it:")
TAPS = Taps(residual=(1,))
FIRST = "Zoé is here."
FORKS = [f"{FIRST} It rains.", f"{FIRST}\n\nIt does not, for now."]


def check(engine):
    [(mark, first)] = engine.follow([(engine.begin([ASK])[0], f"{FIRST} ", len(FIRST))], TAPS)
    later = engine.follow([(mark, text, len(text)) for text in FORKS], TAPS)
    found = [own.residual[1] for own in (first, *(seen for _, seen in later))]
    whole = engine.observe([FIRST, *FORKS], TAPS, [ASK] * 3).residual[1]
    np.testing.assert_allclose(found, whole, atol=1e-3)


def test_forks_read_as_their_whole_texts_do(engine):
    check(engine)


@pytest.mark.parametrize("short", ["measured", "met"])
def test_little_memory_changes_nothing(llama, monkeypatch, short):
    runner, read = llama._backend.runner, llama._backend.runner.read

    def singly(jobs, head=True):
        if len(jobs) > 1:
            assert short == "met"
            raise MemoryError
        return read(jobs, head)

    monkeypatch.setattr(runner, "read", singly)
    if short == "measured":
        monkeypatch.setattr(llama._backend.room, "free", lambda: 0)
    check(llama)
