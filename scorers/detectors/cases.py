"""From a trace to what detectors are shown: its parts, statements and samples."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...core.detector import Part
from ...core.errors import DataError
from ...core.generation import Messages
from ...core.reading import Script, Span
from ...core.reasoning import Split
from ...core.records import Trace
from ...core.statements import Statement, split_statements


@dataclass(frozen=True)
class Subject:
    """A trace, with all else that its scores depend on."""

    trace: Trace
    prompt: str | Messages = ""
    samples: tuple[Split, ...] = ()
    """Other responses to the prompt."""

    @cached_property
    def text(self) -> str:
        return part_of(self.trace, "both")

    def span(self, part: Part) -> Span:
        length = len(part_of(self.trace, part))
        return (len(self.text) - length, len(self.text)) if part == "answer" else (0, length)

    @cached_property
    def given(self) -> list[str] | None:
        """The statements that the row brought, if it did."""
        return text_list(self.trace, "statements")

    @cached_property
    def statements(self) -> list[Statement]:
        """One that was given, and is not found in the text, has an empty span in its part."""
        return self._split() if self.given is None else self._locate(self.given)

    @cached_property
    def anchored(self) -> list[Statement]:
        """The statements for detectors that read tokens, which must be stretches of the text.

        Where some that were given are not, our own cover what those leave out.
        """
        found = [s for s in self.statements if s.start < s.end]
        if len(found) < len(self.statements):
            found += [
                ours
                for ours in self._split()
                if not any(s.start < ours.end and ours.start < s.end for s in found)
            ]
        return sorted(found, key=lambda statement: statement.start)

    def part_at(self, statement: Statement) -> Part:
        in_answer = self.trace.answer and statement.start >= self.span("answer")[0]
        return "answer" if in_answer else "reasoning"

    def within(self, statements: Sequence[Statement], part: Part) -> list[Statement]:
        return [s for s in statements if part in ("both", self.part_at(s))]

    def script(self) -> Script:
        marks = tuple(statement.end for statement in self.anchored)
        return Script(self.prompt, self.trace.reasoning, self.trace.answer, marks)

    def _split(self) -> list[Statement]:
        # Part by part, so that no statement runs from the reasoning into the answer.
        return [
            Statement(s.text, s.start + offset, s.end + offset)
            for text, offset in (
                (self.trace.reasoning, 0),
                (self.trace.answer, self.span("answer")[0]),
            )
            for s in split_statements(text)
        ]

    def _locate(self, given: list[str]) -> list[Statement]:
        # The reasoning often holds the answer's sentences too. If all fit the answer, they are its.
        for origin in (self.span("answer")[0], 0):
            spans = _find_all(given, self.text, origin)
            if all(spans):
                break
        return [
            Statement(text, *(span or (self._likelier_start(text),) * 2))
            for text, span in zip(given, spans, strict=True)
        ]

    def _likelier_start(self, statement: str) -> int:
        """The start of the part that has more of the statement's words."""
        words = _words(statement)
        reasoning, answer = (
            len(words & _words(t)) for t in (self.trace.reasoning, self.trace.answer)
        )
        return self.span("answer")[0] if self.trace.answer and answer >= reasoning else 0


def part_of(response: Trace | Split, part: Part) -> str:
    if part == "both":
        return Script("", response.reasoning, response.answer).text
    return response.reasoning if part == "reasoning" else response.answer


def text_list(trace: Trace, field: str) -> list[str] | None:
    """A row's list of texts, which a CSV file holds as JSON. None if it has none."""
    value = trace.columns.get(field)
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.strip() else None
        except (ValueError, RecursionError):
            raise DataError(f'\'{field}\' must be a JSON list, such as ["one", "two"].') from None
    if value is None:
        return None
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise DataError(f"'{field}' must be a list of texts.")
    return value or None


def _find_all(statements: list[str], text: str, origin: int) -> list[Span | None]:
    """Each statement's place, whatever its case and spacing: after the last one's, if it can be."""
    spans: list[Span | None] = []
    position = origin
    for statement in statements:
        body = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", statement)))
        lead = r"(?<![A-Za-z0-9])" if re.match(r"\s*[A-Za-z0-9]", statement) else ""
        tail = r"(?![A-Za-z0-9])" if re.match(r"[A-Za-z0-9]", statement.rstrip()[-1:]) else ""
        pattern = re.compile(lead + body + tail, re.IGNORECASE)
        match = (pattern.search(text, position) or pattern.search(text, origin)) if body else None
        spans.append(match.span() if match else None)
        position = match.end() if match else position
    return spans


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
