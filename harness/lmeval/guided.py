"""`--model guided`: guided search, or one of its baselines, on any generative task."""

from collections.abc import Sequence
from typing import Any

from lm_eval.api.instance import Instance

from ...core.config import ModelConfig
from ...core.errors import ConfigError, suggest
from ...solvers.search.settings import NAMES
from ..solving import Solving, load_solution, read_arguments
from .errors import plain_errors
from .model import CotauditLM

_OURS = (*NAMES, "probe")
_INHERITED = ("config", "batch_size", "seed", *ModelConfig.model_fields)
_UNAFFECTED = (
    "Search does not affect log-likelihood tasks: their scores are the plain model's. "
    "For multiple choice with search, use a generative task such as csqa_cot."
)


class GuidedLM(CotauditLM):
    def __init__(self, **arguments: Any) -> None:
        """Takes the search's settings, and the arguments of `--model cotaudit`."""
        with plain_errors():
            for name in arguments:
                if name not in _OURS + _INHERITED:
                    raise ConfigError(f"Unknown model argument '{name}'. {_hint(name)}")
            settings, path = read_arguments({k: arguments.pop(k) for k in _OURS if k in arguments})
            super().__init__(**arguments)
            once = self._world.once if self.world_size > 1 else None
            self._solving = Solving(
                self.model_config, self.generator, settings, path, once, self._batch_size
            )
            if path:
                _ = self._solving.probe  # Another model's is refused before any task is loaded.
        self._settings = settings

    def _generate(self, requests: Sequence[Instance], quiet: bool) -> list[str]:
        asked = self._requests(requests)
        problems = [
            self._solving.problem(
                request, instance.task_name or "", getattr(instance, "question", None)
            )
            for instance, request in zip(requests, asked, strict=True)
        ]
        solutions = self._resumed(
            self._settings.method,
            self._solving.identity,
            list(zip(requests, asked, strict=True)),
            lambda left, done: self._solving([problems[i] for i in left], done),
            load_solution,
            quiet,
        )
        sources = list(map(self._solving.provenance, asked, solutions))
        return self._replies(requests, [solution.completion for solution in solutions], sources)

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        self._solving.note(_UNAFFECTED)
        return super().loglikelihood(requests)

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        self._solving.note(_UNAFFECTED)
        return super().loglikelihood_rolling(requests)

    def get_model_info(self) -> dict[str, Any]:
        method = {"method": self._settings.method, "settings": self._settings.record()}
        return super().get_model_info() | {"search": method}


def _hint(name: str) -> str:
    if name == "pretrained":
        return "Name the model with config=MODEL."
    if name in ("temperature", "top_p", "top_k", "max_tokens", "max_gen_toks"):
        return "Sampling settings go in --gen_kwargs."
    return suggest(name, _OURS + _INHERITED)
