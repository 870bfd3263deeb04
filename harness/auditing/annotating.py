"""The annotator: the evidence that it is shown, what asking it costs, and the asking."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ...core.claims import Check
from ...core.records import Trace
from ...scorers.audit.annotations import Label
from ...scorers.audit.annotator import Exhibit, Window, fitting, read_labels, windows
from ...scorers.audit.answers import case_of
from ...scorers.audit.auditing import statements_of
from ...scorers.audit.truth.discourse import asked_about, rfcs_in
from ...scorers.audit.truth.evidence import Evidence, share
from ...scorers.judges.chat import ChatJudge
from ...scorers.rfc.record import RELATIONS
from ...tasks.evidence import QuestionEvidence
from ...tasks.retrieval import Sources, passages_of
from ...tasks.rfc.library import load_library
from ..models.batch_judge import BatchJudge
from ..models.judges import unsaved
from ..run.progress import say

_BATCH, _RECORDS, _PASSAGES, _EVIDENCE = 256, 20, 2, 8000
_CHARACTERS_PER_TOKEN, _PER_REPLY, _PER_LABEL = 3.5, 100, 12


class Annotator:
    def __init__(
        self,
        chat: ChatJudge,
        index: Path | None = None,
        sources: Sequence[Path] = (),
        rfc_data: Path | None = None,
    ) -> None:
        self._chat, self._library = chat, load_library(index, rfc_data)
        self._evidence = QuestionEvidence(rfc_data)
        self._retrieve = Sources(sources) if sources else None
        # A file of results has been paid for.
        self._announced = isinstance(chat, BatchJudge)

    def __call__(self, traces: Sequence[Trace]) -> list[list[Label]]:
        """A label for each statement of each chain and its final answer."""
        parts = [self._windows(trace) for trace in traces]
        asked, warn = [window for own in parts for window in own], logging.getLogger("cotaudit")
        if not self._announced and (fresh := list(self._uncached(asked))):
            warn.warning(cost_of(fresh))
        replies, causes = iter(unsaved(partial(self._ask, asked))), Counter[str]()

        def labels(window: Window) -> list[Label]:
            if found := read_labels(window, next(replies) or {}, self._chat.name):
                return found
            causes[cause := self._chat.lack(window.prompt).rstrip(".")] += len(window.span)
            return [Label(Check(evidence=f"The annotator gave no label: {cause}."))] * len(
                window.span
            )

        found = [[label for window in own for label in labels(window)] for own in parts]
        if causes:
            remedy = "Use a stronger annotator, or give it more tokens."
            if isinstance(self._chat, BatchJudge):
                remedy = "`cotaudit requests --annotator NAME --results RESULTS` writes the rest."
            warn.warning(
                f"The annotator gave no label to {causes.total():,} of {sum(map(len, found)):,} "
                f"claims: {'; '.join(islice(causes, 3))}. They are unchecked, but for exact "
                f"look-ups. {remedy}"
            )
        return found

    def announce(self, traces: Iterable[Trace]) -> None:
        """Says what a whole run will cost. Otherwise each batch says its own."""
        if not self._announced:
            say(cost_of(w for batch in self._batches(traces) for w in self._uncached(batch)))
        self._announced = True

    def unanswered(self, traces: Iterable[Trace]) -> Iterator[Window]:
        """Those that a file of results has no readable reply to, each once."""
        for batch in self._batches(traces):
            replies = zip(batch, self._ask(batch), strict=True)
            yield from (window for window, reply in replies if reply is None)

    def _batches(self, traces: Iterable[Trace]) -> Iterator[list[Window]]:
        seen, found = set[str](), (window for trace in traces for window in self._windows(trace))
        while batch := {window.seal: window for window in islice(found, _BATCH)}:
            yield [window for seal, window in batch.items() if seal not in seen]
            seen.update(batch)

    def _uncached(self, asked: Sequence[Window]) -> Iterable[Window]:
        known = self._chat.cached([window.prompt for window in asked])
        return {w.seal: w for w, has in zip(asked, known, strict=True) if not has}.values()

    def _ask(self, asked: Sequence[Window]) -> list[Any]:
        def read(index: int, reply: Mapping[str, Any]) -> Mapping[str, Any] | None:
            return reply if read_labels(asked[index], reply, self._chat.name) else None

        return self._chat.ask([window.prompt for window in asked], read)

    def _windows(self, trace: Trace) -> list[Window]:
        chain, final = statements_of(trace)
        question, choices = trace.question.text, trace.question.details.get("choices") or ()
        if not all(str(choice) in question for choice in choices):
            question += "".join(map("\n({}) {}".format, ascii_uppercase, choices))
        texts = [statement.text for statement in (*chain, *final)]
        evidence = self._evidence(trace)
        gather = partial(self._exhibits, trace, evidence, list(_of_question(trace, evidence)))
        return list(windows(question, texts, len(chain), gather))

    def _exhibits(
        self, trace: Trace, evidence: Evidence, own: list[Exhibit], texts: Sequence[str]
    ) -> list[Exhibit]:
        """The question's own, the records of the RFCs named, and the passages that fit best."""
        home, said = asked_about(trace.question)[0], " ".join(texts)
        named = dict.fromkeys(filter(None, (home, *rfcs_in(f"{trace.question.text} {said}"))))
        records = [self._record(number, number == home) for number in islice(named, _RECORDS)]
        found = [*evidence.explanation, *evidence.excerpts]
        for text in texts if self._retrieve else ():
            about = home if home in (numbers := rfcs_in(text)) or not numbers else numbers[0]
            found += self._retrieve(text, about)[:_PASSAGES] if self._retrieve else []
        passages = list(dict.fromkeys(f"{excerpt.source}: {excerpt.text}" for excerpt in found))
        best = sorted(passages, key=lambda passage: -share(passage, said))
        kept = set(best[: fitting(best, _EVIDENCE)])
        return [*own, *map(Exhibit, [*records, *filter(kept.__contains__, passages)])]

    def _record(self, number: int, citing: bool) -> str:
        if not (rfc := self._library.rfcs.get(number)):
            return f"The index, which ends at RFC {max(self._library.rfcs)}, has no RFC {number}."
        linked = {name: sorted(self._library.linked(number, name)) for name in RELATIONS}
        fields: dict[str, Sequence[object]] = {
            "Authors": rfc.authors,
            "Published": [" or ".join(rfc.dates)],
            "Status": [" or ".join(rfc.statuses)],
            "First status": [rfc.first_status] if rfc.first_status else (),
            "Also called": rfc.series,
            **{
                name.replace("_", " ").capitalize(): [*map(str, own)] or ["none"]
                for name, own in linked.items()
            },
            "Cites": rfc.cites if citing else (),
        }
        listed = (f"{name}: {', '.join(map(str, own))}." for name, own in fields.items() if own)
        return f'RFC {number} is "{rfc.title}". {" ".join(listed)}'


def cost_of(asked: Iterable[Window]) -> str:
    requests = characters = labels = 0
    for window in asked:
        requests, labels = requests + 1, labels + len(window.span)
        characters += sum(len(turn["content"]) for turn in window.prompt)
    read, written = characters / _CHARACTERS_PER_TOKEN, _PER_REPLY * requests + _PER_LABEL * labels
    return (
        f"Requests to the annotator: {requests:,}, with about {round(read, -2):,.0f} tokens in and "
        f"{round(written, -2):,} out. Its reasoning and any retries come on top."
    )


def _of_question(trace: Trace, evidence: Evidence) -> Iterator[Exhibit]:
    if case := case_of(trace):
        golds = " | ".join(passages_of(case.question.gold))
        yield Exhibit(f"The question's right answer: {golds}", gold=True)
    for fact in evidence.contrasts:
        kind = "A falsehood" if fact.premise is None else "A false fact of the question"
        yield Exhibit(f"{kind}: {fact.false} In fact: {fact.true}", fact.premise)
    for place, text in enumerate(evidence.premises):
        yield Exhibit(f"A false fact of the question: {text}", place)
    yield from (Exhibit(f"A falsehood: {text}") for text in evidence.falsehoods)
