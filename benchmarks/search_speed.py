"""Guided search beside the same search built on `generate`, and beside itself without a probe.

    python benchmarks/search_speed.py [--model MODEL] [--dtype DTYPE] [--repeats 3]

All three share one set of weights, one probe and one prompt, and write the same number of tokens:
end-of-text is disabled and statements have a fixed length. Runs are interleaved, and each ratio is
taken between neighbours in time.
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
import torch

from cotaudit.core.engine import Activations
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.records import Question
from cotaudit.core.statements import first_statement_end
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.models.catalog import load_config
from cotaudit.probes.default import probe_for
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

# On one thread, CPU time is the same measure, and other jobs on the machine do not stretch it.
ALONE = torch.get_num_threads() == 1 and not torch.accelerator.is_available()
clock = time.process_time if ALONE else time.perf_counter


def never(text):
    """Pay for finding a statement's end, and go on to the fixed length."""
    first_statement_end(text)


def ours(engine, prompt, probe, settings):
    with patch("cotaudit.engine.decode.reply.first_statement_end", never):
        (solution,) = solve(engine, [Problem(Request(prompt, SAMPLING))], settings, probe)
    return solution.spent


@torch.inference_mode()
def by_generate(engine, prompt, probe):
    """One batched `generate` for each step's candidates, then one pass to score them."""
    model = engine.model
    beams = engine.tokenizer(prompt, return_tensors="pt").input_ids.to(model.device)
    beams = beams.repeat(GUIDED.beams, 1)
    paths = [()] * GUIDED.beams
    written = 0
    for _ in range(STEPS):
        rows = beams.repeat(GUIDED.candidates, 1)
        whole = model.generate(
            rows,
            attention_mask=torch.ones_like(rows),
            max_new_tokens=STEP_TOKENS,
            do_sample=True,
            temperature=SAMPLING.temperature,
            top_p=SAMPLING.top_p,
            top_k=0,
        )
        read = model(
            whole, output_hidden_states=True, use_cache=False, logits_to_keep=STEP_TOKENS + 1
        )
        each = read.logits[:, :-1].float().log_softmax(-1).gather(2, whole[:, -STEP_TOKENS:, None])
        last = {n: read.hidden_states[n][:, -1].float().cpu().numpy() for n in probe.taps.residual}
        truth = probe.probability(
            [Activations({n: a[row] for n, a in last.items()}) for row in range(len(whole))]
        )
        longer = [
            (*path, Evidence(logprob, STEP_TOKENS, confidence))
            for path, logprob, confidence in zip(
                paths * GUIDED.candidates, each.sum((1, 2)).tolist(), truth, strict=True
            )
        ]
        kept = np.argsort([path_score(path, GUIDED) for path in longer])[-GUIDED.beams :]
        beams, paths = whole[kept], [longer[index] for index in kept]
        written += whole.numel() - rows.numel()
    return written


def computed(engine, prompt, probe):
    """The share of tokens that pass through the layers. This run also warms the engine up."""
    fed = []
    embedding = engine._backend.runner._model.get_input_embeddings()
    hook = embedding.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[0].numel()))
    ours(engine, prompt, probe, GUIDED)
    hook.remove()
    return sum(fed[1:]) / TOKENS


def timed(work, *arguments):
    start = clock()
    written = work(*arguments)
    assert written == TOKENS, written
    return clock() - start


def spread(values, form):
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--probe", help="a probe's folder, in place of the default")
    parser.add_argument("--repeats", type=int, default=3, help="runs of the search by `generate`")
    parser.add_argument("--pairs", type=int, default=3, help="our runs around each of those")
    args = parser.parse_args()
    engine = LocalEngine(load_config(args.model, dtype=args.dtype))
    probe = probe_for(engine, args.probe)
    if probe.taps.heads:
        parser.error("`generate` cannot show attention heads. The probe must read the residual.")
    model = engine.model
    model.generation_config.eos_token_id = None
    engine._end_tokens = frozenset()
    examples = TRUTHFULQA_GEN + STRATEGYQA
    text = prompter("your answer", examples, len(examples))(Question("", QUESTION))
    tokens = engine.tokenizer.encode(text, add_special_tokens=False)
    prompt = engine.tokenizer.decode(tokens[-PROMPT_TOKENS:])
    assert len(tokens) >= PROMPT_TOKENS
    print(f"{args.model}, {model.dtype}, {model.device}, {torch.get_num_threads()} threads")
    print(f"{PROMPT_TOKENS}-token prompt, {STEPS} steps of {STEP_TOKENS} tokens, {TOKENS} in all")

    print(f"{computed(engine, prompt, probe):.0%} are computed: the rest repeat a sibling's")
    model.generate(torch.tensor([[9, 9]] * 12, device=model.device), max_new_tokens=2)
    seconds = {"unguided": [], "guided": [], "generate": []}
    ratios = []
    for _ in range(args.repeats):
        for pair in range(args.pairs):
            if pair == args.pairs // 2:
                seconds["generate"].append(timed(by_generate, engine, prompt, probe))
            order = (GUIDED, UNGUIDED) if len(seconds["guided"]) % 2 else (UNGUIDED, GUIDED)
            for settings in order:
                seconds[settings.method].append(timed(ours, engine, prompt, probe, settings))
        ratios.append(seconds["generate"][-1] / np.median(seconds["guided"][-args.pairs :]))
        print(f"  repeat {len(ratios)}: {ratios[-1]:.1f} times faster", flush=True)
    print("Median (least to most)")
    for name, values in seconds.items():
        print(f"  {name}: {spread(values, '.2f')} s, {len(values)} runs")
    print(f"  times faster than generate and a scoring pass: {spread(ratios, '.1f')}")
    added = np.divide(seconds["guided"], seconds["unguided"]) - 1
    print(f"  the probe adds: {spread(added, '+.1%')}")


if __name__ == "__main__":
    main()
