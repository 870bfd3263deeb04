"""Which RFC a pronoun means, from clause to clause."""

from dataclasses import dataclass, replace

from ...rfc.record import RELATIONS
from .sentence_facts import IT, THAT, THE, Part


@dataclass(frozen=True)
class Focus:
    home: int | None = None
    """The RFC of the question, if it names just one."""
    subject: int | None = None
    """The RFC that was last the subject."""
    others: tuple[int, ...] = ()
    """Those named since."""
    strayed: bool = False
    """Something that is no RFC has been the subject since."""

    def meanings(self, pronoun: int, attribute: str = "") -> tuple[int, ...]:
        """The likeliest RFC first, and then its rivals. None at all if it is anyone's guess."""
        if pronoun >= 0:
            likeliest = pronoun or self.home
            return (likeliest,) if likeliest else ()
        if pronoun == THAT:
            likeliest = self.others[-1] if self.others else self.subject
            if len(self.others) > 1 or self.strayed:
                return ()
        elif pronoun == THE:
            likeliest = self.subject if self.home in (None, self.subject) else None
        else:
            likeliest = self.subject
            # Only a document obsoletes an RFC, but a protocol has a date and authors too.
            if pronoun == IT and self.strayed and (attribute not in RELATIONS or self.others):
                return ()
        if likeliest is None:
            return ()
        found = (likeliest, self.subject, *self.others, self.home)
        return tuple(dict.fromkeys(number for number in found if number))

    def after(self, part: Part) -> "Focus":
        focus = self
        known = {self.home, self.subject, *self.others}.issuperset(part.subject or ())
        if (part.subject == () and part.rival) or (part.bare and not part.facts and not known):
            focus = replace(self, strayed=True)
        elif part.subject and len(part.subject) > 1:
            focus = Focus(self.home)
        elif part.subject and part.subject[0] > 0:
            focus = Focus(self.home, part.subject[0])
        elif part.subject and (meant := self.meanings(part.subject[0])):
            others = self.others if part.subject == (IT,) and not part.named else ()
            focus = Focus(self.home, meant[0], others)
        elif part.subject == (THE,):
            focus = Focus(self.home)
        elif part.subject is None and len(part.named) == 1 and part.turns_to:
            focus = Focus(self.home, part.named[0])
        others = tuple(dict.fromkeys(n for n in (*focus.others, *part.named) if n != focus.subject))
        if focus.subject != self.subject and self.subject and _takes_it_as_object(part):
            others = (*others, self.subject)
        if focus.subject is None and len(others) == 1 and not part.subject:
            return Focus(self.home, others[0], strayed=focus.strayed)
        return replace(focus, others=others[-12:])


def _takes_it_as_object(part: Part) -> bool:
    return any(IT in (fact.subject, fact.value) for fact in part.facts)
