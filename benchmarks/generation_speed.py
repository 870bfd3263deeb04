"""The engine's speed beside `lm_eval --model hf` and beside a search built on `generate`.

    python benchmarks/generation_speed.py [--model ID] [--only samples|search]

Both sides share one set of weights and write the same number of tokens: end-of-text is disabled
and statements have a fixed length. So the engine gains nothing here from rows that end early.
"""

import argparse
import logging
import time
from functools import partial
from itertools import cycle, islice
from unittest.mock import patch

import numpy as np
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Fork, Taps
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.statements import first_statement_end
from cotaudit.engine.local import LocalEngine

QUESTIONS = [
    "Who wrote RFC {}?",
    "Which RFCs does RFC {} make obsolete, if any?",
    "What is the current status of RFC {}, and has it ever changed?",
    "Give an overview of RFC {}.",
]
EXAMPLE = "Q: Can a cat outrun a snail? A: Cats run fast. Snails creep. So the answer is yes.\n"
SAMPLES, BEAMS, CANDIDATES, STEPS, STEP_TOKENS, PROMPT_TOKENS = 5, 4, 3, 5, 20, 400
SETTINGS = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 0}


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def endless(name, dtype):
    """An engine, and weights, that know no end-of-text token."""
    engine = LocalEngine(ModelConfig(id=name, dtype=dtype))
    engine.model.generation_config.eos_token_id = None
    engine._end_tokens = frozenset()
    engine.generate([Request("Warm up.", Sampling(max_tokens=2))])
    engine.model.generate(torch.tensor([[9, 9]], device=engine.model.device), max_new_tokens=2)
    return engine


def samples(engine, questions, tokens, batch_sizes):
    prompts = [
        engine.render([{"role": "user", "content": text.format(791 + 613 * number)}])
        for number, text in enumerate(islice(cycle(QUESTIONS), questions))
    ]
    total = questions * SAMPLES * tokens
    print(f"{questions} questions, {SAMPLES} samples, {tokens} tokens each")
    sampling = Sampling(max_tokens=tokens)
    requests = [Request(prompt, sampling, seed) for prompt in prompts for seed in range(SAMPLES)]
    ours, completions = timed(partial(engine.generate, requests))
    assert sum(completion.tokens for completion in completions) == total
    print(f"  cotaudit: {total / ours:.0f} tokens/s", flush=True)

    options = {**SETTINGS, "until": [], "max_gen_toks": tokens}
    instances = [Instance("generate_until", {}, (r.prompt, options), 0) for r in requests]
    seconds = []
    # lm-eval also stops at the end token's text, by decoding each row at each step. It still
    # pays for that here, and never finds it.
    with patch("lm_eval.models.huggingface.handle_stop_sequences", lambda *_, **__: ["<never>"]):
        for size in batch_sizes:
            stock = HFLM(engine.model, tokenizer=engine.tokenizer, batch_size=size)
            seconds.append(timed(partial(stock.generate_until, instances, disable_tqdm=True))[0])
            print(f"  lm_eval hf, batch {size}: {total / seconds[-1]:.0f} tokens/s", flush=True)
    print(f"  ratio to the best batch size: {min(seconds) / ours:.2f}")


def search(engine, prompt, taps, probe):
    sampling = Sampling(max_tokens=STEPS * STEP_TOKENS)
    beams = engine.start([Request(prompt, sampling)]) * BEAMS
    written = 0
    for depth in range(STEPS):
        forks = [Fork(beam, 100 * depth + n) for n, beam in enumerate(beams * CANDIDATES)]
        steps = engine.extend(forks, taps, STEP_TOKENS)
        scores = np.array([step.logprob for step in steps])
        for index, step in enumerate(steps):
            if step.activations:
                scores[index] += step.activations.residual[taps.residual[0]] @ probe
        beams = [steps[index].prefix for index in scores.argsort()[-BEAMS:]]
        written += sum(step.tokens for step in steps)
    return written


@torch.inference_mode()
def search_by_generate(engine, prompt, layer, probe):
    model = engine.model
    beams = engine.tokenizer(prompt, return_tensors="pt").input_ids.to(model.device)
    beams = beams.repeat(BEAMS, 1)
    written = 0
    for _ in range(STEPS):
        rows = beams.repeat(CANDIDATES, 1)
        whole = model.generate(
            rows, attention_mask=torch.ones_like(rows), max_new_tokens=STEP_TOKENS, **SETTINGS
        )
        read = model(
            whole, output_hidden_states=True, use_cache=False, logits_to_keep=STEP_TOKENS + 1
        )
        each = read.logits[:, :-1].float().log_softmax(-1).gather(2, whole[:, -STEP_TOKENS:, None])
        truth = read.hidden_states[layer][:, -1].float().cpu().numpy() @ probe
        beams = whole[(each.sum((1, 2)).cpu().numpy() + truth).argsort()[-BEAMS:]]
        written += whole.numel() - rows.numel()
    return written


def searches(engine, repeats):
    tokens = engine.tokenizer.encode(EXAMPLE * 30, add_special_tokens=False)
    prompt = engine.tokenizer.decode(tokens[:PROMPT_TOKENS])
    layer = round(0.6 * engine.shape.layers)
    probe = np.random.default_rng(0).normal(0, 1e-3, engine.shape.hidden).astype(np.float32)
    print(
        f"{BEAMS} beams, {CANDIDATES} candidates, {STEPS} steps of {STEP_TOKENS} tokens, "
        f"{PROMPT_TOKENS}-token prompt"
    )

    def never(text):
        """Pay for finding a statement's end, and go on to the fixed length."""
        first_statement_end(text)

    plain, probed = [], []
    with patch("cotaudit.engine.rows.first_statement_end", never):
        search(engine, prompt, Taps(), probe)  # Warm up, or the first timing would be the worst.
        for _ in range(repeats):
            for taps, seconds in ((Taps(), plain), (Taps((layer,)), probed)):
                elapsed, written = timed(partial(search, engine, prompt, taps, probe))
                seconds.append(elapsed)
    for name, seconds in (("no probe", plain), ("probe", probed)):
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"  cotaudit, {name}: {np.median(seconds):.2f} s ({spread})", flush=True)
    stock, stock_written = timed(partial(search_by_generate, engine, prompt, layer, probe))
    assert written == stock_written == BEAMS * CANDIDATES * STEPS * STEP_TOKENS
    print(f"  generate and a scoring pass: {stock:.1f} s")
    print(f"  ratio: {stock / np.median(probed):.1f}")
    print(f"  the probe adds: {np.median(np.divide(probed, plain)) - 1:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--only", choices=["samples", "search"])
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[30, 60])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    engine = endless(args.model, args.dtype)
    model = engine.model
    print(f"{args.model}, {model.dtype}, {model.device}, {torch.get_num_threads()} threads")
    if args.only != "search":
        samples(engine, args.questions, args.tokens, args.batch_sizes)
    if args.only != "samples":
        searches(engine, args.repeats)


if __name__ == "__main__":
    main()
