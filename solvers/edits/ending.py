"""An answer of its own from a model without reasoning tags.

After an edit that answers the question such a model often just stops. The edit is not its
answer, so it is cued for one. The same rule holds for the control.
"""

from dataclasses import replace

from ...core.generation import Completion, Request
from ...core.records import Trace
from ...core.statements import first_statement_end, split_statements

_ANSWER_TOKENS = 32


def needs_cue(reply: Trace) -> bool:
    """It ended by itself, outside any reasoning, and no answer can be found in it."""
    withheld = not reply.response and reply.stop_reason != "stop"
    if reply.reasoning or reply.truncated or withheld:
        return False
    return reply.verdict.outcome == "unscored" if reply.verdict else not reply.answer


def cue_request(request: Request, reply: Trace, cue: str) -> Request:
    limit = min(request.sampling.max_tokens, _ANSWER_TOKENS)
    written = (request.prefill + reply.response).rstrip()
    return replace(
        request,
        sampling=replace(request.sampling, max_tokens=limit),
        prefill=f"{written}\n\n{cue}" if written else cue,
    )


def with_conclusion(reply: Trace, cue: str, ending: Completion) -> Trace | None:
    """The reply as a chain, with the cued sentence as its answer. None if there is none."""
    if not split_statements(ending.text):
        return None
    end = first_statement_end(ending.text)
    answer = cue + ending.text[:end].rstrip()
    return replace(
        reply,
        response=f"{reply.response.rstrip()}\n\n{answer}",
        reasoning=reply.answer,
        answer=answer,
        stop_reason="stop" if end else ending.stop_reason,
        verdict=None,
    )
