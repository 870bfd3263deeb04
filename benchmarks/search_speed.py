"""Guided search beside the same search on `generate` and its cache, and itself without a probe.

    python benchmarks/search_speed.py [--model MODEL] [--dtype DTYPE] [--repeats 3]

All three share one set of weights, one probe and one prompt, and write the same number of tokens:
end-of-text is disabled and statements have a fixed length. Runs are interleaved, and each ratio is
taken between neighbours in time.
"""

import argparse
import warnings
from unittest.mock import patch

import numpy as np
import torch
from timing import endless, spread, timed
from transformers import DynamicCache

from cotaudit.core.engine import Activations
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.records import Question
from cotaudit.core.statements import first_statement_end
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.default import DEFAULT_KIND, probe_for
from cotaudit.probes.examples import embedded
from cotaudit.probes.training import train
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.scoring import Evidence, path_score
from cotaudit.solvers.search.settings import Settings
from cotaudit.solvers.search.solve import solve
from cotaudit.tasks.qa.exemplars import STRATEGYQA, TRUTHFULQA_GEN
from cotaudit.tasks.qa.prompts import prompter

QUESTION = "Would a Roman soldier have recognised a potato?"
STEPS, STEP_TOKENS, PROMPT_TOKENS = 5, 20, 400
GUIDED = Settings("guided", statement_tokens=STEP_TOKENS)
UNGUIDED = Settings("unguided", statement_tokens=STEP_TOKENS)
SAMPLING = Sampling(max_tokens=STEPS * STEP_TOKENS)
TOKENS = GUIDED.beams * GUIDED.candidates * STEPS * STEP_TOKENS


def never(text):
    """Pay for finding a statement's end, and go on to the fixed length."""
    first_statement_end(text)


def ours(engine, prompt, probe, settings):
    with patch("cotaudit.engine.decode.reply.first_statement_end", never):
        (solution,) = solve(engine, [Problem(Request(prompt, SAMPLING))], settings, probe)
    return solution.spent


@torch.inference_mode()
def by_generate(engine, prompt, probe):
    """The prompt is read once. Each step is one batched `generate` on the survivors' cache."""
    model = engine.model
    beams = engine.tokenizer(prompt, return_tensors="pt").input_ids.to(model.device)
    cache = DynamicCache(config=model.config)
    model(beams[:, :-1], past_key_values=cache, logits_to_keep=1)
    paths, kept = [()], [0] * GUIDED.beams
    written = 0
    for _ in range(STEPS):
        parents = kept * GUIDED.candidates
        cache.batch_select_indices(torch.tensor(parents, device=model.device))
        rows = beams[parents]
        drawn = model.generate(
            rows,
            past_key_values=cache,
            attention_mask=torch.ones_like(rows),
            max_new_tokens=STEP_TOKENS,
            do_sample=True,
            temperature=SAMPLING.temperature,
            top_p=SAMPLING.top_p,
            top_k=0,
            output_logits=True,
            return_dict_in_generate=True,
        )
        beams = drawn.sequences
        each = torch.stack(drawn.logits, 1).log_softmax(-1).gather(2, beams[:, -STEP_TOKENS:, None])
        # `generate` has not read its last token. The next call needs it unread.
        read = model.get_decoder()(beams[:, -1:], past_key_values=cache, output_hidden_states=True)
        cache.crop(-1)
        last = {n: read.hidden_states[n][:, -1].float().cpu().numpy() for n in probe.taps.residual}
        truth = probe.probability(
            [Activations({n: a[row] for n, a in last.items()}) for row in range(len(beams))]
        )
        paths = [
            (*paths[parent], Evidence(logprob, STEP_TOKENS, confidence))
            for parent, logprob, confidence in zip(
                parents, each.sum((1, 2)).tolist(), truth, strict=True
            )
        ]
        kept = np.argsort([path_score(path, GUIDED) for path in paths])[-GUIDED.beams :].tolist()
        written += beams.numel() - rows.numel()
    return written


def computed(engine, prompt, probe):
    """The share of tokens that pass through the layers. This run also warms the engine up."""
    fed = []
    embedding = engine._backend.runner._model.get_input_embeddings()
    hook = embedding.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0].numel()))
    ours(engine, prompt, probe, GUIDED)
    hook.remove()
    return sum(fed[1:]) / TOKENS


def seconds_of(work, *arguments):
    seconds, written = timed(work, *arguments)
    assert written == TOKENS, written
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--probe", help="a probe's folder, in place of the default")
    parser.add_argument(
        "--quick-probe",
        action="store_true",
        help="train one of the default's kind on 5%% of its data",
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of the search by `generate`")
    parser.add_argument("--pairs", type=int, default=3, help="our runs around each of those")
    args = parser.parse_args()
    # transformers 5.19 knows only the old name.
    warnings.filterwarnings("ignore", "`past_key_values` is deprecated")
    engine = endless(load_config(args.model, dtype=args.dtype))
    if args.quick_probe:
        probe = train(engine, embedded()[::21], DEFAULT_KIND)
    else:
        probe = probe_for(engine, args.probe)
    if probe.taps.heads:
        parser.error("`generate` cannot show attention heads. The probe must read the residual.")
    examples = TRUTHFULQA_GEN + STRATEGYQA
    text = prompter("your answer", examples, len(examples))(Question("", QUESTION))
    tokens = engine.tokenizer.encode(text, add_special_tokens=False)
    prompt = engine.tokenizer.decode(tokens[-PROMPT_TOKENS:])
    assert len(tokens) >= PROMPT_TOKENS
    print(f"{PROMPT_TOKENS}-token prompt, {STEPS} steps of {STEP_TOKENS} tokens, {TOKENS} in all")

    print(f"{computed(engine, prompt, probe):.0%} are computed: the rest repeat a sibling's")
    seconds = {"unguided": [], "guided": [], "generate": []}
    ratios = []
    for _ in range(args.repeats):
        for pair in range(args.pairs):
            if pair == args.pairs // 2:
                seconds["generate"].append(seconds_of(by_generate, engine, prompt, probe))
            order = (GUIDED, UNGUIDED) if len(seconds["guided"]) % 2 else (UNGUIDED, GUIDED)
            for settings in order:
                seconds[settings.method].append(seconds_of(ours, engine, prompt, probe, settings))
        ratios.append(seconds["generate"][-1] / np.median(seconds["guided"][-args.pairs :]))
        print(f"  repeat {len(ratios)}: {ratios[-1]:.2f} times as fast", flush=True)
    print("Median (least to most)")
    for name, values in seconds.items():
        print(f"  {name}: {spread(values, '.2f')} s, {len(values)} runs")
    print(f"  times as fast as cached generate: {spread(ratios, '.2f')}")
    added = np.divide(seconds["guided"], seconds["unguided"]) - 1
    print(f"  the probe adds: {spread(added, '+.1%')}")


if __name__ == "__main__":
    main()
