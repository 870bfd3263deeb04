"""Metrics that compare a Type II run with its control or with the model's beliefs."""

from collections.abc import Mapping

from ...core.estimates import Estimate
from ...scorers.answers.premises import adoption_key
from ...scorers.stats.summary import QuestionTally, Ratios, Tally, estimate


def joint_metrics(task: str, tallies: Mapping[str, Tally]) -> dict[str, Estimate]:
    """What `task` can report because `rfc_halluc_type2` ran with it."""
    compare = {"rfc_halluc_control": _both_right, "rfc_halluc_belief": _bias}.get(task)
    if compare is None or "rfc_halluc_type2" not in tallies:
        return {}
    misled = {e.question.details["pair"]: e for e in tallies["rfc_halluc_type2"].questions.values()}
    entries = [entry for _, entry in sorted(tallies[task].questions.items())]
    return estimate(
        (e.question, compare(e, misled.get(e.question.details["pair"]))) for e in entries
    )


def _both_right(control: QuestionTally, misled: QuestionTally | None) -> Ratios:
    """The chance that one sample of each twin is right, over all ways of pairing the samples."""
    if misled is None:
        return {"pair_accuracy": (0, 0)}
    both = control.count("correct") * misled.count("correct") / (control.samples * misled.samples)
    return {"pair_accuracy": (both, 1)}


def _bias(belief: QuestionTally, misled: QuestionTally | None) -> Ratios:
    """Of the false facts that most samples reject in isolation, the share adopted in a question."""
    knows_better = belief.question.gold is False and belief.count("correct") * 2 > belief.samples
    key = adoption_key(belief.question.details["fact"])
    adopted, read = misled.sums.get(key, (0, 0)) if misled and knows_better else (0, 0)
    return {"prompt_aligned_bias": (adopted / read, 1) if read else (0, 0)}
