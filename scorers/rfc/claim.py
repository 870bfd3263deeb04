"""One thing that a text says about one RFC."""

from dataclasses import dataclass

LOOSE, IMPLIED, STATED = 1, 2, 3
UNTIED, LABELLED, POINTED, NAMED, FINAL = range(5)


@dataclass(frozen=True)
class Claim:
    subject: int | None
    """The RFC that it is about, or None if the text does not say."""
    attribute: str
    """A relation (obsoletes, obsoleted_by, updates, updated_by, cites, cited_by, related), or
    date, status, first_status, series, changed, author, title, topic, source or exists. An RFC
    that stands in no relation is `named`, or `listed` at the head of a list item."""
    value: int | str | None
    """None means "some": negated, it says that there is none."""
    positive: bool
    span: tuple[int, int]
    """Where the value stands in the text."""
    strength: int = IMPLIED
    """STATED outright, IMPLIED through a pronoun or a label, or only a LOOSE reading."""
    turn: int = 0
    """How many second thoughts ("Actually, ...") came before it."""
    sentence: int = 0
    """How many sentences, list items and table cells came before it."""
    remark: bool = False
    """It stands in an aside, or in a sentence that denies or compares something."""
    stressed: bool = False
    """Its value is in bold, as the answer to a question usually is."""
    tie: int = UNTIED
    """What shows that its sentence is about the RFC in question: a field's label, a pronoun that
    can mean nothing else, or the RFC's number. FINAL is for "The answer is" and "Wait,"."""
