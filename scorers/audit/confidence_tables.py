"""How confidence changes across reflection links, beside pairs of claims that are not links."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...core.records import Trace
from ...core.records.audit import Audit
from ...core.tables import Cell, Table
from ..stats.labels import groups_of
from ..stats.summary import model_of
from .confidence import MEASURES
from .confidence_fits import Row, Statistic, coefficient, correlation, fit, mean
from .confidence_pairs import Revisit, Step, revisits

Inputs = Callable[[Step], Sequence[float | None]]
Analysis = tuple[str, Sequence[Revisit], Statistic, Inputs]
"""A row of a table: its label, its links, and what is computed from them."""

_TRUTHS = {True: "true", False: "false", None: "unchecked"}
_NOTE = (
    "A link joins a reflection to the claim that it revisits. The first rows are means. A baseline "
    "is two claims of the same chain, as far apart, of the same truth and about as alike in their "
    "words, the later of which is no reflection. A pair is a link that has one. The slope and the "
    "correlation are with the change in similarity to the prompt (the paper's eq. 4). The weights "
    "are of one regression on the later claim's similarity to the claim before it and to the "
    "prompt (eq. 3)."
)


def confidence_tables(traces: Iterable[Trace]) -> list[Table]:
    """Nothing, if no trace was audited with a model. Readers, writers and probes stay apart."""
    sets: dict[tuple[str, str, str], list[Trace]] = defaultdict(list)
    for trace in traces:
        if trace.audit and (about := trace.audit.confidence):
            probe = str((about.probe or {}).get("hash", ""))
            sets[about.reader, model_of(trace), probe].append(trace)
    tables = []
    for (reader, writer, probe), read in sets.items():
        grouped = [(t.audit, g) for t, g in zip(read, groups_of(read), strict=True) if t.audit]
        links = [revisit for audit, group in grouped for revisit in revisits(audit, group)]
        wrote = all(trace.provenance.model == reader for trace in read)
        own = [_claims(grouped, reader, wrote, len(links))]
        if links:
            own += [*(_changes(links, name) for name in MEASURES), _every_link(links)]
        names = []
        if len({p for r, _, p in sets if r == reader}) > 1:
            names.append(f"probe {probe[:8]}" if probe else "no probe")
        if len({w for _, w, _ in sets}) > 1:
            names.append(f"written by {writer or 'an unnamed model'}")
        if len({r for r, _, _ in sets}) > 1:
            names.append(f"read by {reader}")
        tables += [replace(table, title=", ".join([table.title, *names])) for table in own]
    return tables


def _claims(grouped: Sequence[tuple[Audit, str]], reader: str, wrote: bool, links: int) -> Table:
    claims = [(group, claim) for audit, group in grouped for claim in audit.claims]
    read = [(group, c) for group, c in claims if c.confidence.get("entropy") is not None]
    rows: list[list[Cell]] = []
    for truth, label in _TRUTHS.items():
        chosen = [(group, c.confidence) for group, c in read if c.truth is truth]
        means = (
            fit(mean, [(group, [x]) for group, v in chosen if (x := v.get(name)) is not None])
            for name in (*MEASURES, "similarity")
        )
        rows += [[label, len(chosen), *means]] if chosen else []
    found = sum(len(audit.graph.reflections) for audit, _ in grouped)
    note = f"Read: {len(read)} of {len(claims)} claims, and {links} of {found} reflection links."
    if not wrote:
        note += " Where the reader did not write a chain, this is not the writer's confidence."
    columns = ("claim", "n", *MEASURES, "similarity")
    return Table(f"Confidence of {reader} in each claim", columns, rows, note)


def _analyses(links: Sequence[Revisit]) -> list[Analysis]:
    def moving(sign: int) -> list[Revisit]:
        """A baseline that moves the other way would pass similarity off as reflection."""

        def moves(step: Step | None) -> bool:
            return step is not None and sign * (step.change["similarity"] or 0.0) > 0

        return [
            r if moves(r.baseline) else replace(r, baseline=None) for r in links if moves(r.link)
        ]

    subsets = {
        "all links": links,
        **{k: [r for r in links if r.kind == k] for k in ("verify", "revise", "reject")},
        **{f"to a {_TRUTHS[t]} claim": [r for r in links if r.truth is t] for t in (True, False)},
        "nearer the prompt": moving(1),
        "further from it": moving(-1),
    }
    fits: dict[str, tuple[Statistic, Inputs]] = {
        "slope on nearing the prompt": (coefficient(0), lambda step: [step.change["similarity"]]),
        "correlation with it": (correlation, lambda step: [step.change["similarity"]]),
        "weight of the last claim": (coefficient(0), lambda s: [s.continuity, s.similarity]),
        "weight of the prompt": (coefficient(1), lambda s: [s.continuity, s.similarity]),
    }
    return [
        *((label, own, mean, lambda _: ()) for label, own in subsets.items() if own),
        *((label, links, *how) for label, how in fits.items()),
    ]


def _changes(links: Sequence[Revisit], name: str) -> Table:
    rows: list[list[Cell]] = []
    for label, chosen, statistic, inputs in _analyses(links):
        pairs = [
            (own, other)
            for r in chosen
            if (own := _row(r.group, r.link, name, inputs))
            and (other := _row(r.group, r.baseline, name, inputs))
        ]
        matched, others = [own for own, _ in pairs], [other for _, other in pairs]
        figures = fit(statistic, matched), fit(statistic, others), fit(statistic, matched, others)
        rows.append([label, len(pairs), *figures])
    sign = "lower" if name == "entropy" else "higher"
    return Table(
        f"Change in {name} across a reflection link ({sign} is more confident)",
        ("", "pairs", "link", "baseline", "link - baseline"),
        rows,
        _NOTE if name == MEASURES[-1] else "",
    )


def _every_link(links: Sequence[Revisit]) -> Table:
    rows: list[list[Cell]] = []
    for label, chosen, statistic, inputs in _analyses(links):
        found = [
            [row for r in chosen if (row := _row(r.group, r.link, name, inputs))]
            for name in MEASURES
        ]
        rows.append([label, max(map(len, found)), *(fit(statistic, own) for own in found)])
    return Table(
        "Change across every reflection link, with a baseline or without",
        ("", "links", *MEASURES),
        rows,
        "These changes include those of repetition, position and truth.",
    )


def _row(group: str, step: Step | None, name: str, inputs: Inputs) -> Row | None:
    values = [*inputs(step), step.change[name]] if step else [None]
    known = [value for value in values if value is not None]
    return (group, known) if len(known) == len(values) else None
