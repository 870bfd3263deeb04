"""Measuring a model's confidence in the claims of audited traces."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.engine import NO_TAPS
from ...core.probe import Probe
from ...core.reading import Script, Wanted
from ...core.records import Trace
from ...core.records.audit import Audit, Claim, Confidence
from ...probes.seen import refuse_seen
from ...scorers.audit.confidence import read_confidence, with_confidence
from ...scorers.audit.confidence_similarity import ENCODER, embed
from ...tasks.prompting import prompt_of
from ..models.backend import local_engine, open_generator
from ..models.catalog import load_config

if TYPE_CHECKING:
    from ...engine.local import LocalEngine

_TAG_TOKENS = 16


def open_confidence(model: str, probe: Path | None) -> Callable[[Sequence[Trace]], list[Trace]]:
    """With no probe named here or in the config, the model's default is trained once."""
    from ...probes.default import probe_for

    engine = local_engine(open_generator(load_config(model)), "Measuring confidence")
    chosen = probe_for(engine, probe)
    return lambda traces: add_confidence(traces, engine, chosen)


def add_confidence(
    traces: Sequence[Trace], engine: "LocalEngine", probe: Probe | None
) -> list[Trace]:
    for trace in traces:
        refuse_seen(probe, trace.question)
    audits = [trace.audit for trace in traces if trace.audit]
    scripts = [_script(trace, audit, engine) for trace, audit in zip(traces, audits, strict=True)]
    readings = engine.read(scripts, Wanted(taps=probe.taps if probe else NO_TAPS))
    described = dict(probe.description) if probe else None
    about = Confidence(version=1, reader=engine.config.id, encoder=ENCODER, probe=described)
    measured = []
    for trace, audit, script, signals in zip(traces, audits, scripts, readings, strict=True):
        read, unread = [], None
        if len(script.marks) < len(audit.claims):
            unread = "The rest of the chain does not fit the reading model's context window."
        if isinstance(signals, str):
            unread = (unread or signals) if not script.marks else signals
        else:
            read = read_confidence(audit.claims[: len(script.marks)], signals, probe)
        audit = with_confidence(audit, trace.question.text, read, embed, about.but(unread=unread))
        measured.append(replace(trace, audit=audit))
    return measured


def _script(trace: Trace, audit: Audit, engine: "LocalEngine") -> Script:
    """As much of the chain as fits. What follows a claim has no bearing on how it is read."""
    claims = audit.claims
    turns = prompt_of(trace) or [{"role": "user", "content": ""}]
    in_reasoning = audit.chain == "reasoning"
    chain = trace.reasoning if in_reasoning else trace.answer
    rendered = turns if isinstance(turns, str) else engine.render(turns)

    def length(claim: Claim) -> int:
        text = (rendered + chain[: claim.end]).encode(errors="replace").decode()
        return len(engine.tokenizer.encode(text, verbose=False)) + _TAG_TOKENS

    window = engine.shape.window
    if window and claims and length(claims[-1]) > window:
        claims = claims[: bisect_right(claims, window, key=length)]
    marks = tuple(claim.end for claim in claims)
    chain = chain[: max(marks, default=0)]
    return Script(turns, chain, "", marks) if in_reasoning else Script(turns, "", chain, marks)
