"""Fits the classifier that tells whether a description is of an RFC, and cross-validates it.

    python benchmarks/fit_subjects.py [--without FOLD] [--output FILE]

True and foreign descriptions weigh the same in all, and each true one also stands as a foreign one
of another RFC. So it learns neither how often a model is wrong, nor how a wrong one writes.
"""

import argparse
from pathlib import Path
from random import Random

import numpy as np
from chain_data import FOLDER, read
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from truth_agreement import FOLDS, development
from type1_agreement import print_table, share_row

from cotaudit.scorers.rfc.meanings import HEADS
from cotaudit.scorers.rfc.subject import FITS, SubjectCheck
from cotaudit.tasks.rfc.library import load_library

CAUTION = 0.7
"""Scales the log-odds where words alone decide, which err more."""
Described = tuple[str, int, str]
"""A description, an RFC, and true, false or swapped."""


def descriptions(without: int | None) -> list[Described]:
    found = [
        (quote.strip('*"`'), rfc, "true" if truth else "false")
        for chain in development(without)
        for _, rfc, attribute, truth, quote in chain.labels["facts"]
        if attribute == "subject" and truth is not None
    ]
    written = read(FOLDER.parent / "type1/subjects.jsonl")
    found += [(row[kind], row["rfc"], kind) for row in written for kind in ("true", "false")]
    issued = load_library().rfcs
    found = [each for each in dict.fromkeys(found) if each[1] in issued]
    true, random = [each for each in found if each[2] == "true"], Random(0)
    pairs = zip(true, random.sample(true, len(true)), strict=True)
    return found + [(one[0], other[1], "swapped") for one, other in pairs if one[1] != other[1]]


def head(signals: np.ndarray, kinds: np.ndarray, embedded: bool) -> np.ndarray:
    """The weights, and then the bias."""
    foreign, mean, spread = kinds != "true", signals.mean(0), signals.std(0)
    weights = np.where(kinds == "swapped", 0.5, 1.0)
    weights[foreign] *= weights[~foreign].sum() / weights[foreign].sum()
    model = LogisticRegression(C=0.3, max_iter=1000).fit(
        (signals - mean) / spread, foreign, weights
    )
    slopes = model.coef_[0] / spread
    return np.append(slopes, model.intercept_[0] - slopes @ mean) * (1 if embedded else CAUTION)


def fit(described: list[Described], model: bool) -> np.ndarray:
    subjects = SubjectCheck(load_library(), model)
    pairs = [(text, subjects.library.rfcs[number]) for text, number, _ in described]
    subjects.prepare(pairs)
    found = [subjects.signals(*pair) for pair in pairs]
    weighed = np.array([signals is not None for signals in found])
    signals = np.array([signals for signals in found if signals is not None])
    _, numbers, kinds = map(np.array, zip(*described, strict=True))
    odds = np.zeros(len(signals))
    for fitted, scored in GroupKFold(10).split(signals, groups=numbers[weighed]):
        weights = head(signals[fitted], kinds[weighed][fitted], model)
        odds[scored] = signals[scored] @ weights[:-1] + weights[-1]
    # The rest are settled by their words, or name no subject.
    every = np.zeros(len(pairs))
    every[~weighed] = [subjects.foreignness(*pairs[i]) or 0 for i in np.flatnonzero(~weighed)]
    every[weighed] = odds
    bars = [subjects.bar(*pair) for pair in pairs]
    print(f"Cross-validated by RFC, {'with the model' if model else 'by words alone'}:\n")
    rows = [
        share_row(f"{kind}, {verdict}", list(given[kinds == kind]))
        for kind in ("true", "false", "swapped")
        for verdict, given in (("found foreign", every >= bars), ("found to fit", every <= FITS))
    ]
    print_table(["Descriptions", "Count", "Share", "95% Wilson interval"], rows)
    return head(signals, kinds[weighed], model).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--without", type=int, choices=range(FOLDS), metavar="FOLD")
    parser.add_argument("--output", type=Path, default=HEADS)
    args = parser.parse_args()
    described = descriptions(args.without)
    save_file({"model": fit(described, True), "words": fit(described, False)}, args.output)


if __name__ == "__main__":
    main()
