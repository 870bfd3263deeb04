"""Choosing what a method of search runs on: local weights, or as much as a server offers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ...core.config import ModelConfig
from ...core.engine import Generator
from ...core.errors import ConfigError, warn_once
from ...core.generation import Request
from ...solvers.search.problems import Solution, SolverEngine
from ...solvers.search.settings import Settings
from .backend import local_engine, open_generator
from .catalog import load_config

if TYPE_CHECKING:
    from ...engine.local import LocalEngine
    from .served import ServedEngine

_ROUNDS = 4
"""Of single replies in a batch, so that a server seldom waits for the batch's longest."""


@dataclass(frozen=True)
class Writer:
    engine: SolverEngine
    reader: "LocalEngine | None"
    """The weights whose activations a probe gets."""
    batch_size: int | None
    variant: Mapping[str, str] = field(default_factory=dict)
    """What sets its replies apart from the same model's others."""
    settled: Callable[[Request, Solution], Solution] = field(default=lambda _, solution: solution)
    """Adds to a solution what only the server could tell."""


def open_writer(
    config: ModelConfig, generator: Generator, settings: Settings, batch_size: int | None = None
) -> Writer:
    """A server is tried here, with a few tokens, and refused if it cannot run the method."""
    if not (endpoint := config.endpoint):
        if config.reader and settings.needs_probe:
            raise ConfigError(
                f"'{config.id}' has local weights, which the probe reads as they write. "
                "reader= is for a served model."
            )
        engine = local_engine(generator, "Search")
        return Writer(engine, engine, engine.batch_size)
    from .endpoint import EndpointClient
    from .raw import NoRawRouteError, RawRoute
    from .served import ServedEngine
    from .whole import WholeReplies

    assert isinstance(generator, EndpointClient)
    reader = _open_reader(config, settings.method) if settings.needs_probe else None
    rounds = (
        1 if settings.searches or settings.method in ("self_consistency", "best_of_n") else _ROUNDS
    )
    try:
        route = RawRoute(config, endpoint, generator)
    except NoRawRouteError as error:
        cannot = f"{generator.transport.name} cannot go on from part of a reply, since {error}."
        if settings.searches or reader:
            raise ConfigError(
                f"{cannot} So it cannot run method={settings.method}. greedy, sampling and "
                "self_consistency run on any server."
            ) from None
        warn_once(f"{cannot} So no answer is forced, and a reply that is cut off stays so.")
        size = batch_size or rounds * endpoint.concurrency
        return Writer(WholeReplies(config, generator), None, size, {"forcing": "none"})
    served = ServedEngine(config, generator, route, reader)
    variant = {"reader": reader.config.id} if reader else {}
    size = batch_size or rounds * route.lanes
    return Writer(served, reader, size, variant, partial(_settled, served))


def _open_reader(config: ModelConfig, method: str) -> "LocalEngine":
    if not config.reader:
        raise ConfigError(
            f"method={method} needs local weights for its probe, and '{config.id}' is served. "
            "Name them with reader=MODEL, which may be a smaller model."
        )
    reader = local_engine(open_generator(load_config(config.reader)), "A reader")
    _ = reader.tokenizer
    return reader


def _settled(engine: "ServedEngine", request: Request, solution: Solution) -> Solution:
    reply, unused = solution.completion, engine.take_unused(request)
    reply = replace(reply, in_force=engine.in_force(request.sampling) | dict(reply.in_force))
    spent = None if solution.spent is None else solution.spent + unused
    return replace(solution, completion=reply, spent=spent)
