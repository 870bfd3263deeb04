"""Decides whether a description shows an RFC's subject."""

import re
from typing import Literal

from ..markup import plain
from .checks import title_share
from .record import MONTHS, Rfc
from .words import keywords

_GENERIC = frozenset(
    keywords(
        """request comments document memo standard standards internet engineering task force ietf
        protocol protocols specification technical network networking published defines describes
        specifies provides details detail information important series part guidelines various
        systems implementation community official editor website read text full find work works
        outlines covers aspects certain related topic number numbered technology technologies
        communication interoperability procedures methods developers engineers ensure help like
        proposed informational status track written authors title date sets rules things many
        several widely known general specific particular recommendations requirements about deals
        publication issued organization body process overview summary key points purpose well
        released contains includes together different way ways role plays useful good question
        sure here make makes made devices operate operation practices best concepts research"""
        + " ".join(("", *MONTHS))
    )
)
_SAID = 6
"""A text that has fewer specific words than this may have named no subject at all."""


def subject_shown(answer: str, rfc: Rfc) -> Literal["right", "wrong", "none"]:
    text = re.sub(r"(?i)https?://\S+|rfc[ -]?\d+", " ", plain(answer))
    words = set(keywords(text))
    specific = {word for word in words - _GENERIC if not word.isdigit()}
    in_title = specific & set(rfc.title_weights)
    in_text = specific & set(rfc.keywords) - in_title
    share = title_share(text, rfc)
    # A long text meets a few keywords by chance, so it has to meet more of them.
    spare = len(in_text) - len(specific) / 40
    needed = 0.7 if spare < 0 else 0.5 if spare < 1.5 else 0.33 if spare < 3 else 0.2 if spare < 6 else 0
    if len(specific) < 12:
        needed = min(needed, 0.33)
    if share >= needed and (in_title or spare >= 6 or share > 0.99):
        return "right"
    acronyms = set(keywords(" ".join(re.findall(r"\b[A-Z]{2,}\w*", text)))) & specific
    described = re.search(r"(?i)\b(defin|specif|describ|cover|about|standard for|protocol for)", text)
    foreign = specific - in_title - in_text
    if acronyms & foreign or len(foreign) >= _SAID or (described and len(foreign) >= 2 and not in_title):
        return "wrong"
    return "none"
