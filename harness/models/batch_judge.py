"""A chat judge that is asked through files: its requests go out, and its results come in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError, DataError, warn_once
from ...core.generation import Completion, Messages, OnDone, Request
from ...core.storage.rows import read_rows
from ...core.storage.store import digest
from ...scorers.judges.chat import ChatJudge
from ...scorers.text.structured import json_objects
from .batches import is_result, read_result, request_row
from .identity import file_identity

_MOST_CAUSES = 3


class Replies:
    """A `Generator` that has only the replies in a file of results."""

    def __init__(self, path: Path | None) -> None:
        self._replies: dict[str, Completion] = {}
        self.failures: dict[str, str] = {}
        models = set()
        for row in read_rows(path, ()) if path else ():
            if not is_result(row.fields):
                raise DataError(
                    f"{row.place}: not a batch's result, with 'custom_id' and 'response'."
                )
            result = read_result(row.fields, row.place)
            models.add(result.model)
            reply = result.replies[0]
            if reply.failure:
                self.failures[result.name] = reply.failure
            # Where a request was sent again, the later stands, unless it holds no finding.
            elif result.name not in self._replies or any(json_objects(reply.text)):
                self._replies[result.name] = reply
        self.model = " and ".join(sorted(models - {""})) or "a batch"
        self.identity = str(path and file_identity(path))

    def has(self, name: str) -> bool:
        return name in self._replies or name in self.failures

    def lack(self, name: str) -> str:
        """Why a request has no finding."""
        if name in self._replies:
            return "the judge's reply could not be read"
        return self.failures.get(name, "they are not in the file, which may be of other answers")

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
        if model and model.startswith("batch:"):
            raise ConfigError("Give the service's name for a model. Results go in --results.")
        self._results = replies = Replies(results)
        super().__init__(replies, replies.model, identity=replies.identity)
        self._model = model
        self.requests: dict[str, Mapping[str, Any]] = {}

    def lack(self, prompt: Messages) -> str:
        if not self._results.has(name := _name(prompt)):
            return "the results hold no reply, and may be of other chains or evidence"
        return self._results.failures.get(name) or super().lack(prompt)

    def unread(self, prompts: Sequence[Messages]) -> None:
        if self._model:
            self.requests |= {_name(p): row_for(self._model, p) for p in prompts}
            return
        causes = dict.fromkeys(self._results.lack(_name(prompt)) for prompt in prompts)
        for cause in list(causes)[:_MOST_CAUSES]:
            warn_once(
                f"Some answers are unscored for want of the batch's results: {cause.rstrip('.')}. "
                "`cotaudit requests FILE --results RESULTS` writes what is still wanted."
            )


def row_for(model: str, prompt: Messages) -> dict[str, Any]:
    return request_row(_name(prompt), model, prompt)


def _name(prompt: str | Messages) -> str:
    return digest(prompt)[:32]
