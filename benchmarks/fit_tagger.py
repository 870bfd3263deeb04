"""Fits the tagger that reads what statements assert of RFCs.

    python benchmarks/fit_tagger.py [--without FOLD] [--output FILE]

It learns from the labelled development chains, and from those that wordings.py makes up. With
`--without`, a third of the questions' RFCs is left out, for `truth_agreement.py --fold` to score.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from chain_data import Labelled
from safetensors.numpy import save_file
from torch import nn
from truth_agreement import FOLDS, development
from wordings import GRAMMAR, Mark, Writer

from cotaudit.core.records import Question
from cotaudit.core.statements import Statement, split_statements
from cotaudit.scorers.audit.truth import tagger
from cotaudit.scorers.audit.truth.discourse import Passage, asked_about, passages
from cotaudit.scorers.audit.truth.tagger import ATTRIBUTES, LINKS
from cotaudit.scorers.judges import embedding
from cotaudit.scorers.rfc.lexicon import INVERSE
from cotaudit.scorers.rfc.parse.names import is_organisation
from cotaudit.tasks.rfc.library import load_library

WIDTH, STATE, POINTER = 64, 64, 32
EPOCHS, MADE_UP, BATCH, RATE = 20, 3500, 48, 6e-3
COMMON_WORDS, FORGOTTEN, BLANKS_SEEN = 5000, 0.06, 0.4
FIRST_WORD = tagger.TRAITS + tagger.ENDINGS
DENIED, UNKNOWN = len(ATTRIBUTES), -1
VERBS = {
    "obsolete": r"obsole\w+|replac\w+|supersed\w+|successor|none",
    "update": r"updat\w+|amend\w+|none",
    "cite": r"cite\w*|references?",
    "exists": r"exists?",
}


@dataclass(frozen=True)
class Example:
    passage: Passage
    tags: np.ndarray
    """For each token, 1 or 0 for each attribute and then for denial, or UNKNOWN."""
    owners: np.ndarray
    """For each pair of tokens, whether the first says something of the second."""


def examples(
    question: Question, text: str, statements: Sequence[Statement], marks: Sequence[Mark]
) -> Iterator[Example]:
    """A mark with no RFC stands for a label whose words were not found: nothing is learnt of it."""
    last = asked_about(question)[0]
    for statement, passage in zip(statements, passages(question, text, statements), strict=False):
        tokens, spoken_of = passage.tokens, []
        tags = np.zeros((len(tokens), DENIED + 1), np.int8)
        tags[: passage.start], tags[:, DENIED] = UNKNOWN, UNKNOWN
        owners = np.zeros((len(tokens), len(tokens)), bool)
        here = [m for m in marks if statement.start <= m.start < statement.end]
        for mark in sorted(here, key=lambda mark: (bool(mark.rfc), mark.start)):
            attribute, rfc = mark.attribute.removeprefix("not-"), mark.rfc
            start, end = mark.start - statement.start, mark.end - statement.start
            own = range(passage.start, len(tokens))
            at = [i for i in own if tokens[i].start < end and start < tokens[i].end]
            if not rfc:
                tags[at, ATTRIBUTES.index(attribute)] = UNKNOWN
                continue
            if attribute in LINKS and (named := [i for i in at if tokens[i].numbers]):
                at, mentions = named, [i for i in own if rfc in tokens[i].numbers]
                # The tag goes on the later of the two RFCs, and points back at the other.
                if mentions and mentions[0] > at[-1]:
                    attribute, rfc, at = INVERSE[attribute], tokens[at[0]].numbers[0], mentions[:1]
            for name in {attribute, "subject" if attribute == "title" else attribute}:
                tags[at, ATTRIBUTES.index(name)] = 1
            tags[at, DENIED] = mark.attribute.startswith("not-")
            meant = [rfc in t.numbers or (t.kind == "last" and rfc == last) for t in tokens]
            inside = [is_meant and i >= passage.start for i, is_meant in enumerate(meant)]
            owners[at] |= inside if any(inside) else meant
            spoken_of += [(at[0], rfc)] if at else []
        last = min(spoken_of, default=(0, last))[1]
        yield Example(passage, tags, owners)


def real_examples(chain: Labelled) -> Iterator[Example]:
    first = 0
    for text in (chain.trace.reasoning, chain.trace.answer):
        statements = split_statements(text)[: len(chain.statements) - first]
        marks = [
            mark
            for place, rfc, attribute, _, quote in chain.labels["facts"]
            if rfc and attribute != "content" and 0 <= place - first < len(statements)
            for mark in located(statements[place - first], rfc, attribute, quote)
        ]
        yield from examples(chain.trace.question, text, statements, marks)
        first += len(statements)


def located(statement: Statement, rfc: int, label: str, quote: str) -> Iterator[Mark]:
    """A label's words, in the tagger's terms."""
    text, attribute = statement.text, label.removeprefix("not-")
    denied, pattern = label != attribute, re.escape(quote)
    if attribute in LINKS:
        pattern = rf"\b{quote}\b" if quote.isdigit() else VERBS[attribute.removesuffix("_by")[:-1]]
    elif attribute == "exists":
        pattern = VERBS["exists"] if denied or "exist" in quote else "$^"
    elif attribute == "status" and "chang" in quote:
        attribute, pattern, denied = "changed", r"(?:un)?changed?", bool(re.search("no|un", quote))
    elif attribute == "status" and re.match(r"not (?:\w+ ){1,2}RFC", quote):
        attribute, pattern, denied = "exists", rf"(?<={re.escape(quote.split('RFC')[0])})RFC", True
    elif attribute == "title" and not re.search(r'(?i)["“]|title|called', text):
        attribute = "subject"
    elif attribute == "author" and (
        is_organisation(quote) or not quote.istitle() or len(quote) < 3
    ):
        pattern = "$^"
    elif attribute == "date":
        year = re.search(r"\d{4}s?", quote)
        pattern = year[0] if year else "$^"
    spans = [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)]
    if len(spans) > 1 or not spans:
        # Either end of a relation may bear its tag.
        for name in {attribute, INVERSE.get(attribute, attribute)}:
            yield Mark(statement.start, statement.end, 0, name)
    if spans and (len(spans) == 1 or attribute in ("subject", "title") or quote == "any"):
        owner = text.find(str(rfc))
        start, end = min(spans, key=lambda span: abs(span[0] - owner))
        yield Mark(statement.start + start, statement.start + end, rfc, "not-" * denied + attribute)


class Network(nn.Module):
    def __init__(self, known: np.ndarray, frequent: np.ndarray) -> None:
        """A word starts from what a language model knows of it. A rare one stays there."""
        super().__init__()
        self.known, self.frequent = torch.tensor(known), torch.tensor(frequent)
        self.learnt = nn.Parameter(0.1 * torch.randn(int(frequent.max()) + 1, WIDTH))
        self.turn = nn.Linear(known.shape[1], WIDTH, bias=False)
        self.first = nn.LSTM(WIDTH, STATE, batch_first=True, bidirectional=True)
        self.second = nn.LSTM(2 * STATE, STATE, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(2 * STATE, DENIED + 1)
        self.query = nn.Linear(2 * STATE, POINTER, bias=False)
        self.key = nn.Linear(2 * STATE, POINTER, bias=False)
        self.near = nn.Parameter(torch.zeros(2 * tagger.REACH + 1))
        with torch.no_grad():
            self.tags.bias[:DENIED] = -4
            for name, bias in self.named_parameters():
                if "bias_ih" in name:
                    bias[STATE : 2 * STATE] = 1  # Remember at first.

    def vectors(self, rows: torch.Tensor) -> torch.Tensor:
        return self.turn(self.known[rows]) + nn.functional.embedding(
            self.frequent[rows], self.learnt
        )

    def loss(self, rows, meant, offsets, tags, owners) -> torch.Tensor:
        traits = nn.functional.embedding(self.frequent[rows[..., 1:]], self.learnt).sum(2)
        x = _dropped(self.vectors(rows[..., 0]) + traits)
        with torch.autocast("cpu", torch.bfloat16):
            x = self.second(_dropped(self.first(x)[0]))[0]
        x = _dropped(x.float())
        each = nn.functional.binary_cross_entropy_with_logits(
            self.tags(x), tags.clamp(min=0), reduction="none"
        )
        # A description has many words, and would drown the facts that have one.
        weights = (tags >= 0) * torch.tensor([0.35, 0.35] + [1.5] * (DENIED - 1))
        length = (tags[..., 0] == 1).sum(1, keepdim=True).clamp(min=1)
        share = torch.where(tags[..., 0] == 1, length**-0.5, 1.0)
        weights[..., DENIED] *= share
        text, token = owners.any(2).nonzero(as_tuple=True)
        scores = (self.query(x[text, token])[:, None] * self.key(x)[text]).sum(2)
        scores = (scores + self.near[offsets[text, token]]).masked_fill(~meant[text], -1e4)
        right = scores.masked_fill(~owners[text, token], -1e4).logsumexp(1) - scores.logsumexp(1)
        return ((each * weights).sum() - (right * share[text, token]).sum()) / len(rows)

    def export(self) -> dict[str, np.ndarray]:
        own = dict(self.named_parameters())
        tensors = {
            name: own[name] for name in own if name.startswith(("tags", "query", "key", "near"))
        }
        tensors["table"] = self.vectors(torch.arange(len(self.known)))
        for layer in ("first", "second"):
            both = {
                part: torch.stack([own[f"{layer}.{part}_l0{way}"] for way in ("", "_reverse")])
                for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            }
            tensors[f"{layer}.in"] = both["weight_ih"].mT
            tensors[f"{layer}.on"] = both["weight_hh"].mT
            tensors[f"{layer}.bias"] = both["bias_ih"] + both["bias_hh"]
        return {name: t.detach().contiguous().half().numpy() for name, t in tensors.items()}


def _dropped(x: torch.Tensor) -> torch.Tensor:
    """The same features go missing all along a text."""
    return x * ((torch.rand(len(x), 1, x.shape[2]) > 0.15) / 0.85).to(x.dtype)


def vocabulary(seen: Sequence[Example]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The words, each one's vector from the embedding model, and its row of learnt weights."""
    tokenizer, weights, _ = embedding._load()
    tokens = [t for example in seen for t in example.passage.tokens]
    # An acronym names a subject, and must not show whether anything is asserted of it.
    counts = Counter(
        tagger.name_of(t)
        for t in tokens
        if t.kind != "word"
        or not re.search(r".[A-Z\d]", t.raw)
        or t.word in ("rfc", "rfcs", "ietf")
    )
    common = map(tokenizer.id_to_token, range(2000, 2000 + COMMON_WORDS))
    words = {word for word in common if word.isascii() and word.isalpha()}
    words = sorted(words | {word for word, count in counts.items() if count > 1})
    table = weights["embeddings.word_embeddings.weight"]
    known = np.array([table[tokenizer.encode(word).ids[1:-1] or [0]].mean(0) for word in words])
    known /= np.linalg.norm(known, axis=1, keepdims=True)
    known -= known.mean(0)
    known = known @ np.linalg.eigh(known.T @ known)[1][:, -96:]
    known[[word.startswith("<asks") for word in words]] = 0  # It is a trait of every token too.
    known = np.vstack([np.zeros((FIRST_WORD, 96)), 0.5 * known / known.std()]).astype(np.float32)
    learnt = np.array([True] * FIRST_WORD + [counts[w] >= 8 or w[0] == "<" for w in words])
    # Rare words share the unknown word's row.
    return words, known, np.where(learnt, np.cumsum(learnt) - 1, 0)


def batches(seen: Sequence[Example], words: dict[str, int], random: Random) -> Iterator[tuple]:
    """A batch's texts have one length, so that the backward cell reads no padding."""
    by_length: dict[int, list[Example]] = {}
    for example in random.sample(seen, len(seen)):
        by_length.setdefault(len(example.passage.tokens), []).append(example)
    groups = [
        same[i : i + BATCH] for same in by_length.values() for i in range(0, len(same), BATCH)
    ]
    for group in random.sample(groups, len(groups)):
        rows = torch.tensor(np.stack([tagger.features(e.passage, words) for e in group]))
        plain = torch.tensor([[t.kind == "word" for t in e.passage.tokens] for e in group])
        rows[..., 0].masked_fill_(plain & (torch.rand(plain.shape) < FORGOTTEN), 0)
        meant = np.stack([tagger.referents(e.passage) for e in group])
        tags = np.stack([e.tags for e in group]).astype(np.float32)
        rest = (meant, tagger.offsets(meant), tags, np.stack([e.owners for e in group]))
        yield rows, *map(torch.tensor, rest)


def made_up(writer: Writer) -> list[Example]:
    chains = (writer.chain() for _ in range(MADE_UP))
    return [
        e for q, text, marks in chains for e in examples(q, text, split_statements(text), marks)
    ]


def fit(chains: Sequence[Labelled], epochs: int) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    random = Random(0)
    real = [example for chain in chains for example in real_examples(chain)]
    # The model-written chains are few, and the most varied in their wording.
    real += [e for chain in chains if chain.key.startswith("written") for e in real_examples(chain)]
    quotes = {f[4] for chain in chains for f in chain.labels["facts"] if f[2] == "subject"}
    writer = Writer(list(load_library().rfcs.values()), sorted(quotes), 0)
    written = made_up(writer)
    words, known, frequent = vocabulary([*real, *written])
    rows = {word: row for row, word in enumerate(words, FIRST_WORD)}
    network = Network(known, frequent)
    optimizer = torch.optim.AdamW(
        network.parameters(), RATE, (0.9, 0.98), weight_decay=0.05, fused=True
    )
    telling = [
        (e.tags == 1).any() or any(t.numbers for t in e.passage.tokens[e.passage.start :])
        for e in real
    ]
    for epoch in range(epochs):
        seen = [
            e
            for e, kept in zip(real, telling, strict=True)
            if kept or random.random() < BLANKS_SEEN
        ]
        steps, total = list(batches([*seen, *written], rows, random)), 0.0
        for step, batch in enumerate(steps):
            done = (epoch + step / len(steps)) / epochs
            optimizer.param_groups[0]["lr"] = RATE * min(50 * done + 0.01, 1, 1.5 * (1 - done))
            optimizer.zero_grad()
            loss = network.loss(*batch) * len(batch[0]) / BATCH
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
            total += loss.item() / len(steps)
        print(f"Epoch {epoch + 1}: loss {total:.3f}", flush=True)
        written = made_up(writer) if epoch + 1 < epochs else written
    wording = wording_words()
    return network.export() | {
        "words": np.frombuffer("\n".join(words).encode(), np.uint8),
        "wording": np.array([False] * FIRST_WORD + [word in wording for word in words], np.uint8),
    }


def wording_words() -> set[str]:
    """Those of the grammar's ways to state a fact, and to hedge it."""
    text = GRAMMAR.read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if "[" in line and not line.startswith("#")]
    lines += re.findall(r"(?m)^(?:hedge|marker|tail|adv|commit|mend|S=)\n((?:  .*\n)+)", text)
    return set(re.findall(r"[a-z][a-z'-]*", re.sub(r"\{.*?\}", " ", " ".join(lines)).lower()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--without", type=int, choices=range(FOLDS), metavar="FOLD")
    parser.add_argument("--output", type=Path, default=tagger.WEIGHTS)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    args = parser.parse_args()
    save_file(fit(development(args.without), args.epochs), args.output)


if __name__ == "__main__":
    main()
