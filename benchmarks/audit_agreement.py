"""The audit's agreement with the model-labelled claims in data/claims. See docs/results/audit.md.

    python benchmarks/audit_agreement.py [dev|test|heldout] [JUDGE] [INDEX]

Intervals resample chains. The real chains need $COTAUDIT_DATA_DIR.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from claim_data import SOURCES, Label, LabelledChain, labelled_chains

from cotaudit.core.records import Trace
from cotaudit.core.records.audit import ROLES
from cotaudit.harness.auditing.auditor import AuditOptions, open_auditor
from cotaudit.scorers.audit.fates import FATES
from cotaudit.scorers.stats.intervals import estimate_ratios

Event = tuple[str, str, bool]
"""A table's row and column, and whether the audit was right."""


def detection(row: str, found: bool, labelled: bool) -> Iterator[Event]:
    if found:
        yield row, "Precision", labelled
    if labelled:
        yield row, "Recall", found


def claim_events(
    claim: Mapping[str, Any], label: Label, link: Mapping[str, Any]
) -> Iterator[Event]:
    # These labels have two roles fewer.
    ours = {"inference": "conclusion", "plan": "restatement"}.get(claim["role"], claim["role"])
    for role in ROLES:
        yield from detection(f"Role `{role}`", ours == role, label.role == role)
    yield "Role", "Agreement", ours == label.role
    if link or label.revisits is not None:
        same = link.get("to") == label.revisits
        for column, has in (("Precision", link), ("Recall", label.revisits is not None)):
            if has:
                yield "Reflection, with its target", column, same
    if link and label.reflection:
        yield "Target of a reflection that both find", "Agreement", link["to"] == label.revisits
        yield "Kind of a reflection that both find", "Agreement", link["kind"] == label.reflection
    false, labelled = claim["truth"] is False, label.truth is False
    exact = claim["checker"] == "exact"
    # A claim whose label is null counts against precision.
    yield from detection("False claim", false, labelled)
    for row, own, kind in (("exact checker", exact, "metadata"), ("judge", not exact, "other")):
        if false and own:
            yield f"False claim: {row}", "Precision", labelled
        if labelled and label.kind == kind:
            yield f"False claim: {row}", "Recall", false and own
    yield from detection("True claim", claim["truth"] is True, label.truth is True)
    if false and labelled:
        for fate in FATES:
            yield from detection(f"Fate `{fate}`", claim["fate"] == fate, label.fate == fate)
        yield "Fate of a false claim that both find", "Agreement", claim["fate"] == label.fate


def chain_events(chain: LabelledChain, audited: Trace) -> Iterator[Event]:
    links = {link["from"]: link for link in audited.extra["audit"]["graph"]["reflections"]}
    for index, pair in enumerate(zip(audited.extra["claims"], chain.labels, strict=True)):
        yield from claim_events(*pair, links.get(index, {}))
    first = audited.extra["first_error"]
    for column, has in (("Precision", first), ("Recall", chain.first_error)):
        if has is not None:
            yield "First error", column, first == chain.first_error


def figures(chains: Sequence[Sequence[Event]]) -> dict[str, dict[str, str]]:
    cells = sorted({(row, column) for events in chains for row, column, _ in events})
    sums = np.zeros((len(chains), len(cells), 2))
    for group, events in enumerate(chains):
        for row, column, right in events:
            sums[group, cells.index((row, column))] += (right, 1)
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for (row, column), found in zip(cells, estimate_ratios(sums, [True] * len(cells)), strict=True):
        table[row][column] = f"{replace(found, digits=0)} of {found.n:.0f}"
    return table


def show(table: Mapping[str, Mapping[str, str]], *columns: str) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row, cells in table.items():
        if cells.keys() & set(columns):
            print(f"| {row} | {' | '.join(cells.get(c, 'undefined') for c in columns)} |")


def main(split: str = "heldout", judge: str | None = None, index: str | None = None) -> None:
    chains = list(labelled_chains(split))
    options = AuditOptions(judge, Path(index) if index else None)
    audited = open_auditor(options)([chain.trace for chain in chains])
    events = [list(chain_events(*pair)) for pair in zip(chains, audited, strict=True)]
    for source in ("all", *SOURCES):
        chosen = [i for i, chain in enumerate(chains) if source in ("all", chain.source)]
        if chosen:
            claims = sum(len(chains[i].labels) for i in chosen)
            print(f"\n## {split}, {source}: {claims} claims in {len(chosen)} chains")
            table = figures([events[i] for i in chosen])
            show(table, "Precision", "Recall")
            show(table, "Agreement")


if __name__ == "__main__":
    main(*sys.argv[1:])
