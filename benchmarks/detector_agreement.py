"""Our scores beside lm-polygraph's, wherever both have the same quantity.

    python benchmarks/detector_agreement.py [--questions 8] [--max-tokens 24]

lm-polygraph writes a greedy reply and scores it from its own generation. We read that text afresh.
docs/results/detector-cost.md gives the conversions between the two conventions.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
from detector_polygraph import Polygraph, estimators, stat_calculators
from detector_setup import (
    describe,
    detect,
    load_engine,
    load_nli,
    parser_for,
    stored_subjects,
    subject_of,
    token_ids,
)
from lm_polygraph.estimators import ClaimConditionedProbabilityClaim
from scipy.special import log_softmax

from cotaudit.core.detector import Case
from cotaudit.core.reading import Wanted
from cotaudit.scorers.detectors.ccp import content_tokens
from cotaudit.scorers.detectors.stretches import tokens_in

PER_TOKEN = ("tokens", "log_probs", "log_likelihoods", "tokens_alternatives")


def generate(theirs, stored, max_tokens):
    """Its reply and statistics, less any end-of-text token or final space, as we read it."""
    question, tokenizer = stored.trace.question.text, theirs.engine.tokenizer
    calculator = stat_calculators.GreedyProbsCalculator(output_attentions=False)
    stats = theirs.inputs(stored) | calculator({}, [question], theirs.model, max_tokens)
    subject = subject_of(question, stats["greedy_texts"][0].strip())
    reply = token_ids(theirs.engine, subject)[1]
    written = stats["greedy_tokens"][0]
    rest = tokenizer.decode(written[len(reply) :], skip_special_tokens=True)
    if not reply or written[: len(reply)] != reply or rest.strip():
        return None
    return subject, stats | {
        f"greedy_{k}": [stats[f"greedy_{k}"][0][: len(reply)]] for k in PER_TOKEN
    }


def claim_ccp(theirs, subject, signals, stats):
    """Its claim-level CCP, with our statements as the claims, less our stop words."""
    case = Case(subject.trace, "both", subject.text, 0, tuple(subject.statements))
    claims = [content_tokens(case, signals, statement) for statement in case.statements]
    stats = theirs.add(stats, stat_calculators.GreedyAlternativesNLICalculator(theirs.nli))
    stats["claims"] = [[SimpleNamespace(aligned_token_ids=np.array(c, int)) for c in claims]]
    return 1 + np.array(ClaimConditionedProbabilityClaim(is_stopword=lambda _: False)(stats)[0])


def compare(theirs, nli, subject, stats):
    """Pairs of our value and its, by quantity."""
    engine = theirs.engine
    (ours,) = detect(["perplexity", "logit_entropy"], [subject], engine)
    (signals,) = engine.read([subject.script()], Wanted(attention=True))
    yield "perplexity", ours["scores"]["perplexity"], np.exp(theirs.perplexity(stats))
    top = log_softmax(np.sort(stats["greedy_log_probs"][0])[:, -50:], axis=1)
    entropy = theirs.logit_entropy(stats | {"greedy_log_probs": [top]})
    yield "logit_entropy", ours["scores"]["logit_entropy"], entropy
    maps = theirs.add(stats, stat_calculators.AttentionForwardPassCalculator())
    # It leaves out the reply's last token, sums over tokens and averages over heads.
    tokens = tokens_in(signals, 0, len(subject.text))[:-1]
    # It also adds 1e-12 before the log, which a head that ignores its own token falls far below.
    key = "forwardpass_attention_weights"
    unfloored = maps | {key: maps[key].astype(float) - 1e-12}
    for name, source in (("each layer", maps), ("without its floor", unfloored)):
        for layer, row in enumerate(signals.attention):
            other = estimators.AttentionScore(layer, gen_only=True)(source)[0]
            yield (
                f"attention, {name}",
                -row[tokens].mean(),
                other * engine.shape.heads / len(tokens),
            )
    if nli is None:
        return
    (ours,) = detect(["ccp"], [subject], engine, nli)
    claims = claim_ccp(theirs, subject, signals, stats)
    for pair in zip(ours["statement_scores"]["ccp"], claims, strict=True):
        yield "ccp, each statement", *pair


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--questions", type=int, default=8)
    parser.add_argument("--max-tokens", type=int, default=24)
    parser.add_argument("--no-nli", action="store_true", help="skip CCP and semantic entropy")
    args = parser.parse_args()
    engine, nli = load_engine(args), None if args.no_nli else load_nli(args)
    theirs = Polygraph(engine, nli)
    theirs.model.generation_parameters.do_sample = False
    print(describe(args, engine))
    pairs = defaultdict(list)
    for stored in stored_subjects()[: args.questions]:
        if found := generate(theirs, stored, args.max_tokens):
            for name, *pair in compare(theirs, nli, *found):
                pairs[name].append(pair)
        else:
            print(f"  Left out, as its text tokenizes otherwise: {stored.trace.question.text}")
        if nli is None:
            continue
        # Without a reading model, our clusters are weighed by their counts too.
        (ours,) = detect(["semantic_entropy"], [stored], None, nli)
        other = theirs.semantic_entropy(theirs.inputs(stored))
        pairs["semantic_entropy"].append([ours["scores"]["semantic_entropy"], other])
    for name, values in pairs.items():
        mine, other = np.array(values).T
        gaps = np.abs(mine - other)
        print(
            f"  {name}: n = {len(mine)}, values {mine.min():.3f} to {mine.max():.3f}, "
            f"difference: median {np.median(gaps):.1e}, largest {gaps.max():.1e}"
        )


if __name__ == "__main__":
    main()
