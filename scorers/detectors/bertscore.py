"""SelfCheckGPT with BERTScore (Zhang et al. 2020): is there a like sentence in each sample?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ...core.detector import Case, Detection, Needs, Tools
from ...core.errors import ModelError
from ...core.statements import split_statements
from ..judges.encoders import Encoder, Source, best_device
from .sampling import NO_SAMPLES, mean_finding, sample_texts

ENCODER = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
LAYER = 10
"""The layer that BERTScore's authors chose for this encoder."""

_WINDOW = 510
_PAD_TO = 4
_CPU_TOKENS = 1024


@dataclass(frozen=True, eq=False)
class _Embedded:
    vectors: NDArray[np.float32]
    """[tokens, hidden], of unit length."""
    weights: NDArray[np.float32]
    """[tokens], summing to 1. The start and end marks can be matched, but weigh nothing."""


class BertScore:
    """The encoder is a hub id or a folder, and is loaded when first needed."""

    name = "selfcheck_bertscore"
    version = 1
    needs = Needs(samples=True)

    def __init__(self, encoder: str, layer: int, revision: str | None = None) -> None:
        self._source, self._layer = Source("BERTScore encoder", encoder, revision), layer
        self.calls: Counter[str] = Counter()

    def check(self) -> None:
        """Raise now if the encoder cannot be loaded."""
        _ = self._loaded

    def detect(self, cases: Sequence[Case], tools: Tools) -> list[Detection]:
        plans = [
            ([s.text for s in case.statements], [_sentences(text) for text in sample_texts(case)])
            for case in cases
        ]
        needed = [
            dict.fromkeys(text for texts in (own, *samples) for text in texts if own and samples)
            for own, samples in plans
        ]
        last_use = {text: index for index, texts in enumerate(needed) for text in texts}
        kept: dict[str, _Embedded | None] = {}
        findings = []
        for index, plan in enumerate(tqdm(plans, desc="BERTScore", disable=None, delay=2)):
            kept |= self._embed([text for text in needed[index] if text not in kept])
            findings.append(_finding(*plan, kept))
            kept = {text: found for text, found in kept.items() if last_use[text] > index}
        return findings

    def _embed(self, texts: list[str]) -> dict[str, _Embedded | None]:
        """None for a text without tokens. A long one is read in windows, which are joined."""
        if not texts:
            return {}
        tokenizer = self._loaded.tokenizer
        self.calls["encoder"] += len(texts)
        # Byte-level tokenizers know a word by the space before it.
        spaced = [" " + text.strip().encode(errors="replace").decode() for text in texts]
        windows = [
            [
                (tokenizer.cls_token_id, *ids[start : start + _WINDOW], tokenizer.sep_token_id)
                for start in range(0, len(ids), _WINDOW)
            ]
            for ids in tokenizer(spaced, add_special_tokens=False, verbose=False)["input_ids"]
        ]
        vectors = self._encode(list(dict.fromkeys(ids for own in windows for ids in own)))
        found: dict[str, _Embedded | None] = dict.fromkeys(texts)
        for text, own in zip(texts, windows, strict=True):
            if own and text.strip():
                inner = np.concatenate([np.pad(np.ones(len(ids) - 2, "f4"), 1) for ids in own])
                joined = np.concatenate([vectors[ids] for ids in own])
                found[text] = _Embedded(joined, inner / inner.sum())
        return found

    def _encode(self, windows: list[tuple[int, ...]]) -> dict[tuple[int, ...], NDArray[np.float32]]:
        import torch

        texts = ((ids, {"input_ids": ids, "attention_mask": [1] * len(ids)}) for ids in windows)
        found: dict[tuple[int, ...], NDArray[np.float32]] = {}
        for batch, inputs in self._loaded.batches(texts, lambda n: n + -n % _PAD_TO, _CPU_TOKENS):
            with torch.inference_mode():
                states = self._loaded.model(**inputs).last_hidden_state
            rows = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            found |= {ids: row[: len(ids)] for ids, row in zip(batch, rows, strict=True)}
        return found

    @cached_property
    def _loaded(self) -> Encoder:
        from transformers.utils import logging

        verbosity = logging.get_verbosity()
        # The checkpoint's language-model head goes unused, which is no news to the user.
        logging.set_verbosity_error()
        try:
            loaded = self._source.load("AutoModel", best_device())
        finally:
            logging.set_verbosity(verbosity)
        layers = getattr(getattr(loaded.model, "encoder", None), "layer", ())
        if not 0 < self._layer <= len(layers):
            raise ModelError(
                f"{self._source.model_id} is not a BERT-like model with a layer {self._layer}."
            )
        loaded.model.encoder.layer = layers[: self._layer]
        return loaded


def _sentences(text: str) -> list[str]:
    return [statement.text for statement in split_statements(text)] or [text]


def _finding(
    statements: list[str], samples: list[list[str]], embedded: dict[str, _Embedded | None]
) -> Detection:
    if not samples:
        return Detection(error=NO_SAMPLES)
    read = [[found for text in sample if (found := embedded.get(text))] for sample in samples]
    read = [sentences for sentences in read if sentences]
    scores: list[float | None] = []
    for statement in map(embedded.get, statements):
        best = [max(_f1(statement, other) for other in sample) for sample in read if statement]
        scores.append(max(0.0, 1 - sum(best) / len(best)) if best else None)
    return mean_finding(scores)


def _f1(one: _Embedded, other: _Embedded) -> float:
    cosines = one.vectors @ other.vectors.T
    precision = float(cosines.max(axis=1) @ one.weights)
    recall = float(cosines.max(axis=0) @ other.weights)
    return 2 * precision * recall / (precision + recall) if precision > 0 and recall > 0 else 0.0


SELFCHECK_BERTSCORE = BertScore(ENCODER, LAYER, REVISION)
