"""Checks the claims that no record covers, against their question's facts and other evidence."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ....core.claims import Chain, Check, Checker
from ....core.judge import Judge, Support, SupportCase
from ....core.records import Trace
from ...text.asserting import asserted_part
from .discourse import asked_about, rfcs_in
from .evidence import Evidence, Excerpt, content
from .exact import NO_EVIDENCE
from .inquiries import Inquiry, inquire
from .premises import LEARNED, read_premises

_MOST_WORDS = 80
_ATTRIBUTION = re.compile(
    r"^(?:(?:according to|in|per|under) (?:section [\d.]+ of )?(?:rfc ?\d+|the (?:rfc|spec\w*)),"
    r"|(?:rfc ?\d+|the (?:rfc|spec\w*)) (?:\w+ly )?(?:says|states|specifies) that) ",
    re.IGNORECASE,
)
_UNSETTLED = Check(evidence="The judge found that the evidence does not settle it.")
_FAILED = Check(evidence="The judge's reply could not be read.")

Place = tuple[int, int]


@dataclass(frozen=True)
class JudgedChecker:
    exact: Checker
    judge: Judge | None
    gather: Callable[[Trace], Evidence]
    retrieve: Callable[[str, int | None], Sequence[Excerpt]] | None = None
    chat: bool = False

    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        checks, inquiries = self.exact.check(chains), dict[Place, Inquiry]()
        for row, (chain, own) in enumerate(zip(chains, checks, strict=True)):
            evidence = self.gather(chain.trace) if any(chain.asserted) else Evidence()
            facts = [fact for fact in evidence.contrasts if fact.premise is not None]
            for column, found in read_premises(chain, facts) if facts else ():
                # One false fact makes a claim false, though its others are on record.
                if own[column].truth is None or (own[column].truth and not found.truth):
                    own[column] = replace(found, facts=own[column].facts, denies=own[column].denies)
            if self.judge and (self.retrieve or evidence != Evidence()):
                inquiries |= {(row, at): one for at, one in self._inquiries(chain, own, evidence)}
        for (row, column), found in _settle(inquiries, self.judge) if self.judge else ():
            if (old := checks[row][column]) == NO_EVIDENCE or found.truth is not None:
                checks[row][column] = replace(found, facts=old.facts, denies=old.denies)
        return checks

    def _inquiries(
        self, chain: Chain, checks: Sequence[Check], evidence: Evidence
    ) -> Iterator[tuple[int, Inquiry]]:
        home, _ = asked_about(chain.trace.question)
        for column, (statement, check) in enumerate(zip(chain.statements, checks, strict=True)):
            unsettled = check.truth is None or (self.chat and check.checker == LEARNED)
            text = statement.text[: 20 * _MOST_WORDS] * (unsettled and chain.asserted[column])
            claim, named = _ATTRIBUTION.sub("", asserted_part(text)), rfcs_in(text)
            if content(claim) and len(claim.split()) <= _MOST_WORDS:
                about = home if home in named or not named else named[0]
                found = self.retrieve(claim, about) if self.retrieve else ()
                # The question's facts are about its own RFC.
                own = evidence if home in (None, about) else Evidence()
                sentence = claim[0].upper() + claim[1:] + ("" if claim[-1] in '.!"' else ".")
                yield column, inquire(sentence, own, found, self.chat)


def _settle(inquiries: Mapping[Place, Inquiry], judge: Judge) -> Iterator[tuple[Place, Check]]:
    """Runs all inquiries in step, so that the judge gets batches and no question twice."""
    known: dict[tuple[str, str], Support | None] = {}
    waiting = {place: pair for place, one in inquiries.items() if (pair := next(one, None))}
    while waiting:
        pairs = list(dict.fromkeys(pair for pair in waiting.values() if pair not in known))
        # With no question: a judge would read a question's false facts as part of the text.
        replies = judge.support([SupportCase("", *pair) for pair in pairs]) if pairs else ()
        known.update(zip(pairs, replies, strict=True))
        asked, waiting = waiting, {}
        for place, pair in asked.items():
            if (relation := known[pair]) is None:
                yield place, _FAILED
                continue
            try:
                waiting[place] = inquiries[place].send(relation)
            except StopIteration as end:
                yield place, replace(end.value, checker=judge.name) if end.value else _UNSETTLED
