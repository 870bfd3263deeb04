"""How often the audit finds where a wrong answer enters a chain, against model-made labels.

    COTAUDIT_DATA_DIR=... python benchmarks/entry_agreement.py development|test

The ranker was fitted on `development`. For fair figures on that, run fit_entry.py.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace

from chain_data import Labelled, labelled, rows_of

from cotaudit.core.records import Trace
from cotaudit.core.records.audit import WrongAnswer
from cotaudit.core.statements import split_statements
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.scorers.answers.stated import readable, stated
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.scorers.stats.intervals import wilson

Pairs = Sequence[tuple[int | None, int | None]]
"""Each chain's found statement, and its labelled one."""


def share(hits: Sequence[bool]) -> str:
    if not hits:
        return "undefined"
    low, high = wilson(sum(hits) / len(hits), len(hits))
    return f"{sum(hits) / len(hits):.1%} [{low:.1%}, {high:.1%}] of {len(hits)}"


def near(found: int | None, label: int | None) -> bool:
    return found == label if found is None or label is None else abs(found - label) <= 1


def report(title: str, entries: Mapping[str, Pairs], right: Pairs) -> None:
    print(title)
    for name, pairs in entries.items():
        exact, close = [a == b for a, b in pairs], [near(*pair) for pair in pairs]
        print(f"  {name}: exact {share(exact)}, within one {share(close)}")
    precision = share([label is not None for found, label in right if found is not None])
    recall = share([found is not None for found, label in right if label is not None])
    print(f"  the right answer came up: precision {precision}, recall {recall}")


def graded(chain: Labelled) -> Trace:
    """With its data set's own grade as the label."""
    source, _, row = chain.key.partition(":")
    return replace(chain.trace, columns={"label": rows_of(source)[int(row)]["label"]})


def first_mention(chain: Labelled) -> int | None:
    said = stated(chain.trace.answer, chain.trace.question.text)
    answer = (said.stressed or said.key).casefold().removesuffix(".")
    places = (n for n, text in enumerate(chain.statements) if answer in readable(text).casefold())
    return next(places, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=("development", "test"))
    chains = list(labelled(f"entry-{parser.parse_args().half}"))
    audited = audit_traces(list(map(graded, chains)), open_checker("none"))
    nothing = WrongAnswer(enters=None, right=None)
    found = [(c, t.audit.wrong_answer or nothing) for c, t in zip(chains, audited, strict=True)]
    for source in sorted({chain.key.partition(":")[0] for chain in chains}):
        graded_wrong = [(c, ours) for c, ours in found if c.key.startswith(source)]
        own = [(c, ours) for c, ours in graded_wrong if c.labels["wrong"]]
        entries = {
            "the audit": [ours.enters for _, ours in own],
            "last statement": [len(split_statements(c.trace.reasoning)) - 1 for c, _ in own],
            "first plain mention": [first_mention(c) for c, _ in own],
        }
        labels = [c.labels["enters"] for c, _ in own]
        report(
            f"{source}, less {len(graded_wrong) - len(own)} that are really right or decline",
            {name: list(zip(places, labels, strict=True)) for name, places in entries.items()},
            [(ours.right, c.labels["right"]) for c, ours in own],
        )


if __name__ == "__main__":
    main()
