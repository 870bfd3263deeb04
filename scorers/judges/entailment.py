"""A natural-language-inference classifier: deduplicated, sorted by length, batched and cached."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...core.errors import ModelError
from .cache import JudgeCache

_LABELS = ("entail", "neutral", "contradict")
_PAD_TO = 8
_MAX_TOKENS = 512


@dataclass(frozen=True, eq=False)
class Reading:
    log_probs: NDArray[np.float64]
    """[3]: entailment, neutral, contradiction."""
    state: NDArray[np.float64]
    """[hidden]: what the model's last layer was given. Empty unless it was asked for."""


class Entailment:
    def __init__(self, model_id: str, revision: str | None = None, states: bool = False) -> None:
        self.model_id = model_id
        self._revision = revision
        self._states = states
        self._cache = JudgeCache(f"nli {model_id} {revision} {states}")
        self._lock = Lock()

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Reading]:
        """Classify (premise, hypothesis) pairs, which callers keep within 512 tokens."""
        keys = {pair: self._cache.key(pair) for pair in pairs}
        found = self._cache.get(keys.values())
        missing = [pair for pair, key in keys.items() if key not in found]
        if missing:
            with self._lock, tqdm(total=len(missing), desc="Judging", disable=None, delay=2) as bar:
                for batch in self._classify(missing):
                    done = {keys[pair]: stored for pair, stored in batch.items()}
                    self._cache.put(done)
                    found |= done
                    bar.update(len(batch))
        return [
            Reading(np.array(scores), np.frombuffer(b64decode(state), "<f2").astype(float))
            for scores, state in (found[keys[pair]] for pair in pairs)
        ]

    def check(self) -> None:
        """Raise now if the model cannot be found, or is not an NLI model."""
        _ = self._columns

    def _classify(
        self, pairs: list[tuple[str, str]]
    ) -> Iterator[dict[tuple[str, str], tuple[list[float], str]]]:
        model, tokenizer = self._loaded
        # A pair's padding depends on its own length alone, so its batch mates cannot move it.
        buckets: dict[int, list[tuple[tuple[str, str], Any]]] = defaultdict(list)
        for pair in pairs:
            texts = (text.encode(errors="replace").decode() for text in pair)
            encoded = tokenizer(*texts, truncation=True, max_length=_MAX_TOKENS)
            buckets[-(-len(encoded["input_ids"]) // _PAD_TO) * _PAD_TO].append((pair, encoded))
        budget = 768 if model.device.type == "cpu" else 16384
        for length, bucket in sorted(buckets.items()):
            size = max(1, budget // length)
            for start in range(0, len(bucket), size):
                batch, encodings = zip(*bucket[start : start + size], strict=True)
                inputs = tokenizer.pad(
                    list(encodings), padding="max_length", max_length=length, return_tensors="pt"
                )
                yield dict(zip(batch, self._forward(inputs.to(model.device)), strict=True))

    def _forward(self, inputs: Any) -> list[tuple[list[float], str]]:
        import torch

        model, _ = self._loaded
        states = [torch.empty(len(inputs["input_ids"]), 0)]
        with ExitStack() as hooks, torch.inference_mode():
            if self._states:
                keep = model.classifier.register_forward_pre_hook(lambda _, x: states.append(x[0]))
                hooks.enter_context(keep)
            logits = model(**inputs).logits.float()
        if not logits.isfinite().all():
            raise ModelError(f"The NLI model {self.model_id} gave scores that are not finite.")
        packed = (b64encode(row).decode() for row in states[-1].float().cpu().numpy().astype("<f2"))
        return list(zip(logits[:, self._columns].log_softmax(-1).tolist(), packed, strict=True))

    @cached_property
    def _columns(self) -> list[int]:
        from transformers import AutoConfig

        names = {i: label.lower() for i, label in self._fetch(AutoConfig).id2label.items()}
        columns = [i for wanted in _LABELS for i, name in names.items() if name.startswith(wanted)]
        if len(columns) != len(_LABELS):
            raise ModelError(
                f"{self.model_id} is not a three-way NLI model: "
                f"its labels are {list(names.values())}."
            )
        return columns

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.check()
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        fast_cpu = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        model = self._fetch(
            AutoModelForSequenceClassification,
            dtype=torch.bfloat16 if fast_cpu else torch.float32,
            use_safetensors=True,
        )
        narrow_relative_positions(model)
        return model.to(device).eval(), self._fetch(AutoTokenizer)

    def _fetch(self, loader: Any, **arguments: Any) -> Any:
        try:
            return loader.from_pretrained(
                self.model_id, revision=self._revision, trust_remote_code=False, **arguments
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise ModelError(f"Cannot load the NLI model {self.model_id}: {cause}") from None


def narrow_relative_positions(model: Any) -> None:
    """Spare disentangled attention (DeBERTa) the relative positions that a batch cannot hold.

    It scores every token against all 512 of them, which for short pairs is half of the work.
    """

    def narrow(layer: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        table = kwargs["rel_embeddings"]
        centre = len(table) // 2
        layer.pos_ebd_size = span = min(centre, args[0].shape[1])
        return args, kwargs | {"rel_embeddings": table[centre - span : centre + span]}

    for layer in model.modules():
        if hasattr(layer, "pos_ebd_size") and hasattr(layer, "disentangled_attention_bias"):
            layer.register_forward_pre_hook(narrow, with_kwargs=True)
