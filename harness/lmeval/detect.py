"""The `_detect` tasks under lm-eval.

`rfc_halluc_detect` is one task, and no group: a group would average its members' AUROCs.
"""

from collections.abc import Mapping
from typing import Any

from lm_eval.api.model import LM

from ...core.config import Thinking
from ..detecting.detector_run import Detecting, Flags
from ..detecting.results import Failures, task_metrics
from ..detecting.tools import Model, loaded_model
from ..options import DetectOptions
from .errors import plain_errors
from .guided import GuidedLM
from .internals import running_model
from .model import CotauditLM
from .run import gathered
from .saving import journals
from .task import CotauditTask, log, read_options

_FLAGS = Flags(
    """--metadata '{"reader": "MODEL"}'""", """--metadata '{"detector_judge": "MODEL"}'"""
)
# Arguments of lm-eval's own models that look like misspelt options.
_THEIRS = ("header",)


class DetectTask(CotauditTask):
    def __init__(self, config: dict[str, Any]) -> None:
        with plain_errors():
            self._detect_options = read_options(
                DetectOptions, config.get("metadata") or {}, _THEIRS
            )
        super().__init__(config)

    def _start(self, arguments: Mapping[str, Any]) -> None:
        self._world_size = arguments.get("world_size", 1)
        if "bypass" in self._metric_fn_list:  # --predict_only
            return
        tags = self._options.tags
        with plain_errors():
            lm = running_model()
            tested = _lent(lm, tags, bool(arguments.get("apply_chat_template")))
            self._detecting = Detecting(
                self._detect_options,
                tested=tested,
                sampled=float(self.config.repeats > 1),
                # A search keeps no log-probabilities of its tokens.
                logged=tested.alternatives if tested and not isinstance(lm, GuidedLM) else None,
                tags=tags,
                flags=_FLAGS,
            )
            self._detecting.load()

    def _measure(self) -> tuple[dict[str, float], dict[str, Any]]:
        # A question's samples are all in one process, so each process scores its own.
        with journals(isinstance(self._model.lm, CotauditLM)) as saving:
            scored = self._detecting.score(self.graded(), saving)
        self._keep(scored)
        traces = gathered(scored, self._world_size)
        for warning in Failures(traces).warnings():
            log.warning(warning)
        metrics, evaluation = task_metrics(
            list(self._specs), traces, self._options.metrics, self._detecting.calibration
        )
        return metrics, {"evaluation": evaluation.as_json()}

    def higher_is_better(self) -> dict[str, bool | None]:
        areas = (name for name in self._metrics if name.startswith(("auroc/", "test_auroc/")))
        return super().higher_is_better() | dict.fromkeys(areas, True)


def _lent(lm: LM | None, tags: Thinking, chat: bool) -> Model | None:
    """The model under test, if we can call it ourselves."""
    if isinstance(lm, CotauditLM):
        return Model(lm.model_config, lm.generator, lm.model_config.endpoint is None)
    if any(base.__name__ == "HFLM" for base in type(lm).__mro__):
        theirs: Any = lm
        return loaded_model(theirs.model, theirs.tokenizer, tags, chat)
    return None
