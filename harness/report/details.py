"""What the page's script is told of each trace. Offsets are code points of `text`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.errors import DataError
from ...core.records import Trace, Verdict
from ...core.visible import LINES, visible
from ...scorers.audit.auditing import AUDIT_VERSION, is_audited
from ...scorers.detectors.cases import part_of
from ...scorers.stats.labels import label_of, read_label, subset_of
from ...scorers.text.markers import chain_of
from .merging import Entry
from .stages import is_edited

_CLAIM = ("role", "truth", "checker", "evidence", "correction", "origin", "fate", "repeats")
_EDIT = ("type", "position", "control", "inserted", "response", "stop_reason", "verdict")
_LEAD = 240
_PREVIEW = 240

Json = dict[str, Any]


def list_row(entry: Entry, run: int) -> Json:
    trace = entry.trace
    claims = trace.extra["claims"] if is_audited(trace) else None
    links = trace.extra["audit"]["graph"]["reflections"] if claims else ()
    flags = {
        "truncated": trace.truncated,
        "false claim": any(claim["truth"] is False for claim in claims or ()),
        "corrected or rejected error": any(
            claim.get("fate") in ("corrected", "rejected") for claim in claims or ()
        ),
        "reflection link": bool(links),
        "detector scores": bool(entry.detections),
        "edits": is_edited(trace) and bool(trace.extra["edits"]),
        "search record": isinstance(trace.provenance.get("search"), dict),
    }
    checked = [claim["truth"] for claim in claims or () if claim["truth"] is not None]
    return {
        "id": visible(trace.question.id),
        "sample": trace.sample,
        "run": run,
        "task": visible(trace.task),
        "kind": visible(subset_of(trace)),
        "question": visible(" ".join(trace.question.text[:_PREVIEW].split())),
        "verdict": _outcome(trace),
        "claims": None if claims is None else len(claims),
        "checked": None if claims is None else len(checked),
        "false": checked.count(False) if checked else None,
        "scores": {visible(k): v for found in entry.detections for k, v in found["scores"].items()},
        "flags": [name for name, present in flags.items() if present],
    }


def texts_of(trace: Trace) -> list[str]:
    """What a search looks through: the question and the `text`."""
    return [trace.question.text, part_of(trace, "both")]


def detail(entry: Entry) -> Json:
    trace, verdict = entry.trace, entry.trace.verdict
    text = part_of(trace, "both")
    answer_start = len(text) - len(trace.answer)
    audit = trace.extra["audit"] if is_audited(trace) else None
    units: list[Json] = []
    if audit:
        if audit["version"] != AUDIT_VERSION:
            raise DataError(f"{entry.place}: cannot read audit version {audit['version']!r}.")
        offset = 0 if audit["chain"] == "reasoning" else answer_start
        units = [_claim(claim, text, offset) for claim in trace.extra["claims"]]
    claims = len(units)
    for found in entry.detections:
        _add_scores(units, claims, text, found)
    return {
        "gold": trace.question.gold,
        "facts": trace.question.details.get("facts"),
        "label": read_label(trace.extra.get("label"), entry.place),
        "verdict": verdict and _verdict(verdict),
        "reasoningEnd": len(trace.reasoning),
        "answerStart": answer_start,
        "units": units,
        "audit": audit and _audit(trace, audit, claims),
        "detectors": [row for found in entry.detections for row in _detectors(found)],
        "edits": [_edit(trace, row) for row in trace.extra["edits"]] if is_edited(trace) else None,
        "unedited": trace.extra["editing"].get("skipped") if is_edited(trace) else None,
        "search": _search(trace.provenance.get("search")),
    }


def _outcome(trace: Trace) -> str:
    if trace.verdict:
        return trace.verdict.outcome
    return {1: "hallucinated", 0: "correct", None: "ungraded"}[label_of(trace)]


def _verdict(verdict: Verdict) -> Json:
    reason, judge = visible(verdict.reason, LINES), visible(verdict.judge)
    return {"extracted": verdict.extracted, "reason": reason, "judge": judge}


def _unit(found: Mapping[str, Any], text: str, offset: int = 0) -> Json:
    start, end = int(found["start"]) + offset, int(found["end"]) + offset
    own = {} if start >= 0 and text[start:end] == found["text"] else {"text": str(found["text"])}
    return {"start": start, "end": end, **own}


def _claim(claim: Mapping[str, Any], text: str, offset: int) -> Json:
    known = {key: claim[key] for key in (*_CLAIM, "confidence") if claim.get(key) not in (None, "")}
    return _unit(claim, text, offset) | known | {"role": str(claim["role"])}


def _add_scores(units: list[Json], claims: int, text: str, found: Mapping[str, Any]) -> None:
    """Puts each statement's scores on the claim that it is, or else on a unit of its own."""
    statements = (found.get("detection") or {}).get("statements") or ()
    scores = {visible(k): v for k, v in (found.get("statement_scores") or {}).items() if v}
    free: dict[tuple[Any, ...], list[Json]] = {}
    for unit in units:
        free.setdefault(_identity(unit, text), []).append(unit)
    for index, statement in enumerate(statements):
        own = _unit(statement, text)
        # An audit keeps a row's own statements one for one, wherever in the text they stand.
        given = claims == len(statements) and _words(units[index], text) == statement["text"]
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


def _audit(trace: Trace, audit: Mapping[str, Any], claims: int) -> Json:
    graph, first = audit["graph"], trace.extra.get("first_error")
    named: Sequence[int] = [
        *(link[end] for link in graph["reflections"] for end in ("from", "to")),
        *(index for branch in graph["dropped"] for index in branch),
        *(*graph["error_path"], *audit["key_errors"], *([] if first is None else [first])),
    ]
    if outside := [index for index in named if index not in range(claims)]:
        raise IndexError(f"no claim {outside[0]!r}")
    return {
        "claims": claims,
        "firstError": first,
        "keyErrors": audit["key_errors"],
        "coverage": dict(audit["coverage"]),
        "links": graph["reflections"],
        "dropped": graph["dropped"],
        "errorPath": graph["error_path"],
    }


def _detectors(found: Mapping[str, Any]) -> list[Json]:
    record = found.get("detection") or {}
    part = record.get("part", "both")
    errors = (record.get("parts") or {}).get(part, {}).get("errors") or {}
    calibrated = record.get("calibrated") or {}
    return [
        {"name": visible(name), "score": score, "part": visible(part)}
        | {"error": errors.get(name) and visible(str(errors[name]), LINES)}
        | {key: (calibrated.get(name) or {}).get(key) for key in ("probability", "flagged")}
        for name, score in found["scores"].items()
    ]


def _edit(trace: Trace, row: Mapping[str, Any]) -> Json:
    cut = row["cut"]
    lead = ("…" if cut > _LEAD else "") + chain_of(trace)[max(0, cut - _LEAD) : cut]
    return {key: row.get(key) for key in _EDIT} | {
        "lead": lead,
        "sample": row.get("sample", 0),
        "indicators": dict(row["indicators"]),
    }


def _search(record: object) -> Json | None:
    if not isinstance(record, dict):
        return None
    kept = ("method", "settings", "tokens_spent", "forced", "path", "chosen")
    return {key: record.get(key) for key in kept} | {
        "steps": [list(map(dict, step)) for step in record.get("steps", ())],
        "samples": list(map(dict, record.get("samples", ()))),
    }
