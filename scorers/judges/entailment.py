"""A natural-language-inference classifier: deduplicated, sorted by length, batched and cached."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...core.errors import ModelError
from .cache import JudgeCache

ENTAILMENT, NEUTRAL, CONTRADICTION = range(3)
_LABELS = ("entail", "neutral", "contradict")
_PAD_TO = 8
_MAX_TOKENS = 512


class Entailment:
    def __init__(self, model_id: str, revision: str | None = None) -> None:
        self.model_id = model_id
        self._revision = revision
        self._cache = JudgeCache(f"nli {model_id} {revision}")
        self._lock = Lock()

    def log_probs(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float64]:
        """[pair, (entailment, neutral, contradiction)] for (premise, hypothesis) pairs.

        Callers keep a pair within the model's 512 tokens, by chunking.
        """
        keys = {pair: self._cache.key(pair) for pair in pairs}
        found = self._cache.get(keys.values())
        missing = [pair for pair, key in keys.items() if key not in found]
        if missing:
            with self._lock, tqdm(total=len(missing), desc="Judging", disable=None, delay=2) as bar:
                for batch, scores in self._classify(missing):
                    done = {keys[pair]: row for pair, row in zip(batch, scores, strict=True)}
                    self._cache.put(done)
                    found |= done
                    bar.update(len(batch))
        return np.array([found[keys[pair]] for pair in pairs], dtype=float).reshape(-1, 3)

    def check(self) -> None:
        """Raise now if the model cannot be found, or is not an NLI model."""
        _ = self._columns

    def _classify(
        self, pairs: list[tuple[str, str]]
    ) -> Iterator[tuple[list[tuple[str, str]], list[list[float]]]]:
        import torch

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
                with torch.inference_mode():
                    logits = model(**inputs.to(model.device)).logits.float()
                if not logits.isfinite().all():
                    raise ModelError(
                        f"The NLI model {self.model_id} gave scores that are not finite."
                    )
                yield list(batch), logits[:, self._columns].log_softmax(-1).tolist()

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
