"""How confidence changes across reflection links, beside pairs of claims that are not links."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from ...core.records import Trace
from ...core.tables import Cell, Table
from .confidence import MEASURES
from .confidence_fits import Row, Statistic, coefficient, correlation, fit, mean
from .confidence_pairs import Revisit, Step, revisits

Inputs = Callable[[Step], Sequence[float | None]]

_TRUTHS = {True: "true", False: "false", None: "unchecked"}
_COLUMNS = ("measure", "links", "link", "baseline", "link - baseline")
_SIGNS = "Confidence rises as entropy falls, and as margin and probe rise."


def confidence_tables(traces: Iterable[Trace]) -> list[Table]:
    """Nothing, if no trace was audited with a model. Different readers are never pooled."""
    by_reader: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        audit = trace.extra.get("audit")
        if isinstance(audit, dict) and "confidence" in audit:
            by_reader[audit["confidence"]["reader"]].append(trace)
    tables = []
    for reader, read in by_reader.items():
        links = [revisit for trace in read for revisit in revisits(trace)]
        tables.append(_claims(read, reader, len(links)))
        if links:
            tables += [_changes(links), _similarity(links)]
    return tables


def _claims(traces: Sequence[Trace], reader: str, links: int) -> Table:
    claims = [
        (t.question.group or t.question.id or t.question.text, claim)
        for t in traces
        for claim in t.extra["claims"]
    ]
    read = [(group, c) for group, c in claims if c["confidence"]["entropy"] is not None]
    rows: list[list[Cell]] = []
    for truth, label in _TRUTHS.items():
        chosen = [(group, c["confidence"]) for group, c in read if c["truth"] is truth]
        means = (
            fit(mean, [(group, [v[name]]) for group, v in chosen if v[name] is not None])
            for name in (*MEASURES, "similarity")
        )
        rows += [[label, len(chosen), *means]] if chosen else []
    found = sum(len(trace.extra["audit"]["graph"]["reflections"]) for trace in traces)
    note = f"Read: {len(read)} of {len(claims)} claims, and {links} of {found} reflection links."
    if any(trace.provenance.get("model") != reader for trace in traces):
        note += " Where the reader did not write a chain, this is not the writer's confidence."
    columns = ("claim", "n", *MEASURES, "similarity")
    return Table(f"Confidence of {reader} in each claim", columns, rows, note)


def _changes(links: Sequence[Revisit]) -> Table:
    def closer(revisit: Revisit) -> float:
        return revisit.link.change["similarity"] or 0.0

    subsets = {
        "all": links,
        **{k: [r for r in links if r.kind == k] for k in ("verify", "revise", "reject")},
        **{f"to a {_TRUTHS[t]} claim": [r for r in links if r.truth is t] for t in (True, False)},
        "nearer the prompt": [r for r in links if closer(r) > 0],
        "further from it": [r for r in links if closer(r) < 0],
    }
    rows: list[list[Cell]] = [
        [label, *_beside(chosen, name, mean, lambda _: ())]
        for name in MEASURES
        for label, chosen in subsets.items()
        if chosen
    ]
    note = (
        f"{_SIGNS} A baseline is two claims of the same chain, as far apart and as alike in their "
        "words, the later of which is no reflection."
    )
    return Table("Mean change across a reflection link", ("", *_COLUMNS), rows, note)


def _similarity(links: Sequence[Revisit]) -> Table:
    def moved(step: Step) -> Sequence[float | None]:
        return [step.change["similarity"]]

    def terms(step: Step) -> Sequence[float | None]:
        return [step.continuity, step.similarity]

    fits: dict[str, tuple[Statistic, Inputs]] = {
        "slope on the change in similarity": (coefficient(0), moved),
        "correlation with it": (correlation, moved),
        "equation 3: previous claim": (coefficient(0), terms),
        "equation 3: prompt": (coefficient(1), terms),
    }
    rows: list[list[Cell]] = [
        [label, *_beside(links, name, *how)] for name in MEASURES for label, how in fits.items()
    ]
    note = (
        "Equation 3 is one regression of the change on the later claim's similarity to the claim "
        "before it and to the prompt. Equation 4 expects confidence to rise with the second."
    )
    return Table("Change in confidence and similarity to the prompt", ("", *_COLUMNS), rows, note)


def _beside(
    links: Sequence[Revisit], name: str, statistic: Statistic, inputs: Inputs
) -> list[Cell]:
    def row(revisit: Revisit, step: Step | None) -> Row | None:
        values = [*inputs(step), step.change[name]] if step else [None]
        known = [value for value in values if value is not None]
        return (revisit.group, known) if len(known) == len(values) else None

    both = [(own, row(r, r.baseline)) for r in links if (own := row(r, r.link))]
    matched = [own for own, other in both if other]
    others = [other for _, other in both if other]
    return [
        name,
        len(both),
        fit(statistic, [own for own, _ in both]),
        fit(statistic, others),
        fit(statistic, matched, others),
    ]
