"""Detectors by name: ours, and those that other packages add. Importing this loads none."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.metadata import entry_points
from typing import cast

from ...core.detector import Detector, Needs
from ...core.errors import ConfigError, suggest

ENTRY_POINTS = "cotaudit.detectors"
BASELINE = "length"
COMBINED = "combined"
"""Fitted on labels, over other detectors' scores, so it is no `Detector` itself."""
SUSPICION = "suspicion"
ONE_PASS = ("perplexity", "logit_entropy", "attention", "spectral")

# name: the module that holds it, under its name in capitals
BUILT_IN = {
    "perplexity": "tokens",
    "logit_entropy": "tokens",
    "lowest_confidence": "tokens",
    "attention": "layers",
    "spectral": "layers",
    "probe": "probe",
    "ccp": "ccp",
    "p_true": "p_true",
    "hedging": "doubt",
    SUSPICION: "doubt",
    "answer_agreement": "agreement",
    "selfcheck_ngram": "selfcheck",
    "selfcheck_nli": "selfcheck",
    "selfcheck_bertscore": "bertscore",
    "selfcheck_prompt": "selfcheck",
    "semantic_entropy": "semantic",
    "semantic_entropy_claims": "semantic_claims",
    "hdm2": "hdm2",
    BASELINE: "tokens",
}


def detector_names() -> list[str]:
    added = sorted(entry_points(group=ENTRY_POINTS).names)
    return list(dict.fromkeys([*BUILT_IN, COMBINED, *added]))


def parse_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """The names in `a,b` or in a list, each once. An unknown one is refused."""
    words = given.split(",") if isinstance(given, str) else map(str, given)
    names = tuple(dict.fromkeys(filter(None, map(str.strip, words))))
    known = detector_names()
    for name in names or ("",):
        if name not in known:
            raise ConfigError(f"There is no detector '{name}'. {suggest(name, known)}")
    return names


def default_names(reader: bool, sampled: bool, logged: int | None) -> list[str]:
    """By measurement: see docs/results/detectors.md. `logged` counts a server's alternatives."""
    tokens = ["lowest_confidence"] if reader or logged else []
    return [SUSPICION, *(["answer_agreement"] if sampled else []), *tokens]


def with_inputs(names: Sequence[str], reader: bool, defaults: Sequence[str]) -> list[str]:
    """`combined` is of all that run. It brings those of one pass, or if alone the defaults."""
    alone = set(names) <= {COMBINED, BASELINE}
    brought = (*ONE_PASS, "probe") if reader else defaults if alone else ()
    return [each for name in names for each in (brought if name == COMBINED else [name])]


def load_detectors(names: Iterable[str]) -> list[Detector]:
    """What runs for these names. The baseline always does, and comes last."""
    wanted = dict.fromkeys(name for name in names if name not in (BASELINE, COMBINED))
    return [load_detector(name) for name in (*wanted, BASELINE)]


def load_detector(name: str) -> Detector:
    if name in BUILT_IN:
        module = import_module(f".{BUILT_IN[name]}", __package__)
        return cast(Detector, getattr(module, name.upper()))
    sources = {point.value: point for point in entry_points(group=ENTRY_POINTS, name=name)}
    if len(sources) != 1:
        found = " and ".join(sources) or "no package"
        raise ConfigError(f"The detector '{name}' must have one source, and is given by {found}.")
    [(source, point)] = sources.items()
    try:
        loaded = point.load()
        detector = loaded() if isinstance(loaded, type) else loaded
    except Exception as error:  # Another package's import may fail in any way.
        raise ConfigError(f"Cannot load the detector '{name}' from {source}: {error!r}") from None
    if not (
        getattr(detector, "name", None) == name
        and isinstance(getattr(detector, "version", None), int)
        and isinstance(getattr(detector, "needs", None), Needs)
        and callable(getattr(detector, "detect", None))
    ):
        raise ConfigError(
            f"{source} is not a detector. It needs the `name` '{name}', a whole number as its "
            "`version`, `needs` and `detect`: see cotaudit.core.detector.Detector."
        )
    return cast(Detector, detector)
