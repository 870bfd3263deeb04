"""The paper's Tables 1, 6 and 7, for one run."""

from collections.abc import Callable, Mapping, Sequence

from rich.console import Console

from ...scorers.intervals import Estimate
from ...scorers.summary import QuestionTally, Tally, estimate
from ...tasks.rfc.selection import POOLS, UNASSIGNED
from .tables import plain_table, with_interval

_HEADS = ("Type I", "Type I Control", "Type II", "Type II Control")


def show_selection(
    out: Console, tallies: Mapping[str, Tally], chosen: Mapping[tuple[str, str], str], model: str
) -> None:
    """`chosen` gives the subset of each (task, question id)."""
    pools = {
        subset: [
            (entry, chosen[task, key] == subset)
            for task in tasks
            if task in tallies
            for key, entry in sorted(tallies[task].questions.items())
        ]
        for subset, tasks in POOLS.items()
    }
    subsets = [[entry for entry, taken in pool if taken] for pool in pools.values()]
    rows: dict[str, Callable[[Sequence[QuestionTally]], object]] = {
        "Questions": len,
        "Answers": lambda entries: sum(entry.samples for entry in entries),
        "RFCs": lambda entries: len({entry.question.group for entry in entries}),
        "Mean reasoning length (words)": lambda entries: _mean(entries, "reasoning_words"),
        "Mean answer length (words)": lambda entries: _mean(entries, "answer_words"),
    }
    first = plain_table("", *_HEADS)
    first.add_row("Hallucination?", "yes", "no", "yes", "no")
    for name, value in rows.items():
        first.add_row(name, *(str(value(entries)) for entries in subsets))
    accepted = (f"{len(s)}/{len(pool)}" for s, pool in zip(subsets, pools.values(), strict=True))
    first.add_row("Acceptance", *accepted)

    sixth = plain_table("Model", *_HEADS)
    sixth.add_row(model, *(_share([(e, taken, 1) for e, taken in pool]) for pool in pools.values()))
    seventh = plain_table("Model", "Type I", "Type II")
    wrong = [
        [(e, e.count("hallucinated"), e.samples) for e, _ in pools[s]] for s in ("type1", "type2")
    ]
    seventh.add_row(model, *map(_share, wrong))

    out.print("\nTable 1: the four subsets", first)
    out.print(f"Unassigned: {list(chosen.values()).count(UNASSIGNED)} of {len(chosen)} questions.")
    out.print("\nTable 6: acceptance rate, % [95% interval]", sixth)
    out.print("\nTable 7: hallucination rate over all responses, % [95% interval]", seventh)
    failed = sum(
        e.count("unscored") for tally in tallies.values() for e in tally.questions.values()
    )
    out.print(f"Unscored responses, which count as neither right nor wrong: {failed}.")


def _mean(entries: Sequence[QuestionTally], name: str) -> str:
    total, count = (sum(entry.sums[name][part] for entry in entries) for part in (0, 1))
    return f"{total / count:.1f}" if count else "-"


def _share(counts: Sequence[tuple[QuestionTally, float, float]]) -> str:
    found = estimate((entry.question, {"share": (k, n)}) for entry, k, n in counts)
    return with_interval(found.get("share", Estimate()))
