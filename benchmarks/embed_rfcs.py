"""Writes the vectors that the subject check compares a description with: two for each RFC.

    python benchmarks/embed_rfcs.py

One is of its title, and one of its title, keywords and abstract. It needs $COTAUDIT_DATA_DIR.
Run fit_subjects.py after it.
"""

import os
from pathlib import Path

import numpy as np
import torch
from chain_data import read
from safetensors.numpy import save_file
from transformers import AutoModel, AutoTokenizer

from cotaudit.scorers.judges.embedding import MODEL, REVISION
from cotaudit.scorers.rfc.meanings import VECTORS
from cotaudit.tasks.rfc.library import load_library

WIDTH, TOKENS, BATCH = 128, 56, 48


def embedded(texts: list[str]) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = AutoModel.from_pretrained(MODEL, revision=REVISION, dtype=torch.bfloat16)
    order = np.argsort([len(text) for text in texts], kind="stable")
    vectors = np.zeros((len(texts), model.config.hidden_size), np.float32)
    for at in np.array_split(order, len(order) // BATCH):
        batch = tokenizer(
            [texts[i] for i in at],
            padding=True,
            truncation=True,
            max_length=TOKENS,
            return_tensors="pt",
        )
        with torch.inference_mode():
            states = model(**batch).last_hidden_state.float()
        vectors[at] = (states * batch["attention_mask"][..., None]).sum(1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    if not (data := os.environ.get("COTAUDIT_DATA_DIR")):
        raise SystemExit("Set COTAUDIT_DATA_DIR to the folder that holds rfc/.")
    records = {
        int(row["doc_id"].strip()[3:]): row
        for row in read(Path(data) / "rfc/rfc-metadata-2024-01.jsonl.gz")
    }
    rfcs = sorted(load_library().rfcs.values(), key=lambda rfc: rfc.number)
    accounts = []
    for rfc in rfcs:
        record = records.get(rfc.number, {})
        listed = ", ".join(filter(None, map(str.strip, record.get("keywords") or ())))[:60]
        abstract = " ".join((record.get("abstract") or "").split()) or " ".join(rfc.topics[:12])
        accounts.append(". ".join(filter(None, (rfc.title, listed, abstract[:300]))))
    titles, accounts = embedded([rfc.title for rfc in rfcs]), embedded(accounts)
    both = np.vstack([titles, accounts])
    basis = np.linalg.eigh(both.T @ both)[1][:, ::-1][:, :WIDTH]
    # Each axis gets the whole range of a byte.
    scale = np.abs(both @ basis).max(0) / 127
    tensors = {
        "numbers": np.array([rfc.number for rfc in rfcs], np.int32),
        "basis": basis.astype(np.float16),
        "scale": scale.astype(np.float32),
        "vectors": np.round(np.stack([titles, accounts]) @ basis / scale).astype(np.int8),
    }
    save_file({name: np.ascontiguousarray(t) for name, t in tensors.items()}, VECTORS)


if __name__ == "__main__":
    main()
