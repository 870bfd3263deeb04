"""A natural-language-inference classifier: deduplicated, sorted by length, batched and cached."""

import hashlib
import re
from array import array
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...core.errors import ModelError
from .cache import JudgeCache

_LABELS = ("entail", "neutral", "contradict")
_PAD_TO = 8
_UNPADDED = 24
"""Shorter pairs are batched by their exact length: padding would be much of their cost."""
_MAX_TOKENS = 512
_ENCODE_AT_ONCE = 1024
_SAVE_SECONDS = 5
_MODEL_FILES = (".safetensors", ".json", ".model", ".txt")

_Pair = tuple[str, str]
_Encoded = dict[str, "array[int]"]
_Stored = tuple[list[float], str]
"""Log-probabilities, and the state in base 64."""


class Checkpoint(NamedTuple):
    model_id: str
    revision: str


DETECTOR_NLI = Checkpoint(
    "cross-encoder/nli-deberta-v3-small", "fa2804872c3b4bd748f38c0185cc85775361e735"
)
"""The detectors' default. They read far more pairs than a grader does, so it is a small one."""


@dataclass(frozen=True, eq=False)
class Reading:
    log_probs: NDArray[np.float64]
    """[3]: entailment, neutral, contradiction."""
    state: NDArray[np.float64]
    """[hidden]: what the model's last layer was given. Empty unless it was asked for."""


class Entailment:
    def __init__(self, model_id: str, revision: str | None = None, states: bool = False) -> None:
        self.model_id = model_id
        self.computed = 0
        """How many pairs the model has read: repeats and cached pairs are not among them."""
        self._revision = revision
        self._states = states
        self._lock = Lock()

    @cached_property
    def revision(self) -> str | None:
        """The commit that the id stands for now, or a hash of a folder's files."""
        if (folder := Path(self.model_id)).is_dir():
            return f"files-{_hash_folder(folder)}"
        if re.fullmatch(r"[0-9a-f]{40}", self._revision or ""):
            return self._revision
        from huggingface_hub import try_to_load_from_cache

        self.check()  # It fetches the config, into a folder that is named after its commit.
        path = try_to_load_from_cache(self.model_id, "config.json", revision=self._revision)
        return Path(path).parent.name if isinstance(path, str) else self._revision

    @cached_property
    def _cache(self) -> JudgeCache:
        return JudgeCache(f"nli {self.model_id} {self.revision} {self._states}")

    def read(self, pairs: Sequence[_Pair]) -> list[Reading]:
        """Classify (premise, hypothesis) pairs, which callers keep within 512 tokens."""
        return [
            Reading(np.array(scores), np.frombuffer(b64decode(state), "<f2").astype(float))
            for scores, state in self._stored(pairs)
        ]

    def log_probs(self, pairs: Sequence[_Pair]) -> NDArray[np.float64]:
        """[pairs, 3]: entailment, neutral, contradiction."""
        return np.array([scores for scores, _ in self._stored(pairs)]).reshape(-1, len(_LABELS))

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
        model, _ = self._loaded
        # A pair's padding depends on its own length alone, so its batch mates cannot move it.
        buckets: dict[int, list[tuple[_Pair, _Encoded]]] = defaultdict(list)
        overlong = []
        for pair, encoded in self._encode(pairs):
            length = len(encoded["input_ids"])
            if length > _MAX_TOKENS:
                overlong.append(pair)
            elif length < _UNPADDED and not self._states:
                buckets[length].append((pair, encoded))
            else:
                buckets[-(-length // _PAD_TO) * _PAD_TO].append((pair, encoded))
        budget = 768 if model.device.type == "cpu" else 16384
        for length, bucket in sorted(buckets.items()):
            size = max(1, budget // length)
            for start in range(0, len(bucket), size):
                batch, encodings = zip(*bucket[start : start + size], strict=True)
                self.computed += len(batch)
                yield dict(zip(batch, self._forward(self._pad(encodings, length)), strict=True))
        for pair in overlong:
            yield {pair: self._in_halves(*pair)}

    def _encode(self, pairs: list[_Pair]) -> Iterator[tuple[_Pair, _Encoded]]:
        _, tokenizer = self._loaded
        # A state belongs to one pass, so a pair that must give one cannot be read in halves.
        cut = {"truncation": True, "max_length": _MAX_TOKENS} if self._states else {}
        for start in range(0, len(pairs), _ENCODE_AT_ONCE):
            block = pairs[start : start + _ENCODE_AT_ONCE]
            sides = ([p[side].encode(errors="replace").decode() for p in block] for side in (0, 1))
            columns = tokenizer(*sides, verbose=False, **cut).data
            for row, pair in enumerate(block):
                yield pair, {name: array("i", rows[row]) for name, rows in columns.items()}

    def _pad(self, encodings: Sequence[_Encoded], length: int) -> dict[str, Any]:
        import torch

        model, tokenizer = self._loaded
        inputs = {}
        for name in encodings[0]:
            filler = tokenizer.pad_token_id if name == "input_ids" else 0
            rows = np.full((len(encodings), length), filler, dtype=np.int64)
            for row, encoded in zip(rows, encodings, strict=True):
                row[: len(encoded[name])] = encoded[name]
            inputs[name] = torch.from_numpy(rows).to(model.device)
        return inputs

    def _in_halves(self, premise: str, hypothesis: str) -> _Stored:
        """Read a pair that is too long after all, with its longer text cut in two.

        Either half of a premise may entail, and both halves of a hypothesis must be entailed.
        """
        if cut_premise := len(premise) >= len(hypothesis):
            pairs = [(half, hypothesis) for half in _halve(premise)]
        else:
            pairs = [(premise, half) for half in _halve(hypothesis)]
        halves = np.array([row for done in self._classify(pairs) for row, _ in done.values()])
        high, low = halves.max(axis=0), halves.min(axis=0)
        merged = np.where([cut_premise, not cut_premise, True], high, low)
        return (merged - np.logaddexp.reduce(merged)).tolist(), ""

    def _forward(self, inputs: dict[str, Any]) -> list[_Stored]:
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
        # The default judge reads few pairs, so on a GPU it keeps its full precision.
        fast_gpu = (
            device.type == "cuda" and not self._states and torch.cuda.is_bf16_supported(False)
        )
        model = self._fetch(
            AutoModelForSequenceClassification,
            dtype=torch.bfloat16 if fast_cpu or fast_gpu else torch.float32,
            use_safetensors=True,
            use_kernels=False,
        )
        narrow_relative_positions(model)
        if not self._states:
            finish_first_token_only(model)
        return model.to(device).eval(), self._fetch(AutoTokenizer)

    def _fetch(self, loader: Any, **arguments: Any) -> Any:
        try:
            return loader.from_pretrained(
                self.model_id, revision=self._revision, trust_remote_code=False, **arguments
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise ModelError(f"Cannot load the NLI model {self.model_id}: {cause}") from None


def _hash_folder(folder: Path) -> str:
    """Of the contents, so that a copy on another machine is the same model."""
    total = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_FILES and path.is_file():
            try:
                with path.open("rb") as stream:
                    total.update(hashlib.file_digest(stream, "sha256").digest())
            except OSError as error:
                raise ModelError(f"Cannot read the NLI model's {path}: {error.strerror}") from None
    return total.hexdigest()[:16]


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
