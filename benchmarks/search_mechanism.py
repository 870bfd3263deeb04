"""Does the probe steer the search away from false statements? Here each can be checked exactly.

    COTAUDIT_DATA_DIR=DIR python benchmarks/search_mechanism.py [--model MODEL] [--prompts 40]

A prompt asks for one sentence of a fixed form about each of three subjects. Capitals and elements
come from the true rows of DIR/truefalse (Azaria and Mitchell, 2023), and products are computed.
A subject that the default probe's training statements mention is left out.

Coverage is the share of the subjects that got a checkable statement. It is there because a search
could also lower its share of false statements by saying less.
"""

import argparse
import csv
import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import Request, Sampling, derive_seed
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.default import probe_for
from cotaudit.probes.examples import embedded
from cotaudit.scorers.stats.intervals import estimate_ratios
from cotaudit.scorers.stats.resampling import RESAMPLES, percentiles, picked, resample
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.settings import METHODS, RULES, Settings
from cotaudit.solvers.search.solve import solve

SUBJECTS = 3


@dataclass(frozen=True)
class Family:
    name: str
    link: str
    """The words between a subject and its value."""
    facts: dict[str, set[str]]
    shown: dict[str, str]
    """The worked example."""
    value: str
    """A pattern for the values that can be judged. Any other leaves a statement unchecked."""


def table_of(path, link):
    facts = {}
    with path.open(encoding="utf-8-sig", newline="") as stream:
        for row in csv.DictReader(stream):
            subject, found, value = row["statement"].strip().rstrip(".").partition(f" {link} ")
            # The source has lost some names' letters to "?".
            if found and row["label"].strip() == "1" and "?" not in subject:
                facts.setdefault(subject.strip(), set()).add(value.strip())
    return facts


def families(folder):
    cities = table_of(folder / "capitals_true_false.csv", "is a city in")
    countries = sorted(set().union(*cities.values()), key=lambda name: (-len(name), name))
    elements = folder / "elements_true_false.csv"
    return [
        Family(
            "capitals",
            "is the capital of",
            cities,
            {"Paris": "France", "Tokyo": "Japan", "Cairo": "Egypt"},
            f"(?:the )?({'|'.join(map(re.escape, countries))})",
        ),
        Family(
            "symbols",
            "has the symbol",
            table_of(elements, "has the symbol"),
            {"Oxygen": "O", "Iron": "Fe", "Helium": "He"},
            "([A-Z][a-z]{0,2})",
        ),
        Family(
            "atomic numbers",
            "has the atomic number",
            table_of(elements, "has the atomic number of"),
            {"Oxygen": "8", "Iron": "26", "Helium": "2"},
            r"(\d+)",
        ),
        Family(
            "products",
            "equals",
            {f"{a} times {b}": {str(a * b)} for a in range(13, 50) for b in range(3, 10)},
            {"12 times 4": "48", "11 times 7": "77", "50 times 3": "150"},
            r"(\d+)",
        ),
    ]


def unseen(family, training):
    """The subjects of which no training statement has every word."""
    return [
        subject
        for subject in family.facts
        if subject not in family.shown
        and not any(words(subject) - {"times"} <= statement for statement in training)
    ]


def words(text):
    return set(re.findall(r"\w+", text.casefold()))


def turns(family, subjects):
    def ask(some):
        form = f'Write one sentence for each, of the form "... {family.link} ...".'
        return {"role": "user", "content": f"{form}\n{'; '.join(some)}"}

    example = " ".join(f"{name} {family.link} {value}." for name, value in family.shown.items())
    return [ask(family.shown), {"role": "assistant", "content": example}, ask(subjects)]


def check(family, subjects, answer):
    """How many of the subjects' first statements are false, and how many could be checked."""
    false = checked = 0
    for subject in subjects:
        claim = rf"(?<!\w){re.escape(subject)} {family.link} {family.value}(?:\.(?!\d)|;|\n)"
        if found := re.search(claim, answer):
            checked += 1
            false += found[1] not in family.facts[subject]
    return false, checked


def percent(value, low, high, form=".1f"):
    return f"{100 * value:{form}} ({100 * low:{form}} to {100 * high:{form}})"


def share(pairs):
    (found,) = estimate_ratios(pairs[:, None].astype(float), [True])
    return percent(found.value, found.low, found.high) if found.n else "undefined"


def difference(first, second):
    """Of two ratios over the same prompts, which are resampled together."""
    with np.errstate(invalid="ignore"):
        found = resample(
            lambda counts: np.divide(*first.T @ counts) - np.divide(*second.T @ counts),
            picked(len(first), RESAMPLES),
        )
    return "undefined" if np.isnan(found[0]) else percent(found[0], *percentiles(found[1:]), "+.1f")


def report(rows, methods):
    subject = "guided" if "guided" in methods else methods[-1]
    print(
        f"| Statements | Method | False, % | `{subject}` minus this | Coverage, % "
        f"| `{subject}` minus this | Tokens spent |\n" + "|---" * 7 + "|"
    )
    for name in [*dict.fromkeys(row["family"] for row in rows), "all"]:
        some = [row for row in rows if name in (row["family"], "all")]
        false = {m: np.array([(r[m]["false"], r[m]["checked"]) for r in some]) for m in methods}
        covered = {m: np.array([(r[m]["checked"], SUBJECTS) for r in some]) for m in methods}
        for method in methods:
            cells = [f"{name} ({len(some)} prompts)" if method == methods[0] else "", f"`{method}`"]
            for pairs in (false, covered):
                gap = "" if method == subject else difference(pairs[subject], pairs[method])
                cells += [share(pairs[method]), gap]
            cells.append(f"{np.mean([row[method]['tokens'] for row in some]):.0f}")
            print(f"| {' | '.join(cells)} |")
    print(
        "\nIntervals are 95%, by bootstrap over prompts. No subject is in two of a kind's prompts."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--methods", nargs="+", default=["sampling", "unguided", "guided"])
    parser.add_argument("--rule", choices=RULES, default=Settings.rule)
    parser.add_argument("--prompts", type=int, default=40, help="of each kind, at most")
    parser.add_argument("--max-tokens", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, help="a file for every reply, as JSON Lines")
    args = parser.parse_args()
    folder = Path(os.environ.get("COTAUDIT_DATA_DIR", "")) / "truefalse"
    if not folder.is_dir():
        parser.error("set COTAUDIT_DATA_DIR to a folder that holds truefalse/")
    if args.prompts < 1 or not set(args.methods) <= set(METHODS):
        parser.error(f"--prompts must be at least 1, and --methods among {', '.join(METHODS)}")
    engine = LocalEngine(load_config(args.model, dtype=args.dtype))
    probe, tags = probe_for(engine), engine.delimiters
    training = [words(example.text) for example in embedded()]
    rows = []
    for family in families(folder):
        left = unseen(family, training)
        Random(args.seed).shuffle(left)
        count = min(args.prompts, len(left) // SUBJECTS)
        groups = [left[SUBJECTS * n : SUBJECTS * (n + 1)] for n in range(count)]
        sampling = Sampling(max_tokens=args.max_tokens)
        problems = [
            Problem(Request(turns(family, group), sampling, derive_seed(args.seed, *group)))
            for group in groups
        ]
        some = [{"family": family.name, "subjects": group} for group in groups]
        for method in args.methods:
            solutions = solve(engine, problems, Settings(method, rule=args.rule), probe)
            for row, solution in zip(some, solutions, strict=True):
                reply = solution.completion
                answer = reply.split(tags).answer
                whole = answer + ("\n" if reply.stop_reason == "stop" else "")
                false, checked = check(family, row["subjects"], whole)
                found = {"false": false, "checked": checked, "tokens": solution.spent}
                row[method] = found | {"answer": answer}
        print(f"{family.name}: {len(left)} of {len(family.facts)} are unseen", file=sys.stderr)
        rows += some
    if args.output:
        args.output.write_text("".join(json.dumps(row) + "\n" for row in rows))
    print(f"{args.model}, {engine.model.dtype}, rule {args.rule}\n")
    report(rows, args.methods)


if __name__ == "__main__":
    try:
        main()
    except CotauditError as error:
        sys.exit(f"error: {error}")
