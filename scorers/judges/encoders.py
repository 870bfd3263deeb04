"""Loading the BERT-like models that judges and detectors use, and feeding them batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...core.errors import ModelError

Key = TypeVar("Key")
Encoded = Mapping[str, Sequence[int]]
"""One text's `input_ids`, `attention_mask` and so on."""

_GPU_TOKENS = 16384


class Encoder(NamedTuple):
    model: Any
    tokenizer: Any

    def batches(
        self, texts: Iterable[tuple[Key, Encoded]], width: Callable[[int], int], cpu_tokens: int
    ) -> Iterator[tuple[Sequence[Key], dict[str, Any]]]:
        """The model's inputs, from the shortest texts to the longest, with their keys.

        A text is padded to the `width` of its own length, so its batch mates cannot move it.
        """
        buckets: dict[int, list[tuple[Key, Encoded]]] = defaultdict(list)
        for key, encoded in texts:
            buckets[width(len(encoded["input_ids"]))].append((key, encoded))
        budget = cpu_tokens if self.model.device.type == "cpu" else _GPU_TOKENS
        for length, bucket in sorted(buckets.items()):
            size = max(1, budget // length)
            for start in range(0, len(bucket), size):
                keys, batch = zip(*bucket[start : start + size], strict=True)
                yield keys, {name: self._padded(batch, name, length) for name in batch[0]}

    def _padded(self, batch: Sequence[Encoded], name: str, length: int) -> Any:
        import torch

        filler = self.tokenizer.pad_token_id if name == "input_ids" else 0
        rows = np.full((len(batch), length), filler, dtype=np.int64)
        for row, encoded in zip(rows, batch, strict=True):
            row[: len(encoded[name])] = encoded[name]
        return torch.from_numpy(rows).to(self.model.device)


@dataclass(frozen=True)
class Source:
    """Where an encoder comes from. Neither its own code nor a kernel from the hub is run."""

    role: str
    """What errors call it."""
    model_id: str
    revision: str | None

    def load(self, kind: str, device: Any, dtype: str = "float32") -> Encoder:
        """`kind` names one of transformers' `Auto` classes."""
        model = self.part(kind, dtype=dtype, use_safetensors=True, use_kernels=False)
        return Encoder(model.to(device).eval(), self.part("AutoTokenizer"))

    def part(self, kind: str, **options: Any) -> Any:
        import transformers

        try:
            return getattr(transformers, kind).from_pretrained(
                self.model_id, revision=self.revision, trust_remote_code=False, **options
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise ModelError(f"Cannot load the {self.role} {self.model_id}: {cause}") from None


def best_device() -> Any:
    import torch

    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
