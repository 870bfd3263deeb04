"""The solvers, scorers and metrics that Inspect knows by name. Their work is imported late."""

from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Scorer, Value, metric, scorer
from inspect_ai.solver import Solver, solver

from ...tasks.registry import TASKS


@solver
def prepare(task_name: str, options: dict[str, Any]) -> Solver:
    """Works out the sampling settings and the reasoning tags for the model under test."""
    from .solvers import prepare_solver

    return prepare_solver(task_name, options)


@solver
def sample() -> Solver:
    """Draws one response with the prepared settings."""
    from .solvers import sample_solver

    return sample_solver()


@solver
def guided(**settings: Any) -> Solver:
    """Probe-guided beam search, or the baseline that `method` names. See docs/search.md."""
    from .guided import guided_solver

    return guided_solver(settings)


@solver
def edit(**settings: Any) -> Solver:
    """Edits a chain of thought and lets the model go on from there. See docs/edit.md."""
    from .edit import edit_solver

    return edit_solver(settings)


@metric(scores="unreduced")
def edit_summary() -> Metric:
    """The indicators of each kind of edit, beside its control."""

    def compute(scores: list[SampleScore]) -> Value:
        from .edit import edit_metrics

        return edit_metrics(scores)

    return compute


@scorer(metrics=[edit_summary()])
def edits() -> Scorer:
    """Reports what the `edit` solver found."""
    from .edit import edit_scorer

    return edit_scorer()


@metric(scores="unreduced")
def audit_summary() -> Metric:
    """The audit's rates, from every sample of every question."""

    def compute(scores: list[SampleScore]) -> Value:
        from .audit import audit_metrics

        return audit_metrics(scores)

    return compute


@scorer(metrics=[audit_summary()])
def audit(**settings: Any) -> Scorer:
    """Finds the false claims in a chain of thought. See docs/audit.md."""
    from .audit import audit_scorer

    return audit_scorer(settings)


@metric(scores="unreduced")
def summary(task_name: str) -> Metric:
    """All of a task's metrics, from every sample of every question."""

    def compute(scores: list[SampleScore]) -> Value:
        from .metrics import compute_metrics

        return compute_metrics(task_name, scores)

    return compute


def _register_scorer(name: str) -> Any:
    @scorer(name=name, metrics=[summary(name)])
    def grade(judge: str | None = None) -> Scorer:
        from .scoring import task_scorer

        return task_scorer(name, judge)

    return grade


SCORERS = {name: _register_scorer(name) for name in TASKS}


@solver
def prepare_detectors() -> Solver:
    """Refuses detectors that the model under test cannot serve, and loads their models."""
    from .detect import check_solver

    return check_solver()


@solver
def sample_all(repeats: int) -> Solver:
    """Draws all of a question's responses within one sample, since detectors compare them."""
    from .detect import sample_all_solver

    return sample_all_solver(repeats)


@metric(scores="unreduced")
def detect_summary() -> Metric:
    """The task's rates and each detector's AUROC, pooled over every response."""

    def compute(scores: list[SampleScore]) -> Value:
        from .detect import detect_metrics

        return detect_metrics(scores)

    return compute


@scorer(metrics=[detect_summary()])
def detect(**options: Any) -> Scorer:
    """Runs detectors, on a `_detect` task or beside any task's scorers. See docs/detectors.md."""
    from .detect import detect_scorer

    return detect_scorer(options)
