"""A server's completions route, taken token for token: ids in, and ids with probabilities out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from threading import Event
from typing import Any

from ...core.config import Endpoint, ModelConfig
from ...core.errors import ConfigError, ModelError
from ...core.generation import Request, Sampling
from ...engine.loading import load_tokenizer
from ...engine.text import Codec, Tokens
from . import dialects, refusals
from .catalog import load_config
from .endpoint import EndpointClient
from .replies import BadReplyError
from .transport import RequestError, submit

END = -1
"""Stands for whichever token ended the text."""
MOST_STOPS = 4
"""OpenAI's limit, which other servers have taken over."""

_TRIAL = "In 1987, Zoë's RFC 10245 (naïve; 東京) said:\n\n    unbelievably, one two three four"
_SPARE_TOKENS = 2
"""What a server may add to a raw text, such as a BOS. A chat template adds more."""
_NUMBERED = re.compile(r"token_id:(\d+)")
_WHOLE_STOP = ("include_stop_str_in_output", "no_stop_trim", "return_tokens_as_token_ids")
"""vLLM knows the first and the last, SGLang the second, and each ignores the other's."""

Drawn = list[tuple[int, float]]
"""Tokens with their log-probabilities."""


class NoRawRouteError(ConfigError):
    """The server cannot go on from a reply in the making. The message says why."""


@dataclass(frozen=True)
class Stretch:
    tokens: Drawn
    generated: int
    """As the server counted them."""
    prompt_tokens: int
    full: bool
    """It ran into its limit, or the window."""


class RawRoute:
    """Making one tries the server, and raises `NoRawRouteError` if it will not do."""

    def __init__(self, config: ModelConfig, endpoint: Endpoint, client: EndpointClient) -> None:
        self._config, self._endpoint, self._transport = config, endpoint, client.transport
        self._client, self._dialect = client, client.dialect
        self._refuse_ollama()
        try:
            self._try()
        except RequestError as error:
            known = self._dialect in (dialects.VLLM, dialects.LLAMA_CPP)
            lacking = error.status in (*refusals.STATUSES, 403, 404, 405, 501)
            if not lacking and (known or error.status == 429 or not error.answered):
                raise
            raise NoRawRouteError(f"its /completions route fails ({error.said:.200})") from None
        self.lanes = min(endpoint.concurrency, self._slots() or endpoint.concurrency)
        """How many requests to keep under way."""

    async def draw(
        self, prompt: Tokens, sampling: Sampling, seed: int, stop: Event | None = None
    ) -> Stretch:
        """Up to `max_tokens`, or through the token that completes a stop string."""
        body = self._body(list(prompt), sampling, seed)
        read = partial(self._read, sampling.stop[:MOST_STOPS])
        return await self._transport.call("/completions", body, read, stop, sampling.max_tokens)

    def in_force(self, sampling: Sampling) -> dict[str, Any]:
        return dialects.in_force(self._dialect, sampling, self._body([], sampling, 0), False)

    def _body(self, prompt: object, sampling: Sampling, seed: int) -> dict[str, Any]:
        fields = {**dialects.sampling_fields(self._dialect, sampling), **self._dialect.tags}
        fields |= {"seed": seed, "logprobs": 1}
        if self._dialect is dialects.LLAMA_CPP:
            # Only in a stream does it give the tokens of a stop string.
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        elif self._dialect is not dialects.OPENAI:
            fields |= dict.fromkeys(_WHOLE_STOP, True)
        kept = {name: value for name, value in fields.items() if name not in self._endpoint.omit}
        ends = {"max_tokens": sampling.max_tokens, "stop": list(sampling.stop[:MOST_STOPS])}
        return (
            {"model": self._config.id, "prompt": prompt} | kept | self._endpoint.extra_body | ends
        )

    def _read(self, stops: Sequence[str], reply: Any) -> Stretch:
        choice, usage = _joined(reply)
        text, ending = choice["text"], choice["finish_reason"]
        if ending not in ("stop", "length", "repetition"):
            raise BadReplyError(f"its reply ended with finish_reason '{ending}'")
        if self._transport.scrub.reply(text) != text:
            raise BadReplyError("its reply holds the key")
        given = choice.get("logprobs") or {}
        if text and not (given.get("content") or given.get("tokens")):
            raise BadReplyError("it gives no log-probabilities")
        if "tokens" in given:
            tokens, whole = self._from_columns(given, text), True
        else:
            tokens, whole = self._from_entries(given.get("content") or ())
        ids = [token for token, _ in tokens]
        spelt = self.codec.decode(ids)
        if ending == "stop" and whole and not any(own in spelt for own in stops):
            # The token that ended the text may or may not be listed.
            listed = ids and (ids[-1] in self.codec.hidden or ids[-1] == END)
            listed = listed or (ids and self.codec.decode(ids[:-1]).endswith(text))
            tokens.append((END, tokens.pop()[1] if listed else 0.0))
        generated = int(usage.get("completion_tokens") or len(tokens))
        return Stretch(tokens, generated, int(usage.get("prompt_tokens") or 0), ending != "stop")

    def _from_columns(self, given: Mapping[str, Any], text: str) -> Drawn:
        """vLLM's and SGLang's form, in which a token is a number or else its own text."""
        names, values = given["tokens"], [float(value) for value in given["token_logprobs"]]
        numbers = [int(found[1]) for name in names if (found := _NUMBERED.fullmatch(name))]
        if len(numbers) == len(names):
            return list(zip(numbers, values, strict=True))
        if not "".join(names).startswith(text):  # As when a character takes several tokens
            names, values = [text], [sum(values)]
        return [pair for own in zip(names, values, strict=True) for pair in self._spread(*own)]

    def _from_entries(self, entries: Sequence[Mapping[str, Any]]) -> tuple[Drawn, bool]:
        """llama.cpp's form, and whether the last token is known.

        Its texts lag where a stop string may follow, and of a character that takes several tokens
        it lists only the last. The others are given the mean of those listed.
        """
        tokens: Drawn = []
        sent, spelt, whole = "", "", True
        for entry in entries:
            if not entry.get("top_logprobs"):
                raise BadReplyError("it gives no log-probabilities for a draft model's tokens")
            value = float(entry["logprob"])
            sent += entry["token"]
            piece = self.codec.decode([entry["id"]]) if "id" in entry else "\ufffd"
            if "\ufffd" in piece:
                whole = bool(piece := sent[len(spelt) :]) or "id" not in entry
                *unlisted, last = self.codec.encode_continuation(piece) or (END,)
                usual = fmean(float(own["logprob"]) for own in entries)
                tokens += [*((token, usual) for token in unlisted), (last, value)] if piece else []
            else:
                sent = sent.removesuffix(self.codec.hidden.get(entry["id"], ""))
                tokens.append((entry["id"], value))
            spelt += piece
        if not spelt.startswith(sent):
            raise BadReplyError(f"its tokens are not those of '{self.tokenizer_name}'")
        return tokens, whole

    def _spread(self, text: str, value: float) -> Drawn:
        tokens = self.codec.encode_continuation(text)
        return [(token, value / len(tokens)) for token in tokens]

    @property
    def tokenizer_name(self) -> str:
        return self._endpoint.tokenizer or self._config.id

    def _try(self) -> None:
        def ask(text: str) -> tuple[dict[str, Any], Mapping[str, Any]]:
            body = self._body(text, short, 0)
            return submit(self._transport.call("/completions", body, _joined)).result()

        def draw(sampling: Sampling) -> Stretch:
            return submit(self.draw(prompt, sampling, 0)).result()

        short = Sampling(0, 1, max_tokens=1)
        choice = ask(_TRIAL)[0]
        if choice.get("fingerprint") == "fp_ollama":
            self._dialect = dialects.OLLAMA
            self._refuse_ollama()
        if not choice.get("logprobs"):
            raise NoRawRouteError("its /completions route gives no log-probabilities")
        self.codec = self._load_codec()
        # Models that share their words may still differ in the tokens of their templates.
        framed = self.codec.render([{"role": "user", "content": "Count."}]) + _TRIAL
        read, meant = ask(framed)[1].get("prompt_tokens"), len(self.codec.encode(framed))
        prompt = self.codec.prompt(Request(_TRIAL)).tokens
        if read and not meant <= read <= meant + _SPARE_TOKENS:
            raise NoRawRouteError(
                f"it read {read} tokens of a text that has {meant}, so it puts raw text through a "
                f"chat template, or its tokenizer is not that of '{self.tokenizer_name}'"
            )
        first = draw(short)
        if first.prompt_tokens not in (0, len(prompt)):
            raise NoRawRouteError("it does not read a prompt's tokens as they are sent")
        word = self.codec.decode([token for token, _ in first.tokens if token != END])
        if (
            word.strip("\ufffd")
            and draw(replace(short, max_tokens=2, stop=(word,))).tokens[0][0] == END
        ):
            raise NoRawRouteError("it does not give the tokens of a stop string")

    def _load_codec(self) -> Codec:
        name = self._endpoint.tokenizer
        try:
            source = load_config(name) if name else self._config
            tokenizer = load_tokenizer(source.model_copy(update={"endpoint": None}))
        except ModelError:
            if name:
                raise
            raise NoRawRouteError(
                f"no tokenizer was found under the name '{self._config.id}' (name its hub id or "
                "folder in the config, as endpoint.tokenizer)"
            ) from None
        if self._config.chat is not False and not getattr(tokenizer, "chat_template", None):
            raise NoRawRouteError(
                "its tokenizer has no chat template (a base model needs chat: false)"
            )
        return Codec(tokenizer, self._config)

    def _refuse_ollama(self) -> None:
        if self._dialect is dialects.OLLAMA:
            raise NoRawRouteError(
                "Ollama puts raw text through the chat template a second time (serve the same "
                "GGUF file with llama.cpp's llama-server)"
            )

    def _slots(self) -> int | None:
        """llama.cpp keeps a cache for each slot, and a request that waits takes another's."""
        if self._dialect is not dialects.LLAMA_CPP:
            return None
        try:
            route = f"{self._transport.root}/props"
            asking = self._transport.call(route, None, lambda own: int(own["total_slots"]))
            return submit(asking).result()
        except RequestError:
            return None


def _joined(reply: Any) -> tuple[dict[str, Any], Mapping[str, Any]]:
    """The choice and the usage of a reply, or of a stream's events."""
    events = reply if isinstance(reply, list) else [reply]
    if error := next((event["error"] for event in events if event.get("error")), None):
        raise BadReplyError(f"its reply is an error: {error}")
    parts = [event["choices"][0] for event in events if event.get("choices")]
    choice = {**parts[-1], "fingerprint": events[-1].get("system_fingerprint")}
    choice["text"] = "".join(part["text"] for part in parts)
    if entries := [e for part in parts for e in (part.get("logprobs") or {}).get("content") or ()]:
        choice["logprobs"] = {"content": entries}
    return choice, events[-1].get("usage") or {}
