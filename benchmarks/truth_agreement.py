"""How many of the labelled false claims the audit finds, and how many of its findings are right.

    python benchmarks/truth_agreement.py NAME... [--judge JUDGE]

NAME is that of data/chains/truth-NAME.jsonl, such as `development`. Intervals resample RFCs.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from audit_agreement import Event, figures, show
from chain_data import FOLDER, Labelled, labelled

from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import derive_seed
from cotaudit.core.records.audit import Claim
from cotaudit.harness.auditing.auditor import AuditOptions, open_auditor
from cotaudit.scorers.audit.facts import home_of
from cotaudit.scorers.rfc.record import RELATIONS

NOT_ON_RECORD = ("content", "premise", "other")
"""The labelled attributes that are no fact of an RFC's record."""
KINDS = ("subject", "title", "exists", "date", "author", "status", "relation", "cites")
COLUMN = "Share"
FOLDS = 3


def fold_of(chain: Labelled) -> int:
    return derive_seed("truth", home_of(chain.trace.question)) % FOLDS


def development(without: int | None = None) -> list[Labelled]:
    """The chains that weights are fitted on."""
    chains = (*labelled("truth-development"), *labelled("truth-written-development"))
    return [chain for chain in chains if fold_of(chain) != without]


def false_places(chain: Labelled) -> dict[str, set[int]]:
    """The statements with a false label, by its kind."""
    places = defaultdict(set)
    for place, _, attribute, truth, _ in chain.labels["facts"]:
        if truth is False:
            kind = attribute.removeprefix("not-").rstrip("123")
            places["relation" if kind in RELATIONS else kind].add(place)
    return places


def events(chain: Labelled, claims: Sequence[Claim]) -> Iterator[Event]:
    """`claims` are the reasoning's and then the answer's."""
    claims, places = claims[: len(chain.statements)], false_places(chain)
    flagged = {place for place, claim in enumerate(claims) if claim.truth is False}
    false = set().union(*places.values())
    on_record = set().union(*(at for kind, at in places.items() if kind not in NOT_ON_RECORD))
    first = min(flagged, default=None)
    trials = {
        "First error, of any kind": [first == min(false)] if false else [],
        # An earlier finding that is right, but of another kind, does not count against it.
        "First false RFC fact": (
            [min(flagged - (false - on_record), default=None) == min(on_record)]
            if on_record
            else []
        ),
        "False RFC claims found": [place in flagged for place in on_record],
        **{f"False RFC claims found: {k}": [at in flagged for at in places[k]] for k in KINDS},
        "False premises found": [place in flagged for place in places["premise"]],
        "Precision": [place in false for place in flagged],
        "Precision of claims called true": [
            place not in false for place, claim in enumerate(claims) if claim.truth
        ],
        "Chains with no false claim that are flagged": [] if false else [bool(flagged)],
        "Coverage of assertions": [
            claim.truth is not None for claim in claims if claim.asserted or claim.truth is not None
        ],
    }
    return ((row, COLUMN, right) for row, outcomes in trials.items() for right in outcomes)


def report(name: str, chains: Sequence[Labelled], claims: Sequence[Sequence[Claim]]) -> None:
    slices: dict[str, dict[str, list[Event]]] = defaultdict(lambda: defaultdict(list))
    for chain, found in zip(chains, claims, strict=True):
        trace, seen = chain.trace, list(events(chain, found))
        mode = "thinking" if trace.reasoning else "direct"
        for part in ("all", mode, trace.task.removeprefix("rfc_halluc_") or "no task"):
            slices[part][home_of(trace.question) or chain.key] += seen
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for part, groups in slices.items():
        for row, cells in figures(list(groups.values())).items():
            table[row][part] = cells[COLUMN]
    print(f"\n## {name}: {sum(len(c.statements) for c in chains)} statements, {len(chains)} chains")
    show(table, *sorted(slices, key=lambda part: (part != "all", part.startswith(("ty", "c")))))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--judge", help="as for `cotaudit audit`")
    parser.add_argument(
        "--fold", type=int, choices=range(FOLDS), help="only the chains that a fit was `--without`"
    )
    args = parser.parse_args()
    for name in args.names:
        if not (FOLDER / f"truth-{name}.jsonl").is_file():
            parser.error(f"There is no truth-{name}.jsonl in {FOLDER}.")
    auditor = open_auditor(AuditOptions(args.judge))
    for name in args.names:
        chains = [c for c in labelled(f"truth-{name}") if args.fold in (None, fold_of(c))]
        start = time.process_time()
        audits = [trace.audit for trace in auditor([chain.trace for chain in chains])]
        seconds = time.process_time() - start
        claims = [[*audit.claims, *audit.answer_claims] for audit in audits]
        report(name, chains, claims)
        speed = sum(map(len, claims)) / seconds
        print(f"\n{speed:.0f} statements a second of CPU time, with the loading of models.")


if __name__ == "__main__":
    try:
        main()
    except CotauditError as error:
        raise SystemExit(str(error)) from None
