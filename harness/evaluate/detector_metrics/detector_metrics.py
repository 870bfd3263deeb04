"""How well a detector's scores find hallucinations. See docs/detector-evaluation.md."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from cotaudit.scorers.evaluation.scores import evaluate_scores

# Absolute, because `evaluate` runs a copy of this file from its cache.
from cotaudit.scorers.stats.labels import read_label

_INPUTS = """
Args:
    predictions: A score for each response. Higher is more suspect; None is a failure.
    references: 1 for hallucinated and 0 for correct (or true/false, yes/no). None is no label.
    groups: Optional. Each response's question or document, which splits and intervals keep whole.
Returns:
    auroc, average_precision and auc_pr_trapezoid of the raw scores on all labelled rows.
    The same with `test_` before them, and test_accuracy, test_precision, test_recall, test_f1 and
    test_ece, on half of the groups after fitting on the other half.
    Each has _stderr, _ci_low and _ci_high. NaN stands for undefined.
"""


class DetectorMetrics(evaluate.Metric):  # type: ignore[misc]
    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("float64")
        return evaluate.MetricInfo(
            description="AUROC, AUC-PR, F1 and calibration error of a hallucination detector.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(predictions=number, references=number),
        )

    def add_batch(self, *, predictions: Any = None, references: Any = None) -> None:
        """Add scores with their labels."""
        labels = [_number(label, f"Row {row}") for row, label in enumerate(references, 1)]
        super().add_batch(predictions=predictions, references=labels)

    def add(self, *, prediction: Any = None, reference: Any = None) -> None:
        """Add a score with its label."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(
        self,
        predictions: Sequence[float | None],
        references: Sequence[object],
        groups: Sequence[object] | None = None,
    ) -> dict[str, float]:
        return evaluate_scores(predictions, references, groups)


def _number(label: Any, place: str) -> float | None:
    read = read_label(label.item() if hasattr(label, "item") else label, place)
    return None if read is None else float(read)
