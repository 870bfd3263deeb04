"""A natural-language-inference classifier: deduplicated, sorted by length, batched and cached."""

from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import Lock
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...core.errors import ModelError
from ...core.revisions import is_commit, whole_revision
from .cache import JudgeCache
from .encoders import Encoded, Encoder, Source, best_device

_LABELS = ("entail", "neutral", "contradict")
_PAD_TO = 8
_UNPADDED = 24
"""Shorter pairs are batched by their exact length: padding would be much of their cost."""
_MAX_TOKENS = 512
_ENCODE_AT_ONCE = 1024
_SAVE_SECONDS = 5
_CPU_TOKENS = 768

_Pair = tuple[str, str]
_Stored = list[float]
"""Log-probabilities."""


JUDGE_NLI = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
DETECTOR_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
"""For detectors it measures as well as the judge's, in a third of the time."""
SMALL_NLI = "cross-encoder/nli-deberta-v3-small"
PINNED = {
    JUDGE_NLI: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    DETECTOR_NLI: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    SMALL_NLI: "fa2804872c3b4bd748f38c0185cc85775361e735",
}


class Entailment:
    def __init__(self, model_id: str, precise: bool = False) -> None:
        """A `precise` model keeps float32 on a GPU, which suits one that reads few pairs."""
        self.model_id = model_id
        self.computed = 0
        """How many pairs the model has read: repeats and cached pairs are not among them."""
        self._source = Source("NLI model", model_id, PINNED.get(model_id))
        self._precise = precise
        self._lock = Lock()

    @cached_property
    def revision(self) -> str | None:
        """The commit that the id stands for now, or a hash of a folder's files."""
        if not is_commit(self._source.revision):
            self.check()  # It downloads the config, whose commit is then known.
        return whole_revision(self.model_id, self._source.revision) or self._source.revision

    @cached_property
    def _cache(self) -> JudgeCache:
        return JudgeCache(f"nli {self.model_id} {self.revision}")

    def log_probs(self, pairs: Sequence[_Pair]) -> NDArray[np.float64]:
        """[pairs, 3]: entailment, neutral, contradiction, for each (premise, hypothesis)."""
        return np.array(self._stored(pairs)).reshape(-1, len(_LABELS))

    def check(self) -> None:
        """Raise now if the model cannot be found, or is not an NLI model."""
        _ = self._columns

    def load(self) -> None:
        """Load the weights now, and not within the first call that is timed."""
        _ = self._loaded, self._cache

    def _stored(self, pairs: Sequence[_Pair]) -> list[_Stored]:
        keys = {pair: self._cache.key(pair) for pair in dict.fromkeys(pairs)}
        found = self._cache.get(sorted(keys.values()))
        if missing := [pair for pair, key in keys.items() if key not in found]:
            unsaved: dict[str, _Stored] = {}
            saved_at = monotonic()
            with self._lock, tqdm(total=len(missing), desc="Judging", disable=None, delay=2) as bar:
                try:
                    for batch in self._classify(missing):
                        done = {keys[pair]: stored for pair, stored in batch.items()}
                        found |= done
                        unsaved |= done
                        bar.update(len(batch))
                        if monotonic() - saved_at > _SAVE_SECONDS:
                            self._cache.put(unsaved)
                            unsaved, saved_at = {}, monotonic()
                finally:
                    self._cache.put(unsaved)
        return [found[keys[pair]] for pair in pairs]

    def _classify(self, pairs: list[_Pair]) -> Iterator[dict[_Pair, _Stored]]:
        encoded = dict(self._encode(pairs))
        overlong = [pair for pair in encoded if len(encoded[pair]["input_ids"]) > _MAX_TOKENS]
        for pair in overlong:
            del encoded[pair]
        for batch, inputs in self._loaded.batches(encoded.items(), _width, _CPU_TOKENS):
            self.computed += len(batch)
            yield dict(zip(batch, self._forward(inputs), strict=True))
        for pair in overlong:
            yield {pair: self._in_halves(*pair)}

    def _encode(self, pairs: list[_Pair]) -> Iterator[tuple[_Pair, Encoded]]:
        for start in range(0, len(pairs), _ENCODE_AT_ONCE):
            block = pairs[start : start + _ENCODE_AT_ONCE]
            sides = ([p[side].encode(errors="replace").decode() for p in block] for side in (0, 1))
            columns = self._loaded.tokenizer(*sides, verbose=False).data
            for row, pair in enumerate(block):
                yield pair, {name: array("i", rows[row]) for name, rows in columns.items()}

    def _in_halves(self, premise: str, hypothesis: str) -> _Stored:
        """Read a pair that is too long after all, with its longer text cut in two.

        Either half of a premise may entail, and both halves of a hypothesis must be entailed.
        """
        if cut_premise := len(premise) >= len(hypothesis):
            pairs = [(half, hypothesis) for half in _halve(premise)]
        else:
            pairs = [(premise, half) for half in _halve(hypothesis)]
        halves = np.array([row for done in self._classify(pairs) for row in done.values()])
        high, low = halves.max(axis=0), halves.min(axis=0)
        merged = np.where([cut_premise, not cut_premise, True], high, low)
        return list(map(float, merged - np.logaddexp.reduce(merged)))

    def _forward(self, inputs: dict[str, Any]) -> list[_Stored]:
        import torch

        with torch.inference_mode():
            logits = self._loaded.model(**inputs).logits.float()
        if not logits.isfinite().all():
            raise ModelError(f"The NLI model {self.model_id} gave scores that are not finite.")
        rows: list[_Stored] = logits[:, self._columns].log_softmax(-1).tolist()
        return rows

    @cached_property
    def _columns(self) -> list[int]:
        names = {i: label.lower() for i, label in self._source.part("AutoConfig").id2label.items()}
        columns = [i for wanted in _LABELS for i, name in names.items() if name.startswith(wanted)]
        if len(columns) != len(_LABELS):
            raise ModelError(
                f"{self.model_id} is not a three-way NLI model: "
                f"its labels are {list(names.values())}."
            )
        return columns

    @cached_property
    def _loaded(self) -> Encoder:
        import torch

        self.check()
        device = best_device()
        fast_cpu = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        fast_gpu = (
            device.type == "cuda" and not self._precise and torch.cuda.is_bf16_supported(False)
        )
        dtype = "bfloat16" if fast_cpu or fast_gpu else "float32"
        encoder = self._source.load("AutoModelForSequenceClassification", device, dtype)
        narrow_relative_positions(encoder.model)
        finish_first_token_only(encoder.model)
        return encoder


def _width(length: int) -> int:
    return length if length < _UNPADDED else length + -length % _PAD_TO


def _halve(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    space = text.find(" ", middle, middle + middle // 4)
    cut = middle if space < 0 else space
    return text[:cut], text[cut:]


def finish_first_token_only(model: Any) -> None:
    """Where the classifier reads the first token alone, spare the others the last feed-forward."""
    encoder = getattr(model.base_model, "encoder", None)
    # DeBERTa has a pooler of its own beside the encoder, and it takes the first token.
    if hasattr(encoder, "rel_embeddings") and hasattr(model, "pooler"):
        last = model.base_model.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda _, inputs: tuple(x[:, :1] for x in inputs))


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
