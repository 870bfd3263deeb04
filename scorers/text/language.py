"""Whether a text is in a language other than English, the only one that our own graders read."""

import re
from functools import cache
from typing import Any

_WORD = re.compile(r"[^\W\d_]+")
_QUOTED = re.compile(r"```.*?```|`[^`\n]*`|https?://\S+", re.DOTALL)
_IN_A_NAME = re.compile(r"\b[A-Z]\w*+(?: [a-z]{2,3}){1,2}(?= [A-Z])")
"""Such as the "van der" of a person, or the "for" of a title."""
_ENGLISH = re.compile(
    r"the|and|that|this|with|which|from|it|not|ha(?:s|ve)|been|are|were|was|by|you|of|for|does|did"
)
_PLAINLY_ENGLISH = 0.15
_FEWEST_LETTERS = 9
_READ = 4000
_MARGIN = 6.0
"""How much likelier than English, in nats. Below it lie bare names and terms of Latin."""


def foreign_language(text: str) -> str | None:
    """Its ISO 639 code. None for English, and for a text with too few words to tell."""
    words = _WORD.findall(_IN_A_NAME.sub(" ", _QUOTED.sub(" ", text[:_READ])))
    english = sum(bool(_ENGLISH.fullmatch(word.lower())) for word in words)
    # Names and titles are the same in any language.
    prose = [word for word in words if not word[0].isupper()]
    # A word with an accent, or of another script, says more than two without.
    few = all(map(str.isascii, prose)) and (
        len(prose) < 2 or sum(map(len, prose)) < _FEWEST_LETTERS
    )
    if few or english >= _PLAINLY_ENGLISH * len(prose):
        return None
    scores: dict[str, float] = dict(_identifier().rank(" ".join(prose)))
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] - scores["en"] > _MARGIN else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)
