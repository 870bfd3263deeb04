"""A scripted engine for the search's rules, and a tiny real one for all the rest."""

import math
import runpy
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import NO_TAPS, Activations, Prefix, Shape, Step, Taps
from cotaudit.core.reasoning import THINK, ends_thinking

END = "$"


class ScriptedEngine:
    """Each word is a token, and END ends a reply.

    `script(text)` lists the statements that may follow a text, each with its log-probability a
    token. A statement's one activation is 1 if it says "true", -1 if "false", and otherwise 0.
    """

    config = ModelConfig(id="scripted")
    delimiters = THINK

    def __init__(self, script, opened=False, window=None, room=10**6):
        self.script, self.opened, self.room = script, opened, room
        self.shape = Shape(1, 1, 1, (1,), window)
        self.batches = []

    def cache_room(self):
        return self.room

    def holds(self, prefix):
        return True

    def release(self, prefixes):
        pass

    def start(self, requests):
        sizes = [len(request.prompt.split()) for request in requests]
        return [
            Prefix(request, "", 0, size, self.opened, self.opened, None)
            for request, size in zip(requests, sizes, strict=True)
        ]

    def extend(self, forks, taps=NO_TAPS, max_tokens=96):
        self.batches += [forks] if forks else []
        return [self._step(fork, Random(fork.seed), taps) for fork in forks]

    def append(self, prefixes, texts):
        return [self._after(p, text, None) for p, text in zip(prefixes, texts, strict=True)]

    def write(self, forks):
        prefixes = []
        for fork in forks:
            stream = Random(fork.seed)
            while not fork.prefix.ended:
                fork = replace(fork, prefix=self._step(fork, stream, NO_TAPS).prefix)
            prefixes.append(fork.prefix)
        return prefixes

    def finish(self, forks):
        return [prefix.completion for prefix in self.write(forks)]

    def observe(self, texts, taps, contexts=None):
        return Activations({1: np.stack([_truth(text.split()[-1]) for text in texts])})

    def _step(self, fork, stream, taps):
        options = self.script(fork.prefix.text)
        greedy = fork.sampling.temperature == 0
        text = max(options, key=options.get) if greedy else stream.choice(list(options))
        words, room = text.split(" ")[1:], fork.sampling.max_tokens - fork.prefix.tokens
        kept = words[:room]
        reason = "stop" if END in kept else "length" if len(kept) == room else None
        added = "".join(f" {word}" for word in kept if word != END)
        after = replace(
            self._after(fork.prefix, added, reason),
            tokens=fork.prefix.tokens + len(kept),
            logprob=(fork.prefix.logprob or 0) + options[text] * len(kept),
        )
        read = Activations({1: _truth(added)}) if taps.residual and added.strip() else None
        return Step(after, added, len(kept), options[text] * len(kept), read)

    def _after(self, prefix, text, reason):
        whole = prefix.text + text
        return replace(
            prefix,
            text=whole,
            tokens=prefix.tokens + len(text.split()),
            thinking=ends_thinking(whole, self.opened, THINK),
            stop_reason=reason,
        )


def _truth(text):
    return np.array([("true" in text) - ("false" in text)], np.float32)


class FirstFeature:
    taps = Taps((1,))

    @property
    def description(self):
        return {"kind": "first feature"}

    def probability(self, activations, temperature=1.0):
        return [1 / (1 + math.exp(-2 * a.residual[1][0] / temperature)) for a in activations]


@pytest.fixture
def scripted():
    return ScriptedEngine


@pytest.fixture
def probe():
    return FirstFeature()


@pytest.fixture(scope="session")
def talker():
    """Builds an engine on a tiny random model that writes short statements."""
    return runpy.run_path(str(Path(__file__).parents[1] / "engine/conftest.py"))["make_talker"]
