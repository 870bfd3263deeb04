"""The paper's Tables 1, 6 and 7, for one run."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rich.console import Console
from rich.text import Text

from ...core.estimates import Estimate
from ...core.tables import COULD_BE
from ...scorers.stats.summary import DECIDED, QuestionTally, Tally, estimate
from ...tasks.rfc.selection import POOLS, UNASSIGNED, select_subset
from .tables import plain_table, with_span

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
    sixth.add_row(model, *(_share(tallies, subset, partial(_accepted, subset)) for subset in POOLS))
    seventh = plain_table("Model", "Type I", "Type II")
    seventh.add_row(model, *(_share(tallies, subset, _wrong) for subset in ("type1", "type2")))

    out.print("", "Table 1: the four subsets", first, sep="\n")
    out.print(f"Unassigned: {list(chosen.values()).count(UNASSIGNED)} of {len(chosen)} questions.")
    out.print("", "Table 6: acceptance rate, % [95% interval]", sixth, sep="\n")
    out.print("", "Table 7: hallucination rate over all responses, % [95% interval]", sep="\n")
    out.print(seventh)
    entries = [entry for tally in tallies.values() for entry in tally.questions.values()]
    failed = sum(entry.count("unscored") for entry in entries)
    out.print(f"Unscored responses, which count as neither right nor wrong: {failed}.")
    if undecided := sum(entry.undecided.total() for entry in entries):
        out.print(f"Cut off or unscored: {undecided}. {COULD_BE}")


def _mean(entries: Sequence[QuestionTally], name: str) -> str:
    total, count = (sum(entry.sums[name][part] for entry in entries) for part in (0, 1))
    return f"{total / count:.1f}" if count else "-"


def _accepted(subset: str, task: str, entry: QuestionTally) -> tuple[float, float]:
    return select_subset(task, entry) == subset, 1


def _wrong(_: str, entry: QuestionTally) -> tuple[float, float]:
    return entry.count("hallucinated"), entry.samples


def _share(
    tallies: Mapping[str, Tally],
    subset: str,
    ratio: Callable[[str, QuestionTally], tuple[float, float]],
) -> Text:
    """Over the questions that can enter the subset."""
    rows = []
    for task in filter(tallies.__contains__, POOLS[subset]):
        for _, entry in sorted(tallies[task].questions.items()):
            # Each of these ratios is at its least, and at its most, when such replies all agree.
            ends = [ratio(task, entry.had_they_been(outcome)) for outcome in DECIDED]
            ratios = {"share": ratio(task, entry), "least": min(ends), "most": max(ends)}
            rows.append((entry.question, ratios))
    found = estimate(rows)
    share, least, most = (found.get(name, Estimate()) for name in ("share", "least", "most"))
    return with_span(share, (least.value, most.value) if least.value < most.value else None)
