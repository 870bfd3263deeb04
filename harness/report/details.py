"""What the page's script is told of each trace. Offsets are code points of `text`."""

from string import ascii_uppercase
from typing import Any

from ...core.records import Trace, Verdict
from ...core.records.audit import Audit, Claim
from ...core.records.detection import Calibrated, DetectorScores, ScoredStatement
from ...core.records.edits import Edit
from ...core.records.labels import LABEL_SOURCE, counted
from ...core.visible import LINES, visible
from ...scorers.detectors.cases import part_of
from ...scorers.stats.labels import label_of, read_label, subset_of
from ...scorers.stats.splitting import digest
from ...scorers.text.markers import chain_of
from .merging import Joined

_CLAIM = {"role", "truth", "checker", "evidence", "correction", "origin", "fate", "repeats"}
_CLAIM |= {"confidence", "look_up", "labeller", "opinion"}
_EDIT = {"type", "position", "control", "inserted", "response", "stop_reason", "verdict"}
_EDIT |= {"sample", "indicators"}
_SEARCH = {"method", "settings", "tokens_spent", "forced", "path", "chosen", "steps", "samples"}
_SEARCH |= {"confidence", "withheld"}
_UNCALIBRATED = Calibrated(probability=None, flagged=None)
_LEAD = 240
_PREVIEW = 240

Json = dict[str, Any]


def list_row(entry: Joined, run: int) -> Json:
    trace = entry.trace
    claims = [*trace.audit.claims, *trace.audit.answer_claims] if trace.audit else None
    flags = {
        "truncated": trace.truncated,
        "false claim": any(claim.truth is False for claim in claims or ()),
        "corrected or rejected error": any(
            claim.fate in ("corrected", "rejected") for claim in claims or ()
        ),
        "reflection link": trace.audit and trace.audit.graph.reflections,
        "detector scores": entry.detections,
        "edits": trace.edits and trace.edits.continuations,
        "search record": trace.provenance.search,
    }
    checked = [claim.truth for claim in claims or () if claim.truth is not None]
    return {
        "id": visible(trace.question.id),
        "key": digest(trace.question.text)[:8],
        "sample": trace.sample,
        "run": run,
        "task": visible(trace.task),
        "kind": visible(subset_of(trace)),
        "question": visible(" ".join(trace.question.text[:_PREVIEW].split())),
        "verdict": _outcome(trace),
        "claims": None if claims is None else len(claims),
        "checked": None if claims is None else len(checked),
        "false": checked.count(False) if checked else None,
        "scores": {visible(k): v for found in entry.detections for k, v in found.scores.items()},
        "flags": [name for name, present in flags.items() if present],
    }


def texts_of(trace: Trace) -> list[str]:
    """What a search looks through: the question and the `text`."""
    return [trace.question.text, part_of(trace, "both")]


def detail(entry: Joined) -> Json:
    trace, verdict, search = entry.trace, entry.trace.verdict, entry.trace.provenance.search
    text = part_of(trace, "both")
    answer_start, gold = len(text) - len(trace.answer), trace.question.gold
    units: list[Json] = []
    if audit := trace.audit:
        offset = 0 if audit.chain == "reasoning" else answer_start
        units = [_claim(claim, text, offset) for claim in audit.claims]
    claims = len(units)
    units += [_claim(claim, text, answer_start) for claim in audit.answer_claims] if audit else []
    for found in entry.detections:
        _add_scores(units, claims, text, found)
    return {
        "gold": trace.columns.get("source_gold") if gold is None else gold,
        "choices": _lettered(trace.question.details.get("choices")),
        "facts": trace.question.details.get("facts"),
        "label": read_label(trace.columns.get("label"), entry.place),
        "labelSource": visible(str(trace.columns.get(LABEL_SOURCE) or "")),
        "verdict": verdict and _verdict(verdict),
        "reasoningEnd": len(trace.reasoning),
        "answerStart": answer_start,
        "units": units,
        "audit": audit and _audit(audit),
        "detectors": [row for found in entry.detections for row in _detectors(found)],
        "edits": trace.edits and [_edit(trace, edit) for edit in trace.edits.continuations],
        "unedited": trace.edits and trace.edits.skipped,
        "search": search and search.model_dump(include=_SEARCH),
    }


def _outcome(trace: Trace) -> str:
    if verdict := counted(trace):
        return verdict.outcome
    return {1: "hallucinated", 0: "correct", None: "ungraded"}[label_of(trace)]


def _verdict(verdict: Verdict) -> Json:
    reason, judge = visible(verdict.reason, LINES), visible(verdict.judge)
    told = {"outcome": verdict.outcome, "extracted": verdict.extracted, "reason": reason}
    return told | {"judge": judge, "stances": verdict.details.get("facts")}


def _lettered(choices: object) -> object:
    if not isinstance(choices, list):
        return choices
    return "\n".join(f"{a}. {choice}" for a, choice in zip(ascii_uppercase, choices, strict=False))


def _unit(found: Claim | ScoredStatement, text: str, offset: int = 0) -> Json:
    start, end = found.start + offset, found.end + offset
    own = {} if start >= 0 and text[start:end] == found.text else {"text": found.text}
    return {"start": start, "end": end, **own}


def _claim(claim: Claim, text: str, offset: int) -> Json:
    known = {key: value for key, value in claim if key in _CLAIM and value not in (None, "", {})}
    flags = {key for key in ("look_up", "opinion") if not known[key]}
    return _unit(claim, text, offset) | {key: known[key] for key in known if key not in flags}


def _add_scores(units: list[Json], claims: int, text: str, found: DetectorScores) -> None:
    """Puts each statement's scores on the claim that it is, or else on a unit of its own."""
    statements = found.statements
    scores = {visible(k): v for k, v in found.statement_scores.items() if v}
    free: dict[tuple[Any, ...], list[Json]] = {}
    for unit in units:
        free.setdefault(_identity(unit, text), []).append(unit)
    for index, statement in enumerate(statements):
        own = _unit(statement, text)
        # An audit keeps a row's own statements one for one, wherever in the text they stand.
        given = claims == len(statements) and _words(units[index], text) == statement.text
        if given:
            own = units[index]
        elif same := free.get(_identity(own, text)):
            own = same.pop(0)
        else:
            units.append(own)
        own.setdefault("scores", {}).update({k: _short(v[index]) for k, v in scores.items()})


def _words(unit: Json, text: str) -> str:
    return str(unit.get("text", text[unit["start"] : unit["end"]]))


def _identity(unit: Json, text: str) -> tuple[Any, ...]:
    return unit["start"], unit["end"], _words(unit, text)


def _short(score: float | None) -> float | None:
    return None if score is None else float(f"{score:.5g}")


def _audit(audit: Audit) -> Json:
    """Its coverage takes in the final answer, as the list's counts do."""
    final = [claim for claim in audit.answer_claims if claim.asserted or claim.truth is not None]
    return {
        "claims": len(audit.claims),
        "firstError": audit.first_error,
        "wrongAnswer": audit.wrong_answer and audit.wrong_answer.as_json(),
        "keyErrors": audit.key_errors,
        "coverage": {
            "checked": audit.coverage.checked + sum(c.truth is not None for c in final),
            "assertions": audit.coverage.assertions + len(final),
        },
        "links": [link.as_json() for link in audit.graph.reflections],
        "dropped": audit.graph.dropped,
        "errorPath": audit.graph.error_path,
        "unread": audit.confidence and visible(audit.confidence.unread or "", LINES),
    }


def _detectors(found: DetectorScores) -> list[Json]:
    errors = found.parts[found.part].errors if found.part in found.parts else {}
    return [
        {"name": visible(name), "score": score, "part": found.part}
        | {"error": errors.get(name) and visible(errors[name], LINES)}
        | found.calibrated.get(name, _UNCALIBRATED).as_json()
        for name, score in found.scores.items()
    ]


def _edit(trace: Trace, edit: Edit) -> Json:
    lead = ("…" if edit.cut > _LEAD else "") + chain_of(trace)[max(0, edit.cut - _LEAD) : edit.cut]
    return edit.model_dump(include=_EDIT) | {"lead": lead}
