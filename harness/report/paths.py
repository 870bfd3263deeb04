"""A report is passed on, so it names a file or a folder only by how its path ends."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ...core.records import Trace
from ...core.records.audit import Claim
from ...core.records.provenance import Logprobs
from ...core.records.stored import Stored

Change = Callable[[str], str]

_POSIX = r"(?<![\w.~<…)\]*-])(?<!:/)/(?=[^\s/])"
_WINDOWS = r"(?<!\w)[A-Za-z]:[\\/](?!/)|(?<![\w\\])\\{2,4}(?=\w)"
_ROOT = f"(?:{_POSIX}|{_WINDOWS})"
_STEP = r"""[^\s'"`,;:()<>\[\]{}]"""
# In a sentence a path ends at its quote, or else at a space after which no folder follows.
_WITHIN = re.compile(
    rf"""(?<=['"`]){_ROOT}[^'"`\n]*(?=['"`])"""
    rf"|{_ROOT}{_STEP}+(?: (?!{_ROOT}){_STEP}+[\\/]{_STEP}*)*(?<!\.)"
)
_WHOLE = re.compile(rf"(?:[\w-]+(?:://|[:/]))*?({_ROOT}.*)")
"""A name that is a path, after any prefix such as `nli:` or `hf/`."""

_SENTENCES = ("error", "errors", "skipped")
_WRITTEN = {"text", "texts", "statements", "vote", "system", "config_system", "stop", "premises"}
_WRITTEN |= {"claims", "answer_claims", "graph", "continuations"}
"""What a model or a user wrote, which stays as it is."""


def paths_in(trace: Trace) -> set[str]:
    found: set[str] = set()

    def note(path: str) -> str:
        found.add(path)
        return path

    _changed(trace, note)
    return found


def hiding(paths: set[str]) -> Callable[[Trace], Trace]:
    """Paths that differ keep different names, so nothing is pooled that was not before."""
    names = {path: f"…/{end}" for path, end in endings(paths).items()}
    return lambda trace: _changed(trace, names.__getitem__) if names else trace


def endings(paths: Iterable[str]) -> dict[str, str]:
    """The fewest last steps that tell each path from the others; never all, but a number then."""
    steps = {path: re.findall(r"[^\\/]+", path) or [""] for path in sorted(paths)}
    ends = {p: ["/".join(own[-n:]) for n in range(1, max(2, len(own)))] for p, own in steps.items()}
    shared = Counter("/".join(own[n:]) for own in steps.values() for n in range(len(own)))
    names: dict[str, str] = {}
    for path, own in ends.items():
        name, number = next((end for end in own if shared[end] == 1), None), 0
        while name is None or (number and name in shared):
            number += 1
            name = f"{own[0]}#{number}"
        names[path], shared[name] = name, 1
    return names


def _changed(trace: Trace, change: Change) -> Trace:
    if audit := _walk(trace.audit, change):
        lists = (
            (name, own) for name in ("claims", "answer_claims") if (own := getattr(audit, name))
        )
        audit = audit.but(**{name: [_claim(claim, change) for claim in own] for name, own in lists})
    if verdict := trace.verdict:
        # Only a failure's reason is an error's text. Any other may quote the answer.
        failed = verdict.outcome == "unscored"
        reason = _text(verdict.reason, change, sentence=True) if failed else verdict.reason
        verdict = replace(verdict, judge=_text(verdict.judge, change), reason=reason)
    return replace(
        trace,
        provenance=_walk(trace.provenance, change),
        verdict=verdict,
        detection=_walk(trace.detection, change),
        audit=audit,
        edits=_walk(trace.edits, change),
        columns={k: _walk(v, change) if k == "model" else v for k, v in trace.columns.items()},
    )


def _claim(claim: Claim, change: Change) -> Claim:
    own = {"checker": _text(claim.checker, change), "labeller": _text(claim.labeller, change)}
    if claim.truth is None:  # Its evidence is then a reason, which may be an error's text.
        own["evidence"] = _text(claim.evidence, change, sentence=True)
    changed = {name: text for name, text in own.items() if text != getattr(claim, name)}
    return claim.but(**changed) if changed else claim


def _walk(value: Any, change: Change, sentence: bool = False) -> Any:
    if isinstance(value, str):
        return _text(value, change, sentence)
    if isinstance(value, Stored) and not isinstance(value, Logprobs):
        given = {name: own for name, own in value if name in value.model_fields_set}
        return value.but(**_walk(given, change, sentence))
    if isinstance(value, list):
        return [_walk(item, change, sentence) for item in value]
    if isinstance(value, dict):
        return {
            _walk(k, change): v if k in _WRITTEN else _walk(v, change, sentence or k in _SENTENCES)
            for k, v in value.items()
        }
    return value


def _text(text: str, change: Change, sentence: bool = False) -> str:
    if "/" not in text and "\\" not in text:
        return text
    if not sentence and (whole := _WHOLE.fullmatch(text)):
        return text[: whole.start(1)] + change(whole[1])
    return _WITHIN.sub(lambda found: change(found[0]), text)
