"""Keeping a server's keys out of messages, logs, results and caches."""

import json
import logging
import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from ...core.config import Endpoint, ModelConfig
from ...core.errors import ConfigError
from ...core.storage.store import digest

HIDDEN = "[key]"
_SECRET_NAME = re.compile(r"key|token|secret|sig|auth|pass|pwd|code|cred", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{24,}")
_SHORTEST = 8
"""A shorter key, such as `EMPTY`, is left in a model's text, where it may be an ordinary word."""
_known: set[str] = set()


@dataclass(frozen=True)
class Address:
    """A `base_url` taken apart. Only `public` may be shown or stored."""

    public: str
    url: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    login: str | None = field(repr=False)
    """The Authorization header for a user and password in the URL."""
    secrets: tuple[str, ...] = field(repr=False)


def address_of(endpoint: Endpoint) -> Address:
    try:
        parts = urlsplit(endpoint.base_url)
        _ = parts.port
    except ValueError:
        raise ConfigError("endpoint.base_url is not a valid URL.") from None
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    hidden = [v for name, v in query.items() if _SECRET_NAME.search(name) or _OPAQUE.fullmatch(v)]
    in_path = [step for step in parts.path.split("/") if _OPAQUE.fullmatch(step)]
    login = None
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        encoded = b64encode(f"{user}:{password}".encode()).decode()
        hidden += [password or user, encoded]
        login = f"Basic {encoded}"
    host = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    path = "/".join(HIDDEN if step in in_path else step for step in parts.path.split("/"))
    shown = "&".join(f"{k}={HIDDEN if v in hidden else v}" for k, v in query.items())
    public = host + path + (f"?{shown}" if shown else "")
    return Address(public, host + parts.path, query, login, (*hidden, *in_path))


def deciding_config(config: ModelConfig) -> dict[str, Any]:
    """The public config, without the keys that change no reply."""
    idle = ("device", "device_map", "probe", "reader")
    return {name: value for name, value in public_config(config).items() if name not in idle}


def route_of(endpoint: Endpoint) -> str:
    """A hash of where requests go. `public` will not do: a long name in a path looks like a key."""
    address = address_of(endpoint)
    query = {name: value for name, value in address.query.items() if not _SECRET_NAME.search(name)}
    return digest(address.url, query)


def public_config(config: ModelConfig) -> dict[str, Any]:
    """A config as JSON that may be shown or stored."""
    record = config.model_dump(mode="json")
    if config.endpoint:
        record["endpoint"]["base_url"] = address_of(config.endpoint).public
    return record


class Scrubber:
    def __init__(self, *secrets: str | None) -> None:
        spellings = {
            spelling
            for secret in filter(None, secrets)
            for escaped in [json.dumps(secret)[1:-1]]
            for spelling in (secret, quote(secret, safe=""), escaped, escaped.replace("/", "\\/"))
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        _known.update(secret for secret in spellings if len(secret) >= _SHORTEST)

    def message(self, text: str) -> str:
        for secret in self._secrets:
            pattern = re.escape(secret)
            text = re.sub(pattern if len(secret) >= _SHORTEST else rf"\b{pattern}\b", HIDDEN, text)
        return text

    def reply(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= _SHORTEST:
                text = text.replace(secret, HIDDEN)
        return text


def _hide_in_log(record: logging.LogRecord) -> bool:
    """The HTTP libraries log each URL, and Inspect keeps their records in its trace files."""
    for secret in tuple(_known):
        if secret in (message := record.getMessage()):
            record.msg, record.args = message.replace(secret, HIDDEN), None
    return True


for _name in ("httpx", "httpx2", "httpcore.http11", "httpcore2.http11", "openai._base_client"):
    logging.getLogger(_name).addFilter(_hide_in_log)
