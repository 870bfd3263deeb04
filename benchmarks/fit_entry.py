"""Fits the ranker that finds where an answer enters a chain, and cross-validates it by question.

COTAUDIT_DATA_DIR=... python benchmarks/fit_entry.py
"""

from dataclasses import dataclass, replace

import numpy as np
from chain_data import labelled
from entry_agreement import report
from safetensors.numpy import save_file
from scipy.optimize import minimize

from cotaudit.core.generation import derive_seed
from cotaudit.scorers.audit.answers import WEIGHTS, candidates, case_of

FOLDS = 5
NEIGHBOUR = 0.3
"""What a statement beside the labelled one counts for."""
SHARED, OWN, BIAS = 1.0, 3.0, 0.03
"""Penalties: on the weights that both answers share, and on the right answer's departures."""


@dataclass(frozen=True)
class Example:
    key: str
    fold: int
    right: bool
    places: list[int]
    features: np.ndarray
    label: int | None


def examples() -> list[Example]:
    found = []
    for chain in labelled("entry-development"):
        if not chain.labels["wrong"]:
            continue
        case = case_of(replace(chain.trace, columns={"label": 1}))
        question = chain.trace.question.text
        sides = ("enters", case.given, case.gold), ("right", case.gold, case.given)
        for name, answer, rival in sides:
            rows = dict(candidates(question, chain.statements, answer, rival))
            features = np.array(list(rows.values()), float)
            fold, label = derive_seed("entry", question) % FOLDS, chain.labels[name]
            found.append(Example(chain.key, fold, name == "right", list(rows), features, label))
    return found


def fit(data: list[Example]) -> np.ndarray:
    """A softmax over a chain's candidates and "none", whose score is 0."""
    blocks, credits = [], []
    for one in data:
        near = {} if one.label is None else {one.label + d: NEIGHBOUR ** abs(d) for d in (-1, 0, 1)}
        credit = [*(near.get(place, 0) for place in one.places), float(one.label is None)]
        if one.places and any(credit):
            blocks.append(np.pad(np.kron([1, one.right], one.features), ((0, 1), (0, 0))))
            credits += credit
    x, y, sizes = np.vstack(blocks), np.array(credits), list(map(len, blocks))
    starts, width = np.cumsum(sizes) - sizes, x.shape[1] // 2
    penalty = np.repeat([SHARED, OWN], width)
    penalty[[0, width]] = BIAS

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(x @ w)
        whole, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * y, starts)
        slope = x.T @ (odds / np.repeat(whole, sizes) - odds * y / np.repeat(good, sizes))
        return np.log(whole / good).sum() + penalty @ w**2 / 2, slope + penalty * w

    shared, own = minimize(loss, np.zeros(2 * width), jac=True, method="L-BFGS-B").x.reshape(2, -1)
    return np.array([shared, shared + own], np.float32)


def predict(one: Example, weights: np.ndarray) -> int | None:
    odds = np.exp(one.features @ weights[int(one.right)]) if one.places else np.zeros(1)
    return one.places[odds.argmax()] if odds.sum() > 1 else None


def main() -> None:
    data = examples()
    fitted = [fit([one for one in data if one.fold != fold]) for fold in range(FOLDS)]
    for source in ("frames", "simpleqa", ""):
        own = [one for one in data if one.key.startswith(source)]
        wrong, right = (
            [(predict(one, fitted[one.fold]), one.label) for one in own if one.right == side]
            for side in (False, True)
        )
        report(f"{source or 'all'}, the ranker alone, cross-validated", {"ranker": wrong}, right)
    save_file({"weights": fit(data)}, WEIGHTS)


if __name__ == "__main__":
    main()
