"""Saying "I don't know" in place of a doubtful answer."""

from dataclasses import replace

from ...core.errors import ConfigError
from ...core.generation import Completion
from ...core.reasoning import Delimiters
from ...core.records.provenance import DECLINED
from .problems import Solution


def decline(solution: Solution, threshold: float | None, tags: Delimiters) -> Solution:
    """A request that failed stays a failure: it is not the model that does not know."""
    reply = solution.completion
    if threshold is None or reply.failure or reply.withheld:
        return solution
    if solution.confidence is None:
        raise ConfigError(
            "This method declines by its tokens' log-probabilities, and the server gave none. "
            "method=self_consistency needs only text."
        )
    details = {**solution.details, "abstain_below": threshold}
    if solution.confidence >= threshold:
        return replace(solution, details=details)
    details["withheld"] = {
        "text": tags.join(reply.reasoning, reply.text),
        "tokens": reply.tokens,
        "stop_reason": reply.stop_reason,
        "forced": solution.forced,
    }
    said = Completion(
        f"{tags.closing if reply.opened else ''}{DECLINED}",
        "stop",
        bool(reply.opened),
        prompt_tokens=reply.prompt_tokens,
        in_force=reply.in_force,
    )
    return replace(solution, completion=said, forced=None, details=details)
