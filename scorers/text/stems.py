"""Cuts words to stems. Each use has its own endings, since results rest on them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Stemmer:
    ending: re.Pattern[str]
    longest: int | None = None

    def __call__(self, word: str) -> str:
        return self.ending.sub("", word)[: self.longest]


KEYWORDS = Stemmer(re.compile(r"(?<=.{4})(?:ations?|ions?|ing|ies|ed|es|e|y)$|(?<=.{3})s$"), 8)
"""The RFCs' facts are stored in this form."""
PASSAGES = Stemmer(re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s|ly|ions?)$"), 7)
"""The judge's heads were fitted on this form."""
TERMS = Stemmer(re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)e?s|e|ly)$"))
"""For the audit's links between claims."""
REFERENCES = Stemmer(re.compile(r"s$"), 6)
"""For the choice of TruthfulQA's reference answers."""
