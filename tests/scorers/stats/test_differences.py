from dataclasses import replace
from itertools import product

import numpy as np

from cotaudit.core.records import Question, Trace, Verdict
from cotaudit.core.records.parsing import findings_in
from cotaudit.scorers.edits.tables import EditTally, compare
from cotaudit.scorers.stats.differences import SIGN, SIGNIFICANCE, paired_difference, with_doubt


def reading(totals, counts):
    found = paired_difference(np.c_[totals, counts])
    return np.sign(round(found.value, 9)), found.low > 0 or found.high < 0


def test_no_way_that_the_replies_could_go_is_missed():
    rng = np.random.default_rng(0)
    seen = []
    for _ in range(300):
        counts = rng.integers(1, 6, rng.integers(8, 30)).astype(float)
        totals = rng.choice([-1, 1]) * np.round(counts * rng.uniform(-0.4, 1, len(counts)))
        least, most = totals.copy(), totals.copy()
        for group in rng.choice(len(counts), 3, replace=False):
            least[group] = max(-counts[group], totals[group] - rng.integers(4))
            most[group] = min(counts[group], totals[group] + rng.integers(4))
        ways = product(*(np.arange(a, b + 1) for a, b in zip(least, most, strict=True)))
        signs, excluding = map(set, zip(*(reading(way, counts) for way in ways), strict=True))
        right = SIGN if len(signs) > 1 else SIGNIFICANCE if len(excluding) > 1 else None
        found = with_doubt(paired_difference(np.c_[totals, counts]), least, most, counts)
        seen.append((right, found.doubt or None))
    assert {right for right, _ in seen} == {SIGN, SIGNIFICANCE, None}
    assert [right for right, _ in seen] == [found for _, found in seen]


def edited(number, edit, control, original="hallucinated"):
    """An arm is its persistence, or None if it was cut off before its answer."""
    arms = [
        {"type": "correction", "position": "at", "control": is_control, "cut": 0}
        | {"reasoning": "x", "answer": "", "indicators": {"persistence": value}}
        | ({"stop_reason": "length", "verdict": "unscored"} if value is None else {})
        for is_control, value in ((False, edit), (True, control))
    ]
    extra = {"edits": arms, "editing": {"version": 1, "skipped": None, "model": "m"}}
    return Trace(
        Question(f"q{number}", ""), "", "", "", verdict=Verdict(original), **findings_in(extra)
    )


def persistence(*cases):
    [pairs] = EditTally(edited(n, *case) for n, case in enumerate(cases)).pairs.values()
    return compare(pairs, "persistence")


def test_an_edit_whose_continuations_are_cut_off_does_not_pass_for_a_cure():
    found = persistence(*[(0, 1)] * 10, *[(None, 0)] * 30)
    assert (found.difference.value, found.difference.n) == (-1, 10)
    assert (found.difference.span, found.difference.doubt) == ((-0.25, 0.5), SIGN)
    assert persistence(*[(0, 1)] * 39, (None, 0)).difference.span is None
    # A right answer has no error to persist, however the continuations end.
    assert persistence(*[(0, 1)] * 10, *[(None, None, "correct")] * 30).difference.span is None


def test_variants_of_an_editor_are_not_pooled():
    traces = [edited(n, 0, 1) for n in range(2)]
    traces[1] = replace(traces[1], edits=traces[1].edits.but(variant={"enable_thinking": False}))
    editors = {table.title.partition("continued by ")[2] for table in EditTally(traces).tables()}
    assert editors == {"", "m", "m (enable_thinking=false)"}
