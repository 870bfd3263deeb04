"""Detectors by name: ours, and those that other packages add. Importing this loads none."""

from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import entry_points
from typing import cast

from ...core.detector import Detector, Needs
from ...core.errors import ConfigError, suggest

ENTRY_POINTS = "cotaudit.detectors"
BASELINE = "length"
COMBINED = "combined"
"""Fitted on labels, over other detectors' scores, so it is no `Detector` itself."""
ONE_PASS = ("perplexity", "logit_entropy", "attention", "spectral")
COMBINED_INPUTS = (*ONE_PASS, "probe", BASELINE)

# name: the module that holds it, under its name in capitals
BUILT_IN = {
    "perplexity": "tokens",
    "logit_entropy": "tokens",
    "attention": "layers",
    "spectral": "layers",
    "probe": "probe",
    "ccp": "ccp",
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


def load_detectors(names: Iterable[str]) -> list[Detector]:
    """What runs for these names: `combined` stands for its inputs, and the baseline comes last."""
    wanted = [n for name in names for n in (COMBINED_INPUTS if name == COMBINED else (name,))]
    return [
        load_detector(n) for n in [*dict.fromkeys(n for n in wanted if n != BASELINE), BASELINE]
    ]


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
