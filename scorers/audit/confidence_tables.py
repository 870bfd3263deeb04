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
_NOTE = (
    "The first rows are means. A baseline is two claims of the same chain, as far apart and about "
    "as alike in their words, the later of which is no reflection. Eq. 4 relates the change to the "
    "change in similarity to the prompt. Eq. 3 is one regression on the later claim's similarity "
    "to the claim before it (feedback) and to the prompt."
)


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
            tables += [_changes(links, name) for name in MEASURES]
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


def _changes(links: Sequence[Revisit], name: str) -> Table:
    def closer(revisit: Revisit) -> float:
        return revisit.link.change["similarity"] or 0.0

    subsets = {
        "all links": links,
        **{k: [r for r in links if r.kind == k] for k in ("verify", "revise", "reject")},
        **{f"to a {_TRUTHS[t]} claim": [r for r in links if r.truth is t] for t in (True, False)},
        "nearer the prompt": [r for r in links if closer(r) > 0],
        "further from it": [r for r in links if closer(r) < 0],
    }
    fits: dict[str, tuple[Statistic, Inputs]] = {
        "eq. 4 slope": (coefficient(0), lambda step: [step.change["similarity"]]),
        "eq. 4 correlation": (correlation, lambda step: [step.change["similarity"]]),
        "eq. 3 feedback": (coefficient(0), lambda step: [step.continuity, step.similarity]),
        "eq. 3 prompt": (coefficient(1), lambda step: [step.continuity, step.similarity]),
    }
    rows: list[list[Cell]] = [
        *(
            [label, *_beside(own, name, mean, lambda _: ())]
            for label, own in subsets.items()
            if own
        ),
        *([label, *_beside(links, name, *how)] for label, how in fits.items()),
    ]
    sign = "lower" if name == "entropy" else "higher"
    return Table(
        f"Change in {name} across a reflection link ({sign} is more confident)",
        ("", "links", "link", "baseline", "link - baseline"),
        rows,
        _NOTE if name == MEASURES[-1] else "",
    )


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
        len(both),
        fit(statistic, [own for own, _ in both]),
        fit(statistic, others),
        fit(statistic, matched, others),
    ]
