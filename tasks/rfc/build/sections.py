"""An RFC's numbered sections, and retrieval over their passages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .references import body_lines

_HEADING = re.compile(
    r"(?:Appendix |APPENDIX )?((?:\d{1,2}|[A-Z])(?:\.\d+)*)(\.?) +([^\W_].*|\W\w.*)"
)
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){4}\s*+\d++$")
_PASSAGE_WORDS = 150


@dataclass(frozen=True)
class Section:
    number: str
    title: str
    text: str
    """Its own paragraphs, each on one line, without those of its subsections."""


def read_sections(text: str) -> dict[str, Section]:
    """Sections by number. A heading stands at the margin after a blank line."""
    bodies: dict[str, tuple[str, list[str]]] = {}
    body: list[str] = []
    previous = ""
    for line in body_lines(text):
        heading = None if previous else _HEADING.fullmatch(line.lstrip("\f"))
        # "A client ..." at the margin is a sentence, not appendix A.
        numbered = heading and (heading[2] or not line[:2].rstrip().isalpha() or line[1] != " ")
        if heading and numbered and not _CONTENTS_ENTRY.search(line):
            body = []
            if len(bodies.get(heading[1], ("", []))[1]) < 3:
                bodies[heading[1]] = (heading[3].strip(), body)
        else:
            body.append(line)
        previous = line.strip()
    return {n: Section(n, title, _unwrap(lines)) for n, (title, lines) in bodies.items()}


def _unwrap(lines: list[str]) -> str:
    paragraphs = re.split(r"\n{2,}", "\n".join(line.strip() for line in lines))
    return "\n".join(" ".join(p.replace("-\n", "-").split()) for p in paragraphs if p.strip())


class PassageIndex:
    """BM25 over an RFC's paragraphs."""

    def __init__(self, sections: Mapping[str, Section]) -> None:
        import bm25s

        self._passages = [
            (section.number, " ".join(words[start : start + _PASSAGE_WORDS]))
            for section in sections.values()
            for words in map(str.split, section.text.splitlines())
            for start in range(0, len(words), _PASSAGE_WORDS)
        ]
        self._index = bm25s.BM25()
        self._index.index([tokens(text) for _, text in self._passages], show_progress=False)

    def search(self, query: str, count: int, section: str | None = None) -> list[str]:
        """The passages most like `query`, from one section or from all."""
        scores = self._index.get_scores(tokens(query) or [""])
        order = sorted(range(len(self._passages)), key=lambda i: -scores[i])
        return [self._passages[i][1] for i in order if section in (None, self._passages[i][0])][
            :count
        ]


def tokens(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
