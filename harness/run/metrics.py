"""A summary as the flat list of numbers that both frameworks print."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...core.estimates import Estimate
from ...core.visible import metric_label
from ...scorers.audit.tables import AuditTally
from ...scorers.stats.summary import BOUNDS, F_SCORE, GROUP_F_SCORE, TOKENS, Summary

_F_SCORES = (F_SCORE, GROUP_F_SCORE)
_, _AT_MOST = BOUNDS["hallucination_rate"]
_WITH_ERRORS = (*_F_SCORES, "accuracy", "hallucination_rate")
MAIN = (
    *(name + end for name in _WITH_ERRORS for end in ("", "_stderr")),
    *("abstention_rate", "unscored_rate", "truncation_rate", "constant_accuracy"),
    *("prompt_aligned_bias", TOKENS, "n_traces"),
)
"""A task's rows. lm-eval makes a column of the standard errors, and Inspect rows."""
_AUDIT_HEADLINE = ("error_rate", "false_of_checked", "coverage", "claims")
_HIGHER_IS_BETTER = {
    **dict.fromkeys((*_F_SCORES, "accuracy_attempted"), True),
    **dict.fromkeys(("accuracy", "completeness", "pair_accuracy", "correction_rate"), True),
    **dict.fromkeys(("hallucination_rate", "unscored_rate", "truncation_rate"), False),
    **dict.fromkeys(("consistently_wrong", "adoption_rate", "false_objection_rate"), False),
    **dict.fromkeys(("prompt_aligned_bias", "fabrication_rate", _AT_MOST), False),
}


def flatten(summary: Summary, detail: str = "main") -> dict[str, float]:
    """Names such as `accuracy`, `accuracy_stderr`, `accuracy_ci_low` and `accuracy/date`."""
    flat: dict[str, float] = {}
    for name, estimate in summary.overall.items():
        flat |= estimate.flat(name)
    flat |= {"n_questions": summary.questions, "n_traces": summary.traces}
    for judge, count in summary.judges.items():
        flat[f"judged_by/{metric_label(judge)}"] = count
    # A lone subset would only repeat the overall figures.
    subsets = summary.subsets if len(summary.subsets) > 1 else {}
    for subset, estimates in subsets.items():
        for name, estimate in estimates.items():
            flat |= estimate.flat(f"{name}/{metric_label(subset)}")
    return shown(flat, MAIN, detail)


def shown(flat: Mapping[str, float], main: Iterable[str], detail: str) -> dict[str, float]:
    """The main metrics in their order, and for `all` the others after them."""
    first = {name: flat[name] for name in main if name in flat}
    return {**first, **flat} if detail == "all" else first


def flatten_audit(tally: AuditTally, detail: str = "main") -> dict[str, float]:
    """Table 2's rows over all chains, and its main ones by verdict, as in `coverage/correct`."""
    flat: dict[str, float] = {}
    main: list[str] = []
    for (_, task), run in tally.runs.items():
        suffix = f"/{metric_label(task) or 'other'}" if len(tally.runs) > 1 else ""
        flat[f"n_traces{suffix}"] = run.overall.count
        for name, estimate in run.overall.estimates().items():
            flat |= estimate.flat(name + suffix, name in _AUDIT_HEADLINE)
        for outcome, sums in sorted(run.subsets.items()) if len(run.subsets) > 1 else ():
            estimates = sums.estimates()
            for name in _AUDIT_HEADLINE:
                flat |= estimates[name].flat(f"{name}{suffix}/{outcome.replace(' ', '_')}", False)
        main += [f"{name}{suffix}{end}" for name in _AUDIT_HEADLINE for end in ("", "_stderr")]
        main.append(f"n_traces{suffix}")
    return shown(flat, main, detail)


def higher_is_better(metric: str) -> bool | None:
    return _HIGHER_IS_BETTER.get(metric.partition("/")[0])


def as_json(summary: Summary) -> dict[str, Any]:
    """The whole summary, with null for what is undefined."""

    def plain(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
        return {name: estimate.as_json() for name, estimate in estimates.items()}

    return {
        "questions": summary.questions,
        "traces": summary.traces,
        "judges": dict(summary.judges),
        "overall": plain(summary.overall),
        "subsets": {subset: plain(estimates) for subset, estimates in summary.subsets.items()},
    }
