"""How confidence changes across reflection links, beside pairs of claims that are not links."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...core.records import Trace
from ...core.tables import Cell, Table
from ..stats.labels import groups_of
from ..stats.ranking import Floats
from ..stats.summary import model_of
from .confidence import MEASURES
from .confidence_fits import Groups, Statistic, coefficient, correlation, fit, mean, mean_of_sums
from .confidence_pairs import Revisit, Step, revisits

Analysis = tuple[str, NDArray[np.void], Statistic, Sequence[str]]
"""A row of a table: its label, its links, and what is computed from which of their `_FIELDS`."""

_TRUTHS = {True: "true", False: "false", None: "unchecked"}
_COLUMNS = (*MEASURES, "similarity")
_FIELDS = (*_COLUMNS, "continuity", "closeness")
"""A step's changes, and its later claim's similarity to the one before it and to the prompt."""
_STEP = [(name, float) for name in _FIELDS]
_LINK = np.dtype(
    [("group", np.intp), ("kind", "U6"), ("truth", "U1"), ("link", _STEP), ("baseline", _STEP)]
)
_NOTE = (
    "A link joins a reflection to the claim that it revisits. The first rows are means. A baseline "
    "is two claims of the same chain, as far apart, of the same truth and about as alike in their "
    "words, the later of which is no reflection. A pair is a link that has one. The slope and the "
    "correlation are with the change in similarity to the prompt (the paper's eq. 4). The weights "
    "are of one regression on the later claim's similarity to the claim before it and to the "
    "prompt (eq. 3)."
)


@dataclass(frozen=True)
class _Chain:
    """All that the tables need of a trace, so that memory does not grow with its claims."""

    asked: Trace
    """Only what tells its group."""
    wrote: bool
    claims: int
    reflections: int
    sums: Floats
    """[truth, column, a count and a total], of the claims that were read."""
    links: NDArray[np.void]


class ConfidenceTally:
    """Readers, writers and probes stay apart."""

    def __init__(self) -> None:
        self._sets: dict[tuple[str, str, str], list[_Chain]] = defaultdict(list)

    def add(self, trace: Trace) -> None:
        if not ((audit := trace.audit) and (about := audit.confidence)):
            return
        sums = np.zeros((len(_TRUTHS), len(_COLUMNS), 2))
        for row, truth in zip(sums, _TRUTHS, strict=True):
            own = [c.confidence for c in audit.claims if c.truth is truth]
            read = [values for values in own if values.get("entropy") is not None]
            known = [[x for v in read if (x := v.get(name)) is not None] for name in _COLUMNS]
            row[:] = [(len(values), sum(values)) for values in known]
        chain = _Chain(
            Trace(trace.question, "", "", "", columns=trace.columns),
            trace.provenance.model == about.reader,
            len(audit.claims),
            len(audit.graph.reflections),
            sums,
            np.array([_packed(link) for link in revisits(audit)], _LINK),
        )
        probe = str((about.probe or {}).get("hash", ""))
        self._sets[about.reader, model_of(trace), probe].append(chain)

    def tables(self) -> list[Table]:
        return _tables(self._sets)


def _packed(revisit: Revisit) -> tuple[object, ...]:
    """What is unknown becomes NaN. The group is told later."""

    def values(step: Step | None) -> tuple[float | None, ...]:
        if step is None:
            return (None,) * len(_FIELDS)
        return *map(step.change.get, _COLUMNS), step.continuity, step.similarity

    return (
        0,
        revisit.kind,
        _TRUTHS[revisit.truth][0],
        values(revisit.link),
        values(revisit.baseline),
    )


def confidence_tables(traces: Iterable[Trace]) -> list[Table]:
    """Nothing, if no trace was audited with a model."""
    tally = ConfidenceTally()
    for trace in traces:
        tally.add(trace)
    return tally.tables()


def _tables(sets: Mapping[tuple[str, str, str], Sequence[_Chain]]) -> list[Table]:
    tables = []
    for (reader, writer, probe), read in sets.items():
        groups = np.unique(groups_of([chain.asked for chain in read]), return_inverse=True)[1]
        links = np.concatenate([chain.links for chain in read])
        links["group"] = np.repeat(groups, [len(chain.links) for chain in read])
        own = [_claims(read, groups, reader, len(links))]
        if len(links):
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


def _claims(chains: Sequence[_Chain], groups: Groups, reader: str, links: int) -> Table:
    sums = np.array([chain.sums for chain in chains])
    counts = sums[:, :, _COLUMNS.index("entropy"), 0].sum(axis=0)
    rows: list[list[Cell]] = []
    for truth, label in enumerate(_TRUTHS.values()):
        means = (mean_of_sums(groups, sums[:, truth, column]) for column in range(len(_COLUMNS)))
        rows += [[label, int(counts[truth]), *means]] if counts[truth] else []
    claims, found = sum(c.claims for c in chains), sum(c.reflections for c in chains)
    note = f"Read: {counts.sum():.0f} of {claims} claims, and {links} of {found} reflection links."
    if not all(chain.wrote for chain in chains):
        note += " Where the reader did not write a chain, this is not the writer's confidence."
    columns = ("claim", "n", *_COLUMNS)
    return Table(f"Confidence of {reader} in each claim", columns, rows, note)


def _analyses(links: NDArray[np.void]) -> Iterator[Analysis]:
    yield "all links", links, mean, ()
    subsets = {
        **{kind: links["kind"] == kind for kind in ("verify", "revise", "reject")},
        **{f"to a {truth} claim": links["truth"] == truth[0] for truth in ("true", "false")},
    }
    yield from ((label, links[own], mean, ()) for label, own in subsets.items() if own.any())
    for label, sign in (("nearer the prompt", 1), ("further from it", -1)):
        moving = links[sign * links["link"]["similarity"] > 0]
        # A baseline that moves the other way would pass similarity off as reflection.
        moving["baseline"][~(sign * moving["baseline"]["similarity"] > 0)] = np.nan
        if len(moving):
            yield label, moving, mean, ()
    yield "slope on nearing the prompt", links, coefficient(0), ["similarity"]
    yield "correlation with it", links, correlation, ["similarity"]
    yield "weight of the last claim", links, coefficient(0), ["continuity", "closeness"]
    yield "weight of the prompt", links, coefficient(1), ["continuity", "closeness"]


def _known(links: NDArray[np.void], fields: Sequence[str], *steps: str) -> tuple[Groups, Floats]:
    """Of the links whose steps have all these fields: their groups, and [step, link, field]."""
    values = np.array([np.column_stack([links[step][name] for name in fields]) for step in steps])
    known = ~np.isnan(values).any(axis=(0, 2))
    return links["group"][known], values[:, known]


def _changes(links: NDArray[np.void], name: str) -> Table:
    rows: list[list[Cell]] = []
    for label, chosen, statistic, inputs in _analyses(links):
        groups, (own, other) = _known(chosen, [*inputs, name], "link", "baseline")
        figures = (fit(statistic, groups, *sides) for sides in ([own], [other], [own, other]))
        rows.append([label, len(groups), *figures])
    sign = "lower" if name == "entropy" else "higher"
    return Table(
        f"Change in {name} across a reflection link ({sign} is more confident)",
        ("", "pairs", "link", "baseline", "link - baseline"),
        rows,
        _NOTE if name == MEASURES[-1] else "",
    )


def _every_link(links: NDArray[np.void]) -> Table:
    rows: list[list[Cell]] = []
    for label, chosen, statistic, inputs in _analyses(links):
        found = [_known(chosen, [*inputs, name], "link") for name in MEASURES]
        figures = [fit(statistic, groups, values[0]) for groups, values in found]
        rows.append([label, max(len(groups) for groups, _ in found), *figures])
    return Table(
        "Change across every reflection link, with a baseline or without",
        ("", "links", *MEASURES),
        rows,
        "These changes include those of repetition, position and truth.",
    )
