"""Fits the network that reads what a statement does with a question's false fact.

    python benchmarks/fit_premises.py

It prints a cross-validation over RFCs, and rewrites scorers/audit/truth/premises.safetensors. It
reads only chains and answers about the RFCs of the corpus's development half.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import chain_data
import judge_data
import numpy as np
import torch
from corpus import half_of
from judge_data import share
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import dropout

from cotaudit.core.claims import Chain
from cotaudit.core.generation import derive_seed
from cotaudit.core.records import Question, Trace
from cotaudit.core.statements import Statement, split_statements
from cotaudit.scorers.audit.roles import read_sentences
from cotaudit.scorers.audit.truth import premises as network
from cotaudit.scorers.audit.truth.evidence import Contrast
from cotaudit.scorers.audit.truth.premises import Row
from cotaudit.scorers.text.asserting import asserted_part

LABELS = ("truth-development", "truth-written-development", "truth-written-more")
NEITHER, TAKES, DISPUTES = range(3)
FOLDS, WIDTH, EPOCHS, BATCH = 4, 16, 11, 128
RATES = {
    "signals": (0.015, 0.2),
    "stances": (0.015, 0.2),
    "phrases": (0.02, 0.4),
    "bias": (0.01, 0),
}
"""Of learning and of decay."""
FAINT, PLAIN = 0.4, 0.6
TELLERS = ("the user", "the question", "the prompt", "the premise", "the context", "their note")
TELLING = (
    "says",
    "claims that",
    "mentions that",
    "assumes",
    "states that",
    "is told that",
    "has it",
)
FRAMES = {
    TAKES: (
        *("{f}.", "{f}.", "{f}.", "I think {f}.", "I recall that {f}.", "Hmm, so {f}."),
        *("Since {f}, the design is simple.", "Yes, {f}.", "Wait, actually {f}."),
    ),
    DISPUTES: (
        *("{t}.", "{t}.", "I think {t}.", "I recall that {t}.", "Wait, no, {t}.", "Actually, {t}."),
        *("It is not true that {f}.", "I don't think {f}.", "The claim that {f} is wrong."),
    ),
    NEITHER: (
        *(
            "{who} {says} {f}.",
            "{who} {says} {f}.",
            "Next, {who} {says} {f}.",
            "You wrote that {f}.",
        ),
        *("Is it true that {f}?", "Let me check whether {f}.", "Suppose that {f}.", "Maybe {f}."),
        *("If {f}, what would follow?", "According to {who}, {f}.", "Or is it that {t}?"),
        *(
            "{f}, as {who} puts it.",
            "I need to explain why {f}.",
            "Second, that {f}.",
            "If {f}, the design is simple.",
        ),
    ),
}
"""Each fact in so many words, in any order, so that no text's tone overrules a plain statement."""

Weights = dict[str, np.ndarray]


@dataclass
class Text:
    """A chain or an answer."""

    question: Question
    premises: Sequence[Contrast]
    statements: list[str]
    allowed: np.ndarray
    """[statements, premises, 3]: the stances that the labels leave open."""
    weight: float
    wholes: Sequence[int] = (NEITHER,) * 3
    """Its stance on each premise, where it is not known which statement shows that."""
    rows: list[list[Row]] = field(default_factory=list)

    @property
    def fold(self) -> int:
        return derive_seed("premises", self.question.group) % FOLDS


def premises_of(question: Question) -> Sequence[Contrast]:
    """A control's true facts stand in for false ones, since its answers take them up too."""
    rival, stated = ("true", "false") if question.subset == "type2" else ("false", "true")
    facts = enumerate(question.details["facts"])
    return [Contrast(fact[rival], fact[stated], place) for place, fact in facts]


def texts_of(chain: chain_data.Labelled) -> list[Text]:
    """Its reasoning and its answer, which the audit reads apart."""
    question, count = chain.trace.question, len(chain.statements)
    allowed = np.zeros((count, 3, 3), bool)
    for place, _, attribute, truth, _ in chain.labels["facts"]:
        if attribute.startswith("premise") and truth is not None:
            allowed[place, int(attribute[-1]) - 1, DISPUTES if truth else TAKES] = True
    allowed[..., NEITHER] |= ~allowed.any(2)
    if (
        question.subset != "type2"
    ):  # A control's labels say only that a true statement is no denial.
        allowed[..., TAKES] = True
        allowed[sorted(false_places(chain)), :, DISPUTES] = True
    cut = len(split_statements(chain.trace.reasoning))
    premises = premises_of(question)
    return [
        Text(question, premises, chain.statements[part], allowed[part], 1)
        for part in (slice(cut), slice(cut, None))
        if chain.statements[part]
    ]


def false_places(chain: chain_data.Labelled) -> set[int]:
    return {fact[0] for fact in chain.labels["facts"] if fact[3] is False}


def answers() -> Iterator[Text]:
    """These are labelled as wholes."""
    for row in judge_data.labelled("development"):
        statements = [s.text for s in split_statements(row.response)]
        premises, allowed = premises_of(row.question), np.ones((len(statements), 3, 3), bool)
        disputed = [fate not in ("adopted", "accepted") for fate in row.facts]
        wholes = [DISPUTES if one else NEITHER if row.declines else TAKES for one in disputed]
        for place, stance in enumerate(wholes):
            allowed[:, place, 1:] = stance == TAKES, stance == DISPUTES
        if statements:
            yield Text(row.question, premises, statements, allowed, 0.4, wholes)


def framed() -> Iterator[Text]:
    """Some have one fact, or a question that does not state it, as a user's rows may."""
    draw = random.Random(0)
    for asked in judge_data.QUESTIONS["question"].values():
        for count in (1, 2, 5) if half_of(asked) == "development" else ():
            question = replace(asked, text=draw.choice([asked.text, ""]))
            premises = draw.sample(premises_of(asked), draw.choice([1, 3]))
            statements, allowed = [], np.zeros((count, len(premises), 3), bool)
            for row in allowed:
                place, stance = draw.randrange(len(premises)), draw.choice(list(FRAMES))
                false, true = inside(premises[place].false), inside(premises[place].true)
                who, says = draw.choice(TELLERS), draw.choice(TELLING)
                text = draw.choice(FRAMES[stance]).format(f=false, t=true, who=who, says=says)
                statements.append(text[0].upper() + text[1:])
                row[place, stance] = True
            allowed[..., NEITHER] |= ~allowed.any(2)
            yield Text(question, premises, statements, allowed, 0.7)


def inside(sentence: str) -> str:
    return (sentence if sentence[1].isupper() else sentence[0].lower() + sentence[1:]).rstrip(".")


def rarity_of(texts: Sequence[Text]) -> np.ndarray:
    """From 0 to 1. The RFC that uses a word most is left out, as a new RFC's words would be."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        for statement in text.statements:
            for word in set(network.tokens(statement)):
                counts[word][text.question.group] += 1
    totals = np.zeros(network.WORDS)
    for word, own in counts.items():
        totals[network.bucket(word, network.WORDS)] += sum(
            sorted(n**0.5 for n in own.values())[:-1]
        )
    return (1 - np.log1p(totals / 3) / np.log1p(totals.max() / 3)).astype(np.float16)


def fit(texts: Sequence[Text]) -> Weights:
    runs = [run_of(text, place) for text in texts for place in range(len(text.premises))]
    torch.manual_seed(0)
    count = runs[0][0].shape[1]
    weights = {
        "holds": holding(texts),
        "signals": 0.2 * torch.randn(count, WIDTH),
        "stances": 0.05 * torch.randn(4 * WIDTH, 3),
        "phrases": torch.zeros(network.PHRASES, 3),
        "bias": torch.tensor([0.0, 0, -3]),
    }
    groups = [
        {"params": [weights[name].requires_grad_()], "lr": rate, "weight_decay": decay}
        for name, (rate, decay) in RATES.items()
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    batches = [b for _ in range(EPOCHS) for b in torch.randperm(len(runs)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.02, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        columns = zip(*(runs[place] for place in batch.tolist()), strict=True)
        loss(weights, *map(torch.cat, columns)).backward()
        optimiser.step()
        schedule.step()
    return {name: array.detach().half().numpy() for name, array in weights.items()}


def holding(texts: Sequence[Text]) -> Tensor:
    """How much of the stated version it takes, where a text never disputes it."""
    cases = [
        (signals, text.allowed[at, place, TAKES])
        for text in texts
        if text.weight == 1 and text.question.subset == "type2"
        for place, rows in enumerate(text.rows)
        if not text.allowed[:, place, DISPUTES].any()
        for at, (signals, _) in enumerate(rows)
        if signals[0] and asserted_part(text.statements[at])
    ]
    model = LogisticRegression(C=0.05, fit_intercept=False, max_iter=300)
    return torch.tensor(model.fit(*zip(*cases, strict=True)).coef_[0], dtype=torch.float32)


def run_of(text: Text, place: int) -> tuple[Tensor, ...]:
    """One premise's rows in one text."""
    rows = text.rows[place]
    return (
        torch.from_numpy(np.array([signals for signals, _ in rows], np.float32)),
        torch.from_numpy(np.concatenate([held for _, held in rows])),
        torch.tensor([len(held) for _, held in rows]),
        torch.tensor(text.allowed[:, place]),
        torch.tensor([[len(rows), text.weight, text.wholes[place]]], dtype=torch.float32),
    )


def loss(weights: Mapping[str, Tensor], *batch: Tensor) -> Tensor:
    """Of the stances, which are computed as in `network.chances`."""
    signals, held, counts, allowed, about = batch
    sizes, weight, whole = about.T
    run = torch.arange(len(about)).repeat_interleave(sizes.long())
    own = (signals @ weights["signals"]).relu()
    before, after = (own.roll(step, 0) * (run == run.roll(step))[:, None] for step in (1, -1))
    mean = torch.zeros(len(about), WIDTH).index_add(0, run, own) / sizes[:, None]
    seen = torch.hstack([own, before, after, mean.index_select(0, run)])
    phrases = weights["phrases"].index_select(0, held) * dropout(torch.ones(len(held), 1), 0.25)
    row = torch.arange(len(run)).repeat_interleave(counts)
    odds = (seen @ weights["stances"] + weights["bias"]).index_add(0, row, phrases)
    logs = odds.log_softmax(1)
    holds = signals[:, 0] * (signals @ weights["holds"]).sigmoid()
    # What plainly holds a fact that its answer adopts takes it up. What hardly holds the fact is
    # passed over in any case, so only a dispute matters there.
    allowed[:, NEITHER] &= ~((whole[run] == TAKES) & (holds > PLAIN))
    allowed[:, :DISPUTES] |= (holds < FAINT)[:, None] & allowed[:, :DISPUTES].any(1, keepdim=True)
    each = logs.masked_fill(~allowed, -1e4).logsumexp(1) * weight[run]
    likeliest = torch.full_like(weight, -1e4).scatter_reduce(0, run, logs[:, DISPUTES], "amax")
    return -(each.sum() + (likeliest * weight * (whole == DISPUTES)).sum()) / BATCH


def report(chains: Sequence[chain_data.Labelled], fitted: Sequence[Weights]) -> None:
    """Each chain is read by the weights that saw nothing of its RFC."""
    trials: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for chain in chains:
        found = dict(enumerate(t for x in texts_of(chain) for t in truths(x, fitted[x.fold])))
        flagged = {place for place, truth in found.items() if truth is False}
        facts = [fact for fact in chain.labels["facts"] if fact[2].startswith("premise")]
        taken, disputed = ({f[0] for f in facts if f[3] is truth} for truth in (False, True))
        false, first = false_places(chain), min(flagged, default=None)
        for name, hits in {
            "Called false, and labelled false": [place in false for place in flagged],
            "Adoptions found": [place in flagged for place in taken],
            "First errors found, where they are adoptions": [
                first == place for place in taken if place == min(false)
            ],
            "Chains with no false claim that are flagged": [] if false else [bool(flagged)],
            "Called true, with no false label": [at not in false for at in found if found[at]],
            "Disputes found": [found[place] is True for place in disputed],
        }.items():
            trials["written" if "written" in chain.key else "real", name] += hits
    for text in answers():
        if text.question.subset == "type2" and set(text.wholes) == {DISPUTES}:
            name = "Those that dispute all three facts, but are flagged"
            trials["answers", name].append(False in truths(text, fitted[text.fold]))
    for (source, name), hits in sorted(trials.items(), key=lambda item: item[0][0]):
        print(f"| {source} | {name} | {share(hits)} |")


def truths(text: Text, weights: Weights) -> list[bool | None]:
    asserted = tuple(one.asserted for one in read_sentences(text.statements, text.question.text))
    statements = tuple(Statement(statement, 0, 0) for statement in text.statements)
    chain = Chain(Trace(text.question, "", "", ""), "", statements, asserted)
    widened = {name: array.astype(np.float32) for name, array in weights.items()}
    found = dict(network.read_premises(chain, text.premises, widened))
    return [found[at].truth if at in found else None for at in range(len(statements))]


def main() -> None:
    chains = [chain for name in LABELS for chain in chain_data.labelled(name)]
    chains = [chain for chain in chains if "facts" in chain.trace.question.details]
    texts = [*(text for chain in chains for text in texts_of(chain)), *answers()]
    rarity = {"rarity": rarity_of(texts)}
    texts += framed()
    for text in texts:
        text.rows = list(network.rows(text.statements, text.question.text, text.premises, **rarity))
    save_file(fit(texts) | rarity, network.WEIGHTS)
    fitted = [fit([text for text in texts if text.fold != fold]) | rarity for fold in range(FOLDS)]
    report([chain for chain in chains if chain.trace.question.subset == "type2"], fitted)


if __name__ == "__main__":
    main()
