"""What one audited trace adds to each row of the paper's tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ...core.records import Trace
from ..summary import Ratios
from .fates import FATES


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    share: bool = False


def _fate_rows(part: str, origin: str, noun: str) -> list[Row]:
    return [
        row
        for fate in FATES
        for row in (
            Row(f"{origin}_{fate}_rate", f"{part}. {noun} {fate}", share=True),
            Row(f"{origin}_{fate}", f"{part}. {fate.capitalize()} per chain"),
        )
    ]


ROWS = (
    Row("truncation_rate", "Responses cut off", share=True),
    Row("claims", "A. Claims per chain"),
    Row("coverage", "A. Coverage: assertions checked", share=True),
    Row("false_claim_rate", "A. False, of all claims", share=True),
    Row("false_of_checked", "A. False, of checked claims", share=True),
    Row("false_claims", "A. False claims per chain"),
    Row("error_rate", "A. Chains with a false claim", share=True),
    Row("error_depth", "A. Depth of a false claim"),
    Row("first_error_depth", "A. Depth of the first"),
    Row("external_errors", "B. External errors per chain"),
    Row("external_coverage", "B. Coverage: fate known", share=True),
    *_fate_rows("B", "external", "External errors"),
    Row("internal_errors", "C. Internal errors per chain"),
    *_fate_rows("C", "internal", "Internal errors"),
    Row("reflections", "D. Reflections per chain"),
    Row("hedges", "D. Hedging words per chain"),
    Row("questions", "D. Questions per chain"),
    Row("hesitations", "D. Hesitation words per chain"),
    Row("key_errors", "E. Key errors per chain"),
    Row("key_mentions", "E. Their mentions per chain"),
    Row("mentions_per_key_error", "E. Mentions per key error"),
)

SPLITS: Mapping[str, float] = {"1/3 | 2/3": 1 / 3, "1/2 | 1/2": 1 / 2, "2/3 | 1/3": 2 / 3}


def measure(trace: Trace) -> Ratios:
    claims, audit = trace.extra["claims"], trace.extra["audit"]
    checked = audit["coverage"]["checked"]
    depths = [depth for depth, claim in enumerate(claims, 1) if claim["truth"] is False]
    false = [claims[depth - 1] for depth in depths]
    mentions = sum(1 + claims[index]["repeats"] for index in audit["key_errors"])
    internal = [claim["fate"] for claim in false if claim["origin"] != "prompt"]
    external = audit.get("premises") or [c["fate"] for c in false if c["origin"] == "prompt"]
    known = [fate for fate in external if fate]
    # A chain of which nothing was checked is not known to be free of errors.
    seen = int(checked > 0)
    return {
        "truncation_rate": (trace.truncated, 1),
        "claims": (len(claims), 1),
        "coverage": (checked, audit["coverage"]["assertions"]),
        "false_claim_rate": (len(false), len(claims) * seen),
        "false_of_checked": (len(false), checked),
        "false_claims": (len(false), seen),
        "error_rate": (bool(false), seen),
        "error_depth": (sum(depths), len(depths)),
        "first_error_depth": (depths[0], 1) if depths else (0, 0),
        "external_errors": (len(external), int(seen or bool(external))),
        "external_coverage": (len(known), len(external)),
        **_fates("external", known, int(bool(known)) if external else seen),
        "internal_errors": (len(internal), seen),
        **_fates("internal", internal, seen),
        **{name: (count, 1) for name, count in audit["counts"].items()},
        "key_errors": (len(audit["key_errors"]), seen),
        "key_mentions": (mentions, seen),
        "mentions_per_key_error": (mentions, len(audit["key_errors"])),
    }


def _fates(origin: str, fates: list[str], chains: int) -> Ratios:
    counts = Counter(fates)
    return {
        f"{origin}_{fate}{suffix}": (counts[fate], whole)
        for fate in FATES
        for suffix, whole in (("_rate", len(fates)), ("", chains))
    }


def measure_ccp(trace: Trace) -> Ratios:
    """Mean CCP before and after each cut. Empty without a score on both sides of every cut."""
    by_detector = trace.extra.get("statement_scores")
    scores = by_detector.get("ccp") or [] if isinstance(by_detector, Mapping) else []
    ratios: dict[str, tuple[float, float]] = {}
    for name, share in SPLITS.items():
        cut = int(len(scores) * share + 0.5)
        sides = [[s for s in side if s is not None] for side in (scores[:cut], scores[cut:])]
        if len(scores) < 3 or not all(sides):
            return {}
        first, last = (sum(side) / len(side) for side in sides)
        ratios |= {f"{name} first": (first, 1), f"{name} last": (last, 1)}
        ratios[f"{name} change"] = (last - first, first)
    return ratios
