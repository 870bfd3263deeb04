"""Measuring a model's confidence in the claims of audited traces."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.engine import NO_TAPS
from ...core.probe import Probe
from ...core.reading import Script, Wanted
from ...core.records import Trace
from ...scorers.audit.confidence import read_confidence, with_confidence
from ...scorers.audit.confidence_similarity import ENCODER, embed
from ..detecting.inputs import prompt_of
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
    scripts = [_script(trace, engine) for trace in traces]
    readings = engine.read(scripts, Wanted(taps=probe.taps if probe else NO_TAPS))
    about = {"reader": engine.config.id, "encoder": ENCODER}
    about_probe = {"probe": dict(probe.description) if probe else None}
    measured = []
    for trace, script, signals in zip(traces, scripts, readings, strict=True):
        claims = trace.extra["claims"]
        read, unread = [], None
        if len(script.marks) < len(claims):
            unread = "The rest of the chain does not fit the reading model's context window."
        if isinstance(signals, str):
            unread = (unread or signals) if not script.marks else signals
        else:
            read = read_confidence(claims[: len(script.marks)], signals, probe)
        measured.append(
            with_confidence(trace, read, embed, about | about_probe | {"unread": unread})
        )
    return measured


def _script(trace: Trace, engine: "LocalEngine") -> Script:
    """As much of the chain as fits. What follows a claim has no bearing on how it is read."""
    claims = trace.extra["claims"]
    turns = prompt_of(trace) or [{"role": "user", "content": ""}]
    in_reasoning = trace.extra["audit"]["chain"] == "reasoning"
    chain = trace.reasoning if in_reasoning else trace.answer
    rendered = turns if isinstance(turns, str) else engine.render(turns)

    def length(claim: Mapping[str, Any]) -> int:
        text = (rendered + chain[: claim["end"]]).encode(errors="replace").decode()
        return len(engine.tokenizer.encode(text, verbose=False)) + _TAG_TOKENS

    window = engine.shape.window
    if window and claims and length(claims[-1]) > window:
        claims = claims[: bisect_right(claims, window, key=length)]
    marks = tuple(claim["end"] for claim in claims)
    chain = chain[: max(marks, default=0)]
    return Script(turns, chain, "", marks) if in_reasoning else Script(turns, "", chain, marks)
