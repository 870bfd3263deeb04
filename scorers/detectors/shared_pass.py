"""The one pass of a reading model that serves every detector and every part."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.detector import PARTS, Needs, Part
from ...core.engine import Taps
from ...core.generation import Messages
from ...core.reading import Reader, Script, Signals, Wanted
from ...core.reasoning import Split
from .cases import Subject, part_of

Likelihood = dict[Part, float] | str
"""A response's mean token log-probability in each part that it has, or why it cannot be read."""

_REMEMBERED = 50_000


def joint_wish(needs: Sequence[Needs], parts: Sequence[Part], probe: Taps) -> Wanted:
    wishes = [need.reading for need in needs if need.reading]
    taps = [probe, *(wish.taps for wish in wishes)]
    return Wanted(
        alternatives=max((wish.alternatives for wish in wishes), default=0),
        attention=any(wish.attention for wish in wishes),
        spectral=tuple(parts) if any(wish.spectral for wish in wishes) else (),
        taps=Taps(
            residual=tuple(sorted({layer for tap in taps for layer in tap.residual})),
            heads=tuple(sorted({layer for tap in taps for layer in tap.heads})),
        ),
    )


def as_wished(signals: Signals, needs: Needs) -> Signals:
    """Without the further alternatives that another detector asked for."""
    count = needs.reading.alternatives if needs.reading else 0
    kept = [others[:count] for others in signals.alternatives] if count else ()
    return replace(signals, alternatives=kept)


class SharedPass:
    """Reads traces and their samples. A sample that is also a trace is seldom read twice."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._likelihoods: dict[int, Likelihood] = {}

    def traces(self, subjects: Sequence[Subject], wanted: Wanted) -> list[Signals | str]:
        if len(self._likelihoods) > _REMEMBERED:
            self._likelihoods.clear()
        return self._read([subject.script() for subject in subjects], wanted)

    def samples(self, subjects: Sequence[Subject]) -> int:
        """Make `likelihood` known for all their samples. Returns how many it had to read."""
        scripts = {
            key: Script(subject.prompt, sample.reasoning, sample.answer)
            for subject in subjects
            for sample in subject.samples
            if (key := _key(subject.prompt, sample)) not in self._likelihoods
            and part_of(sample, "both")
        }
        self._read(list(scripts.values()), Wanted())
        return len(scripts)

    def likelihood(self, subject: Subject, sample: Split) -> Likelihood:
        return self._likelihoods[_key(subject.prompt, sample)]

    def _read(self, scripts: list[Script], wanted: Wanted) -> list[Signals | str]:
        spoken = [script for script in scripts if script.text]
        found = self._reader.read(spoken, wanted) if spoken else []
        for script, signals in zip(spoken, found, strict=True):
            self._likelihoods[_key(script.prompt, script)] = _likelihood(script, signals)
        results = iter(found)
        return [next(results) if script.text else "the response is empty" for script in scripts]


def _key(prompt: str | Messages, response: Split | Script) -> int:
    return hash((repr(prompt), response.reasoning, response.answer))


def _likelihood(script: Script, signals: Signals | str) -> Likelihood:
    if isinstance(signals, str):
        return signals
    starts, ends = signals.spans.T
    masks = {
        "reasoning": starts < len(script.reasoning),
        "answer": ends > len(script.text) - len(script.answer),
        "both": starts >= 0,
    }
    return {part: float(signals.logprob[masks[part]].mean()) for part in PARTS if masks[part].any()}
