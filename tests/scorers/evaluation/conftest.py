import numpy as np
import pytest

from cotaudit.core.records import Question, Trace
from cotaudit.core.records.parsing import findings_in


def _traces(labels, scores, groups=None, layers=None, subsets=None, parts=("both",), **detection):
    """Traces as `cotaudit detect` leaves them. `layers` holds [rows, layers] for a detector."""
    traces = []
    for row, label in enumerate(labels):
        found = {name: None if np.isnan(s[row]) else float(s[row]) for name, s in scores.items()}
        by_layer = {
            name: {str(layer): float(value) for layer, value in enumerate(values[row])}
            for name, values in (layers or {}).items()
        }
        extra = {
            "label": None if label is None else int(label),
            "scores": found,
            "detection": {
                "version": 1,
                "part": parts[-1],
                "reader": "tiny",
                "parts": {p: {"scores": found, "layers": by_layer, "errors": {}} for p in parts},
                "cost": {name: {"seconds": 0.5, "calls": {"read": 1}} for name in scores},
                **detection,
            },
        }
        group = "" if groups is None else f"g{groups[row]}"
        subset = "" if subsets is None else subsets[row]
        question = Question(f"q{row}", f"Question {row}?", subset=subset, group=group)
        traces.append(Trace(question, "Text.", "", "Text.", **findings_in(extra)))
    return traces


@pytest.fixture
def scored():
    return _traces
