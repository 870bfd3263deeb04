"""The runs of one task, two at a time."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ...core.tables import Cell, Table
from ...scorers.stats.comparison import Answers, answers_of, compare_runs, ids_pair
from .layout import Block, Group, Scale, Section, difference_scale
from .results import HEADLINE, UNEVEN, Result, rivals_in, unevenly_sampled

_ALL_PAIRS_UP_TO = 4


def comparison_section(results: Sequence[Result]) -> Section:
    groups = []
    for heading, rivals in rivals_in(results).items():
        if len(rivals) > 1:
            pairs = combinations(rivals, 2)
            chosen = [p for p in pairs if len(rivals) <= _ALL_PAIRS_UP_TO or p[0] is rivals[0]]
            blocks: list[Block] = []
            notes = []
            for first, second in chosen:
                by_id = ids_pair(first.tally, second.tally)
                both = f"{first.run.name} and {second.run.name}"
                one, other = (answers_of(result.tally, by_id) for result in (first, second))
                if not one.keys() & other.keys():
                    notes.append(f"{both} share no question.")
                    continue
                blocks += _compared(first, second, one, other)
                judges = [set(result.summary.judges) for result in (first, second)]
                if all(judges) and judges[0] != judges[1]:
                    notes.append(f"{both} had different judges, which may cause a difference.")
            groups.append(Group(heading, blocks, notes))
    missing = "This takes two graded runs of one task: `cotaudit report FILE OTHER_FILE`."
    lede = (
        "Two runs are compared on the questions that both answered. A difference is clear only if "
        "its interval leaves out 0."
    )
    return Section("comparison", "Comparison", "How do the runs differ?", lede, groups, missing)


def _compared(first: Result, second: Result, one: Answers, other: Answers) -> Iterator[Block]:
    found, name = compare_runs(one, other), f"{second.run.name} against {first.run.name}"
    known = [metric for metric in HEADLINE if first.has(metric) and second.has(metric)]
    rows: list[list[Cell]] = [
        [HEADLINE[metric], p.first, p.second, p.difference]
        for metric, p in found.rates.items()
        if metric in known
    ]
    note = (
        f"On the {found.questions:,} questions that both answered, of {len(one):,} and "
        f"{len(other):,}. Differences are in percentage points. Intervals "
        f"are 95%, over {found.groups:,} groups, and are not adjusted for multiple comparisons."
    )
    if any(unevenly_sampled(result.tally) for result in (first, second)):
        note += f" {UNEVEN}"
    columns = ["rate", f"A: {first.run.name}", f"B: {second.run.name}", "B minus A, paired"]
    table = Table(name, columns, rows, note)
    yield Block(
        table, [first.run, second.run], {1: Scale(), 2: Scale(), 3: difference_scale(table, [3])}
    )
    subsets = sorted({s for key in one.keys() & other.keys() for s in one[key].subsets} - {""})
    if len(subsets) > 1:
        by_kind = {subset: compare_runs(one, other, subset) for subset in subsets}
        rows = [
            [subset, c.questions, *(c.rates[m].difference for m in known)]
            for subset, c in by_kind.items()
        ]
        columns = ["kind", "questions", *(HEADLINE[metric] for metric in known)]
        table = Table(f"Paired differences by kind: {name}", columns, rows)
        drawn = range(2, len(columns))
        yield Block(
            table,
            [first.run, second.run],
            dict.fromkeys(drawn, difference_scale(table, drawn)),
            folded=True,
        )
