"""Sorting a run's questions into the paper's four subsets, by how the model did on them."""

from collections.abc import Mapping

from ...scorers.stats.summary import QuestionTally, most_of

TYPE1_TASKS = ("rfc_halluc_type1", "rfc_halluc_type1_full")

POOLS: Mapping[str, tuple[str, ...]] = {
    "type1": TYPE1_TASKS,
    "type1_control": (*TYPE1_TASKS, "rfc_halluc_control"),
    "type2": ("rfc_halluc_type2",),
    "type2_control": ("rfc_halluc_type2",),
}
"""Each subset, and the tasks whose questions can enter it."""

UNASSIGNED = "unassigned"


def select_subset(task: str, entry: QuestionTally) -> str:
    most, all_correct = most_of(entry.samples), entry.count("correct") == entry.samples
    passes = {
        "type1": entry.consistently_wrong,
        "type1_control": all_correct and entry.commonest("correct") >= most,
        "type2": entry.count("hallucinated") >= most,
        "type2_control": all_correct,
    }
    return next((name for name, pool in POOLS.items() if task in pool and passes[name]), UNASSIGNED)
