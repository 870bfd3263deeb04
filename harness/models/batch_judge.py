"""A chat judge that is asked through files: its requests go out, and its results come in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import DataError, warn_once
from ...core.generation import Completion, Messages, OnDone, Request
from ...core.storage.rows import read_rows
from ...core.storage.store import digest
from ...scorers.judges.chat import ChatJudge
from .batches import is_result, read_result, request_row
from .identity import file_identity


class Replies:
    """A `Generator` that has only the replies in a file of results."""

    def __init__(self, path: Path | None) -> None:
        self._replies: dict[str, Completion] = {}
        models = set()
        for row in read_rows(path, ()) if path else ():
            if not is_result(row.fields):
                raise DataError(
                    f"{row.place}: not a batch's result, with 'custom_id' and 'response'."
                )
            result = read_result(row.fields, row.place)
            models.add(result.model)
            if not result.replies[0].failure:  # Where a request was sent again, the later stands.
                self._replies[result.name] = result.replies[0]
        self.model = " and ".join(sorted(models - {""})) or "a batch"
        self.identity = str(path and file_identity(path))

    def generate(
        self, requests: Sequence[Request], on_done: OnDone | None = None
    ) -> list[Completion]:
        replies = [self._replies.get(_name(r.prompt), Completion("")) for r in requests]
        for index, reply in enumerate(replies):
            if on_done:
                on_done(index, reply)
        return replies


class BatchJudge(ChatJudge):
    def __init__(self, results: Path | None, model: str | None = None) -> None:
        """With a `model`, it gathers in `requests` what the results leave unanswered."""
        replies = Replies(results)
        super().__init__(replies, replies.model, identity=replies.identity)
        self._model = model
        self.requests: dict[str, Mapping[str, Any]] = {}

    def unread(self, prompts: Sequence[Messages]) -> None:
        if self._model:
            self.requests |= {_name(p): request_row(_name(p), self._model, p) for p in prompts}
        else:
            warn_once(
                "The batch's results lack a readable reply to some requests, and those answers are "
                "unscored. `cotaudit requests FILE --results RESULTS` writes what is still wanted."
            )


def _name(prompt: str | Messages) -> str:
    return digest(prompt)[:32]
