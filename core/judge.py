"""The one interface behind which an NLI model or a chat model reads answers."""

from typing import Protocol


class Judge(Protocol):
    @property
    def name(self) -> str: ...
