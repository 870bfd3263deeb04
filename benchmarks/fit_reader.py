"""Fit the reader of roles and links on the labels in data/chains, in about a minute.

With --validate, a fifth of the questions is held back and scored, and no weights are saved.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import torch
from chain_data import FOLDER, labelled, read, statements_of, trace_of
from reader_agreement import LETTERS, agreement, written
from safetensors.numpy import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from cotaudit.core.claims import Check
from cotaudit.core.generation import derive_seed
from cotaudit.core.records.audit import ROLES
from cotaudit.scorers.audit.memory import Memory
from cotaudit.scorers.audit.roles import read_sentences
from cotaudit.scorers.text import reader
from cotaudit.scorers.text.wording import features_of

WIDTH, EPOCHS, BATCHES, RATE = 32, 14, 100, 0.005
FEWEST = 3
"""A feature must occur in this many chains."""
UNKNOWN = -100
STRESS = torch.tensor([1.6 if role == "reflection" else 1 for role in ROLES])
"""Reflections are counted, so as many should be found as are labelled. Unstressed, fewer are."""


def targets(chain):
    """For each statement: its role, its kind, whether it asserts, and whether it is a look-up."""
    kinds = {at: reader.KINDS.index(kind) for at, _, kind in chain.labels["links"]}
    return [
        (
            ROLES.index(LETTERS[letter]),
            kinds.get(at, UNKNOWN),
            int(asserts),
            int(at in chain.labels["look_ups"]),
        )
        for at, (letter, asserts) in enumerate(
            zip(chain.labels["roles"], chain.labels["asserts"], strict=True)
        )
    ]


def excerpts(chains):
    """Short stretches read as whole chains, or a chain's last words would always conclude it."""
    random = Random(0)
    for chain in chains:
        known = targets(chain)
        for _ in range(len(known) // 16):
            start = random.randrange(len(known))
            part = slice(start, start + random.randint(1, 5))
            if chain.labels["roles"][start] != "R":
                features = features_of(chain.statements[part], chain.trace.question.text)
                yield list(features), known[part]


def transplants(chains):
    """Statements put after a stranger's fact. In short written chains, most there reflect on it."""
    random = Random(0)
    facts = [chain for chain in chains if chain.labels["roles"][0] == "K"]
    for chain in chains:
        known = targets(chain)
        for at, letter in enumerate(chain.labels["roles"]):
            if letter in "TGKPAQ" and random.random() < (0.7 if len(known) < 10 else 0.12):
                lead = random.choice(facts).statements[0]
                features = features_of([lead, chain.statements[at]], chain.trace.question.text)
                yield list(features), [[UNKNOWN] * 4, known[at]]


def look_up_examples():
    """Look-ups are rare, so likely statements of more chains were labelled for that alone."""
    for row in read(FOLDER / "look-ups.jsonl"):
        trace = trace_of(row["key"])
        features = list(features_of(statements_of(trace), trace.question.text))
        for at, truth in row["look_ups"]:
            around = range(max(0, at - reader.REACH), min(len(features), at + reader.REACH + 1))
            known = [(*[UNKNOWN] * 3, int(truth) if i == at else UNKNOWN) for i in around]
            yield trace.question.text, [features[i] for i in around], known


class Network(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.vectors = torch.nn.EmbeddingBag(features, WIDTH, mode="sum")
        torch.nn.init.normal_(self.vectors.weight, std=0.02)
        self.around = torch.nn.Conv1d(WIDTH, WIDTH, 2 * reader.REACH + 1, padding=reader.REACH)
        self.out = torch.nn.Linear(2 * WIDTH, len(reader.OUTPUTS))

    def forward(self, rows, counts):
        shares = functional.dropout(torch.repeat_interleave(4 / counts.sqrt(), counts), 0.45)
        own = self.vectors(rows, counts.cumsum(0) - counts, per_sample_weights=shares)
        own = functional.dropout(own.relu(), 0.3)
        return self.out(torch.cat([own, functional.dropout(self.around(own.T).T.relu(), 0.3)], 1))


def fit_network(examples, extra, repeated):
    uses = Counter(name for features, _ in examples + extra for name in set().union(*features))
    real = set().union(*(statement for features, _ in examples for statement in features))
    names = sorted(name for name in real if uses[name] >= FEWEST)
    rows = {name: row for row, name in enumerate(names)}

    def encode(features, known):
        # Empty statements keep the chains of a batch out of each other's reach.
        found = [sorted({rows[n] for n in own if n in rows}) for own in features]
        found, known = found + [[]] * reader.REACH, known + [[UNKNOWN] * 4] * reader.REACH
        flat = [row for own in found for row in own]
        return torch.tensor(flat), torch.tensor(list(map(len, found))), torch.tensor(known)

    torch.manual_seed(0)
    data, network = [encode(*each) for each in examples + extra + repeated], Network(len(names))
    size = len(data) // BATCHES
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    steps = EPOCHS * -(-len(data) // size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(data)).split(size):
            flat, counts, known = map(torch.cat, zip(*(data[i] for i in batch), strict=True))
            roles, kinds, flags = network(flat, counts).tensor_split([len(ROLES), -2], 1)
            seen = known[:, 2:] != UNKNOWN
            loss = (
                functional.cross_entropy(roles, known[:, 0], STRESS, reduction="sum")
                + functional.cross_entropy(kinds, known[:, 1], reduction="sum") * 2
                + functional.binary_cross_entropy_with_logits(
                    flags, known[:, 2:].float(), seen * torch.tensor([1, 3]), reduction="sum"
                )
            )
            optimiser.zero_grad()
            (loss / len(known)).backward()
            optimiser.step()
            schedule.step()
    tensors = {
        "vectors": 4 * network.vectors.weight,
        "around": network.around.weight.permute(2, 1, 0),
        "around_bias": network.around.bias,
        "out": network.out.weight.T,
        "out_bias": network.out.bias,
    }
    halves = {name: t.detach().half().contiguous().numpy() for name, t in tensors.items()}
    return halves | {"names": packed(names)}


def fit_links(chains):
    """A logistic regression on the differences between a link's target and its rivals."""
    pairs = []
    for chain in chains:
        sentences = read_sentences(chain.statements, chain.trace.question.text)
        memory = Memory(sentences, [Check()] * len(sentences))
        links = {at: target for at, target, _ in chain.labels["links"]}
        for at in range(len(sentences)):
            if at in links and links[at] in (found := memory.candidates(at)):
                right = found.pop(links[at])
                pairs += [(right, rival) for rival in found.values()]
            memory.add(at)
    uses = Counter(name for pair in pairs for name in set(pair[0]) ^ set(pair[1]))
    names = sorted(name for name, count in uses.items() if count >= 30)
    columns = {name: column for column, name in enumerate(names)}
    cells = [
        (sign * (-1) ** row, row, columns[name])
        for row, pair in enumerate(pairs)
        for sign, side in zip((1, -1), pair, strict=True)
        for name in side
        if name in columns
    ]
    values, *places = zip(*cells, strict=True)
    model = LogisticRegression(C=0.05, fit_intercept=False, max_iter=500)
    model.fit(csr_matrix((values, places), dtype=float), np.arange(len(pairs)) % 2 == 0)
    return {"links": model.coef_[0].astype(np.float32), "link_names": packed(names)}


def packed(names):
    return np.frombuffer("\n".join(names).encode(), np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true")
    validate = parser.parse_args().validate

    def held(question):
        return validate and derive_seed("reader", question) % 5 == 0

    if validate:
        reader.WEIGHTS = Path(tempfile.mkdtemp()) / reader.WEIGHTS.name
    real = list(labelled("roles"))
    every = [*real, *labelled("roles-written"), *written()]
    chains = [chain for chain in every if not held(chain.trace.question.text)]
    examples = [
        (list(features_of(c.statements, c.trace.question.text)), targets(c)) for c in chains
    ]
    extra = [(features, known) for q, features, known in look_up_examples() if not held(q)]
    tensors = fit_network(examples, extra, [*excerpts(chains), *transplants(chains)])
    save_file(tensors, reader.WEIGHTS)
    save_file(tensors | fit_links(chains), reader.WEIGHTS)
    print(f"Fitted on {sum(len(c.statements) for c in chains)} statements of {len(chains)} chains.")
    if validate:
        agreement([chain for chain in real if held(chain.trace.question.text)])


if __name__ == "__main__":
    main()
