"""Checks what is asserted of an RFC against its record, with no judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....core.claims import Chain, Check
from ....core.statements import split_statements
from ...judges.embedding import MODEL
from ...rfc.library import Library
from ...rfc.subject import SubjectCheck
from ...text.keywords import keywords
from .acronyms import Acronyms
from .discourse import asked_about
from .reading import ACCOUNTS, Assertion, Fact, Reading, read_chain
from .subjects import Accounts
from .verifying import Finding, look_up

EXACT = "exact"
NOT_ASSERTED = Check(evidence="It asserts nothing.")
NO_EVIDENCE = Check(evidence="No record covers it, and no judge has weighed it.")
PARTLY = "The rest of the claim is unchecked."

_UNCLEAR = Finding(None, 0, "", "", True, "It is not clear which RFC is meant.")
_UNSURE = replace(_UNCLEAR, record="It is not clear what is asserted.")
_SUBSTANTIAL, _REMEMBERED = 3, 64
_RIVAL = 0.05
"""How likely another RFC must be to be meant, for a claim that is true of it to go unchecked."""


class ExactChecker:
    def __init__(self, library: Library, subjects: bool = False, acronyms: bool = True) -> None:
        """With `subjects` it weighs descriptions by meaning, which may load a model."""
        self._library = library
        self._subjects = SubjectCheck(library, model=subjects)
        self._acronyms = Acronyms(library) if acronyms else None
        self._weigher = MODEL if subjects else EXACT
        self._reasoned: dict[tuple[str, str, str], Accounts] = {}

    def check(self, chains: Sequence[Chain]) -> list[list[Check]]:
        return [list(self._check_chain(chain)) for chain in chains]

    def _check_chain(self, chain: Chain) -> Iterator[Check]:
        readings, accounts = read_chain(chain), self._accounts(chain)
        home, _ = asked_about(chain.trace.question)
        facts = (fact for r in readings for said in r.assertions for fact in said.facts)
        self._subjects.prepare(
            (str(fact.value), self._library.rfcs[fact.subject])
            for fact in facts
            if fact.attribute in ACCOUNTS and fact.subject in self._library.rfcs
        )
        own = self._library.rfcs.get(home or 0)
        topic = f"{chain.trace.question.text} {own.title}" if own else ""
        for statement, reading, asserted in zip(
            chain.statements, readings, chain.asserted, strict=True
        ):
            findings = [self._find(said, accounts, home) for said in reading.assertions]
            findings = _weigh_alternatives(reading, findings)
            for finding in findings:
                accounts.note(finding)
            if topic and self._acronyms:
                findings += self._acronyms.misspelled(statement.text, topic, asserted)
            unread = NO_EVIDENCE if asserted else NOT_ASSERTED
            yield self._check(reading, findings, asserted) if findings else unread

    def _accounts(self, chain: Chain) -> Accounts:
        """An answer goes on from its reasoning, which is read again unless it lately was."""
        trace = chain.trace
        accounts = Accounts(self._subjects, frozenset(keywords(trace.question.text)))
        key = trace.question.id, trace.question.text, trace.reasoning
        if not trace.reasoning or chain.text not in (trace.reasoning, trace.answer):
            return accounts
        if chain.text != trace.reasoning:
            if key not in self._reasoned:
                statements = tuple(split_statements(trace.reasoning))
                self.check([Chain(trace, trace.reasoning, statements, (True,) * len(statements))])
            return self._reasoned[key].copy()
        if len(self._reasoned) >= _REMEMBERED:
            del self._reasoned[next(iter(self._reasoned))]
        self._reasoned[key] = accounts
        return accounts

    def _find(self, said: Assertion, accounts: Accounts, home: int | None) -> Finding:
        """What is said of several RFCs at once is decided only if they agree."""
        found = [self._look_up(fact, accounts, home) for fact in said.facts]
        if len({finding.truth for finding in found}) != 1:
            return _UNCLEAR
        if found[0].truth is not False:
            return found[0]
        fact = said.facts[0]
        # Errors come in clusters, so less will do for an RFC that the response is wrong about.
        mistaken = fact.subject in accounts.mistaken
        if not (said.sure or (mistaken and said.likely)):
            return _UNSURE
        # A pronoun may mean any RFC lately named, of which little is true by chance.
        telling = fact.positive and fact.value is not None and fact.attribute != "status"
        unique = telling and fact.attribute not in (*ACCOUNTS, "date")
        for rival, share in said.rivals.items():
            loose = not said.named and (unique or (not mistaken and (telling or rival == home)))
            if share >= _RIVAL or loose:
                other = self._look_up(replace(fact, subject=rival), accounts, home)
                if other.truth or (other.by_meaning and other.truth is None and rival == home):
                    return _UNCLEAR
        return found[0]

    def _look_up(self, fact: Fact, accounts: Accounts, home: int | None) -> Finding:
        rfc = self._library.rfcs.get(fact.subject)
        if rfc and fact.attribute == "subject":
            return accounts.find(fact, rfc)
        # Both ways to say a relation share a topic: that of the question's RFC.
        turns = isinstance(fact.value, int) and fact.value == home != fact.subject
        found = look_up(fact.turned() if turns else fact, self._library)
        if rfc and fact.attribute == "title" and fact.positive:
            # A title that is right, or is another subject's, also tells what the RFC is.
            subject = accounts.find(fact, rfc)
            if subject.truth is False and not found.truth:
                return replace(subject, by_meaning=found.truth is None)
        return found

    def _check(self, reading: Reading, findings: Sequence[Finding], asserted: bool) -> Check:
        decided = [finding for finding in findings if finding.truth is not None]
        if not decided:
            return Check(evidence=_records(findings))
        wrong = [finding for finding in decided if not finding.truth]
        facts = [(f.topic, f.value, f.truth is True) for f in decided if f.positive]
        facts += [
            (f"rfc{f.rfc} subject", f.value, True)
            for f in decided
            if f.attribute == "title" and f.truth and f.positive
        ]
        check = Check(
            not wrong,
            self._weigher if all(f.by_meaning for f in wrong or decided) else EXACT,
            _records(decided),
            _records(wrong),
            tuple(dict.fromkeys(facts)),
            tuple(dict.fromkeys((f.topic, f.value) for f in decided if not f.positive)),
        )
        if wrong:
            return check
        # All that could be checked is true. What else does it say?
        rfcs = [self._library.rfcs[f.rfc] for f in decided if f.rfc in self._library.rfcs]
        foreign = reading.rest.difference(*(rfc.vocabulary() for rfc in rfcs))
        open_ended = reading.passed_over or len(decided) < len(findings) or not asserted
        if open_ended or len(foreign) >= _SUBSTANTIAL:
            evidence = f"Part of it is true: {check.evidence} {PARTLY}"
            return replace(check, truth=None, checker="", evidence=evidence, partial=True)
        if len(reading.rest) >= _SUBSTANTIAL:
            return replace(check, evidence=f"{check.evidence} {PARTLY}", partial=True)
        return check


def _weigh_alternatives(reading: Reading, findings: list[Finding]) -> list[Finding]:
    """An either-or is false if each side is, and is no firm claim if one side is not."""
    read = zip(reading.assertions, findings, strict=True)
    offered = [f for said, f in read if f.positive and any("or" in x.words for x in said.facts)]
    # An RFC has one date, so a second beside the right one is of something else.
    offered += [f for f in findings if f.positive and f.attribute == "date"]
    mixed = {a.topic for a in offered for b in offered if a.topic == b.topic and a.truth != b.truth}
    # Beside a right account of an RFC, another tells of a detail.
    right = {f.rfc for f in findings if f.truth and f.positive and f.attribute in ACCOUNTS}
    detail = [f.by_meaning and f.truth is False and f.rfc in right for f in findings]
    pairs = zip(findings, detail, strict=True)
    return [
        replace(f, truth=None) if is_detail or f.topic in mixed else f for f, is_detail in pairs
    ]


def _records(findings: Sequence[Finding]) -> str:
    return " ".join(dict.fromkeys(finding.record for finding in findings))
