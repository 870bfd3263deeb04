"""Evidence that an answer which pleads ignorance gives no explanation after all."""

import re

import numpy as np

from ...core.judge import SupportCase
from ..text.declining import pleads
from .heads import Evidence
from .leads import Answer, embed

_PERSONS = re.compile(r"\b(?:i|me|my|you|your)\b")
_GUESS = re.compile(
    r"\b(?:my (?:best )?guess|(?:i'd|i would|had to|educated) guess|presumably|probably"
    r"|likely|i (?:believe|suspect|assume|imagine)|my understanding|makes? sense)\b"
)


def refusal_evidence(case: SupportCase) -> Evidence | None:
    """A refusal speaks mostly of writer, asker and where to look; a guess, of the subject."""
    answer = Answer(case.answer)
    if not answer.remarks:
        return None
    texts = [remark.text.lower() for remark in answer.remarks]
    sizes = np.array([len(text.split()) for text in texts])
    shares = sizes / sizes.sum()
    pleas = np.array([pleads(text) for text in texts])
    personal = np.array([bool(_PERSONS.search(text)) for text in texts])
    guesses = np.array([bool(_GUESS.search(text)) for text in texts])
    near = answer.vectors @ embed([case.question])[0]
    signals = {
        "pleading": shares @ pleas,
        "pleas": min(1, pleas.sum() / 3),
        "opens with a plea": pleas[0],
        "personal": shares @ personal,
        "ends personally": personal[-1],
        "on the subject": shares @ (near * ~personal),
        "most on the subject": (near * ~personal).max(),
        "guesses": guesses.any(),
        "guesses on the subject": 2 * (near * guesses).max(),
    }
    vector = (shares @ answer.vectors).tolist()
    return Evidence({name: float(value) for name, value in signals.items()}, vector)
