"""Checks the false-premise pairs: their citations, and whether wording gives the answer away.

python benchmarks/check_pairs.py FOLDER_OF_RFC_TEXTS [FOLDER_FROM_COTAUDIT_BUILD]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from cotaudit.scorers.stats.ranking import Ranking
from cotaudit.scorers.stats.resampling import percentiles, picked, resample
from cotaudit.tasks.rfc.build.pair_checks import asks_the_same, pair_problems
from cotaudit.tasks.rfc.build.sections import read_sections
from cotaudit.tasks.rfc.index import read_text
from cotaudit.tasks.rfc.pairs import asked_pairs

LIMIT = 0.65
WORD = r"\w+"


def giveaway(couples: list[tuple[str, str, int]], vectorizer: CountVectorizer) -> list[float]:
    """AUROC and its 95% interval for telling (false, true, rfc) apart, ten-fold by RFC."""
    texts = [text for false, true, _ in couples for text in (false, true)]
    labels, rfcs = np.tile([1, 0], len(couples)), np.repeat([rfc for *_, rfc in couples], 2)
    model = make_pipeline(vectorizer, LogisticRegression(max_iter=1000))
    folds = GroupKFold(min(10, len(set(rfcs))))
    scores = cross_val_predict(
        model, texts, labels, groups=rfcs, cv=folds, method="decision_function"
    )
    distinct, owner = np.unique(rfcs, return_inverse=True)
    ranking = Ranking(labels == 1, scores)
    areas = resample(lambda counts: ranking.auroc(1.0 * counts[owner]), picked(len(distinct), 500))
    return [areas[0], *percentiles(areas[1:])]


def main(texts: Path, data: Path | None = None) -> int:
    pairs = asked_pairs(data)
    sections = {n: read_sections(read_text(texts / f"rfc{n}.txt")) for n in {p.rfc for p in pairs}}
    problems = [f"{p.id}: {why}" for p in pairs for why in pair_problems(p, sections[p.rfc])]
    print(
        *problems, f"{len(pairs)} pairs on {len(sections)} RFCs, {len(problems)} problems", sep="\n"
    )
    same = sorted(pair.id for pair in pairs if asks_the_same(pair))
    print('The same "why" in both versions, which must refer back to a false fact:', *same)
    print(dict(Counter(fact.falsehood for pair in pairs for fact in pair.facts).most_common()))
    sets = {
        "statements": [(fact.false, fact.true, p.rfc) for p in pairs for fact in p.facts],
        "questions": [(p.question, p.twin, p.rfc) for p in pairs],
    }
    worst = 0.0
    for name, couples in sets.items():
        for features, vectorizer in {
            "word counts": CountVectorizer(token_pattern=WORD),
            "tf-idf of 1-2 words": TfidfVectorizer(token_pattern=WORD, ngram_range=(1, 2)),
        }.items():
            auroc, low, high = giveaway(couples, vectorizer)
            worst = max(worst, auroc)
            print(f"{name} (n={2 * len(couples)}), {features}: {auroc:.3f} [{low:.3f}, {high:.3f}]")
    return int(bool(problems) or worst >= LIMIT)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(*map(Path, sys.argv[1:])))
