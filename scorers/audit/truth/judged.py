"""Puts the claims that the exact checker leaves to a judge, where there is evidence for them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....core.claims import Chain, Check, Checker
from ....core.judge import Judge, Support, SupportCase
from ...text.asserting import asserted_part
from .discourse import asked_about, rfcs_in
from .evidence import Evidence, Gather, Retrieve, content
from .exact import NO_EVIDENCE
from .inquiries import Inquiry, inquire

_MOST_WORDS = 80
_ATTRIBUTION = re.compile(
    r"^(?:(?:according to|in|per|under) (?:section [\d.]+ of )?(?:rfc ?\d+|the (?:rfc|spec\w*)),"
    r"|(?:rfc ?\d+|the (?:rfc|spec\w*)) (?:\w+ly )?(?:says|states|specifies) that) ",
    re.IGNORECASE,
)
_UNSETTLED = Check(evidence="The judge found that the evidence does not settle it.")
_FAILED = Check(evidence="The judge's reply could not be read.")

Place = tuple[int, int]


class JudgedChecker:
    def __init__(
        self, exact: Checker, judge: Judge, gather: Gather, retrieve: Retrieve | None = None
    ) -> None:
        self._exact = exact
        self._judge = judge
        self._gather = gather
        self._retrieve = retrieve

    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        checks = self._exact.check(chains)
        inquiries = {
            (row, column): inquiry
            for row, chain in enumerate(chains)
            for column, inquiry in self._inquiries(chain, checks[row])
        }
        for (row, column), found in self._settle(inquiries):
            if found.truth is not None:
                checks[row][column] = replace(
                    checks[row][column],
                    truth=found.truth,
                    checker=self._judge.name,
                    evidence=found.evidence,
                    correction=found.correction,
                    premise=found.premise,
                    partial=found.partial,
                )
            elif checks[row][column] == NO_EVIDENCE:
                checks[row][column] = found
        return checks

    def _inquiries(self, chain: Chain, checks: Sequence[Check]) -> Iterator[tuple[int, Inquiry]]:
        open_claims = [
            column
            for column, check in enumerate(checks)
            if chain.asserted[column] and check.truth is None
        ]
        evidence = self._gather(chain.trace) if open_claims else Evidence()
        if evidence == Evidence() and self._retrieve is None:
            return
        question = chain.trace.question
        home, _ = asked_about(question)
        for column in open_claims:
            text = chain.statements[column].text
            claim = _ATTRIBUTION.sub("", asserted_part(text[: 20 * _MOST_WORDS]))
            if not content(claim) or len(claim.split()) > _MOST_WORDS:
                continue
            named = rfcs_in(text)
            about = home if home in named or not named else named[0]
            found = self._retrieve(claim, about) if self._retrieve else ()
            # The question's facts are about its own RFC.
            own = evidence if home in (None, about) else Evidence()
            sentence = claim[0].upper() + claim[1:] + ("" if claim[-1] in '.!"' else ".")
            yield column, inquire(sentence, question.text, own, found)

    def _settle(self, inquiries: Mapping[Place, Inquiry]) -> Iterator[tuple[Place, Check]]:
        """Runs all inquiries in step, so that the judge gets batches and no question twice."""
        known: dict[SupportCase, Support | None] = {}
        waiting = {place: case for place, i in inquiries.items() if (case := next(i, None))}
        while waiting:
            cases = list(dict.fromkeys(case for case in waiting.values() if case not in known))
            known.update(zip(cases, self._judge.support(cases) if cases else (), strict=True))
            asked, waiting = waiting, {}
            for place, case in asked.items():
                if (relation := known[case]) is None:
                    yield place, _FAILED
                    continue
                try:
                    waiting[place] = inquiries[place].send(relation)
                except StopIteration as end:
                    yield place, end.value or _UNSETTLED
