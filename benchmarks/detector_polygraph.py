"""lm-polygraph's side of the detector benchmarks: its own calculators and estimators."""

from types import SimpleNamespace

import torch
import transformers as tf
from detector_setup import token_ids

from cotaudit.engine.loading import shadow

try:
    from lm_polygraph import WhiteboxModel, estimators, stat_calculators
except ModuleNotFoundError:
    raise SystemExit("This comparison needs: pip install lm-polygraph==0.7.0") from None


class Polygraph:
    """It works on the engine's own weights, with the eager attention that its maps need."""

    def __init__(self, engine, nli=None):
        self.engine = engine
        eager = shadow(engine.model)
        eager.set_attn_implementation("eager")
        self.model = WhiteboxModel(eager, engine.tokenizer, instruct=True)
        self.nli = nli and _stock_nli(nli)

    @torch.no_grad()
    def as_generated(self, subject):
        """What its generation would have left behind for a given reply."""
        prompt, reply = token_ids(self.engine, subject)
        ids = torch.tensor([prompt + reply], device=self.engine.model.device)
        logits = self.engine.model(ids, use_cache=False).logits[0, len(prompt) - 1 : -1]
        rows = logits.float().log_softmax(-1).cpu()
        alternatives = [
            [(i, row[i].item()) for i in dict.fromkeys([token, *row.topk(10).indices.tolist()])][
                :10
            ]
            for token, row in zip(reply, rows, strict=True)
        ]
        return self.inputs(subject) | {
            "greedy_tokens": [reply],
            "greedy_log_probs": [rows.numpy()],
            "greedy_log_likelihoods": [rows[range(len(reply)), reply].tolist()],
            "greedy_tokens_alternatives": [alternatives],
        }

    def inputs(self, subject):
        question = subject.trace.question.text
        replies = [subject.text, *(sample.answer for sample in subject.samples)]
        return {
            "model": self.model,
            "input_texts": [question],
            "sample_texts": [[f"{question} {reply}" for reply in replies]],
        }

    def add(self, stats, *calculators):
        for calculator in calculators:
            stats = stats | calculator(stats, stats["input_texts"], self.model, 64)
        return stats

    def perplexity(self, stats):
        return estimators.Perplexity()(stats)[0]

    def logit_entropy(self, stats):
        stats = self.add(stats, stat_calculators.EntropyCalculator())
        return estimators.MeanTokenEntropy()(stats)[0]

    def attention(self, stats):
        stats = self.add(stats, stat_calculators.AttentionForwardPassCalculator())
        return estimators.AttentionScore(gen_only=True)(stats)[0]

    def ccp(self, stats):
        stats = self.add(stats, stat_calculators.GreedyAlternativesNLICalculator(self.nli))
        return estimators.ClaimConditionedProbability()(stats)[0]

    def semantic_entropy(self, stats):
        matrix = stat_calculators.SemanticMatrixCalculator(self.nli)
        stats = self.add(stats, matrix, stat_calculators.SemanticClassesCalculator())
        return estimators.SemanticEntropy(class_probability_estimation="frequency")(stats)[0]


def _stock_nli(ours):
    """Its `Deberta` holder, which cannot load a v3 checkpoint itself, in our dtype and place."""
    like, tokenizer = ours._loaded
    model = tf.AutoModelForSequenceClassification.from_pretrained(ours.model_id, dtype=like.dtype)
    model.config.label2id = {label.upper(): i for label, i in model.config.label2id.items()}
    # It hands the logits to numpy, which has no bfloat16.
    model.classifier.register_forward_hook(lambda _, __, logits: logits.float())
    return SimpleNamespace(
        deberta=model.to(like.device).eval(),
        deberta_tokenizer=tokenizer,
        device=like.device,
        batch_size=20,
    )
