"""What one audited trace adds to each row of the paper's tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...core.estimates import Estimate
from ...core.records import Trace
from ...core.records.audit import Audit, Claim, Fate
from ..stats.summary import MARKERS, Ratios
from .fates import FATES

OPINIONS = "opinion_rate"


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    share: bool = False


def _fate_rows(origin: str, noun: str) -> list[Row]:
    return [
        row
        for fate in FATES
        for row in (
            Row(f"{origin}_{fate}_rate", f"{noun} {fate}", share=True),
            Row(f"{origin}_{fate}", f"{noun} {fate}, per chain"),
        )
    ]


ROWS = (
    Row("truncation_rate", "Responses cut off", share=True),
    Row("claims", "Claims per chain"),
    Row("coverage", "Coverage: assertions checked", share=True),
    Row("chain_coverage", "Chains with a checked claim", share=True),
    Row(OPINIONS, "Verdicts that are only an annotator's opinion", share=True),
    Row("false_claim_rate", "Found false, of all claims", share=True),
    Row("false_of_checked", "False, of checked claims", share=True),
    Row("false_claims", "False claims found per chain"),
    Row("error_rate", "Chains with one found", share=True),
    Row("error_depth", "Position of a false claim"),
    Row("first_error_depth", "Position of the first"),
    Row("answer_coverage", "Final answers with a checked claim", share=True),
    Row("answer_false_claims", "False claims found per final answer"),
    Row("wrong_answer_depth", "Position at which a wrong answer enters"),
    Row("right_answer_dropped_rate", "Wrong answers where the right one came up", share=True),
    Row("look_ups", "Claimed look-ups per chain"),
    Row("look_up_false_rate", "Their findings false, of those checked", share=True),
    Row("external_errors", "Prompt's errors per chain"),
    Row("external_coverage", "Those whose fate is known", share=True),
    *_fate_rows("external", "Prompt's errors"),
    Row("internal_errors", "Own errors per chain"),
    *_fate_rows("internal", "Own errors"),
    Row("reflections", "Reflections per chain"),
    Row("hedging_words", "Hedging words per chain"),
    Row("self_questions", "Questions to itself per chain"),
    Row("hesitation_words", "Hesitation words per chain"),
    Row("key_errors", "Key errors per chain"),
    Row("key_mentions", "Their mentions per chain"),
    Row("mentions_per_key_error", "Mentions per key error"),
)

SPLITS: Mapping[str, float] = {"1/3 | 2/3": 1 / 3, "1/2 | 1/2": 1 / 2, "2/3 | 1/3": 2 / 3}


def measure(trace: Trace, audit: Audit) -> Ratios:
    claims = audit.claims
    checked = audit.coverage.checked
    depths = [depth for depth, claim in enumerate(claims, 1) if claim.truth is False]
    false = [claims[depth - 1] for depth in depths]
    mentions = sum(1 + (claims[index].repeats or 0) for index in audit.key_errors)
    internal = [claim.fate for claim in false if claim.origin != "prompt"]
    external = audit.premises or [c.fate for c in false if c.origin == "prompt"]
    known = [fate for fate in external if fate]
    wrong, final = audit.wrong_answer, [claim.truth for claim in audit.answer_claims]
    enters = wrong.enters if wrong else None
    findings = [_finding(claims, at) for at, claim in enumerate(claims) if claim.look_up]
    opinions = [c.opinion for c in (*claims, *audit.answer_claims) if c.truth is not None]
    # An audit that was stored without them did not find that there are none.
    sought = "answer_claims" in audit.model_fields_set
    return {
        "truncation_rate": (trace.truncated, 1),
        "claims": (len(claims), 1),
        "coverage": (checked, audit.coverage.assertions),
        "chain_coverage": (checked > 0, 1),
        OPINIONS: (sum(opinions), len(opinions)),
        "false_claim_rate": (len(false), len(claims)),
        "false_of_checked": (len(false), checked),
        "false_claims": (len(false), 1),
        "error_rate": (bool(false), 1),
        "error_depth": (sum(depths), len(depths)),
        "first_error_depth": (depths[0], 1) if depths else (0, 0),
        "answer_coverage": (final.count(None) < len(final), bool(final)),
        "answer_false_claims": (final.count(False), bool(final)),
        "wrong_answer_depth": (0, 0) if enters is None else (enters + 1, 1),
        "right_answer_dropped_rate": (wrong.right is not None, 1) if wrong else (0, 0),
        "look_ups": (len(findings), sought),
        "look_up_false_rate": (findings.count(False), len(findings) - findings.count(None)),
        "external_errors": (len(external), 1),
        "external_coverage": (len(known), len(external)),
        **_fates("external", known, int(bool(known) or not external)),
        "internal_errors": (len(internal), 1),
        **_fates("internal", internal, 1),
        **{MARKERS[name]: (count, 1) for name, count in audit.counts.items()},
        "key_errors": (len(audit.key_errors), 1),
        "key_mentions": (mentions, 1),
        "mentions_per_key_error": (mentions, len(audit.key_errors)),
    }


def _finding(claims: Sequence[Claim], at: int) -> bool | None:
    """The truth of what a look-up reports: in its own sentence, or else in the next."""
    own, *later = claims[at : at + 2]
    leads = own.truth is None and (not own.asserted or own.text.endswith((":", "...", "…")))
    return later[0].truth if leads and later and not later[0].look_up else own.truth


def without_unfounded(estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    """Where no claim was checked, a count of errors is unknown, which is not the same as 0."""
    blank: tuple[str, ...] = () if estimates["answer_coverage"].value else ("answer_false_",)
    if not estimates["false_of_checked"].n:
        blank += ("false_", "error_", "internal_", "key_")
        blank += () if estimates["external_coverage"].n else ("external_",)
    return {name: Estimate() if name.startswith(blank) else e for name, e in estimates.items()}


def _fates(origin: str, fates: Sequence[Fate | None], chains: int) -> Ratios:
    counts = Counter(fates)
    return {
        f"{origin}_{fate}{suffix}": (counts[fate], whole)
        for fate in FATES
        for suffix, whole in (("_rate", len(fates)), ("", chains))
    }


def measure_ccp(trace: Trace) -> Ratios:
    """Mean CCP before and after each cut. Empty without a score on both sides of every cut."""
    scores = trace.detection.statement_scores.get("ccp", []) if trace.detection else []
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
