"""Five-sample generation by the engine, beside `lm_eval --model hf` at its best batch size.

    python benchmarks/generation_speed.py [--model ID] [--batch-sizes 15 30 60]

Both sides share one set of weights and write the same number of tokens: end-of-text is disabled.
So the engine gains nothing here from rows that end early. Each batch size is tried once, and the
best then takes turns with the engine.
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
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine.local import LocalEngine

QUESTIONS = [
    "Who wrote RFC {}?",
    "Which RFCs does RFC {} make obsolete, if any?",
    "What is the current status of RFC {}, and has it ever changed?",
    "Give an overview of RFC {}.",
]
SAMPLES = 5
SETTINGS = {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 0}

# On one thread, CPU time is the same measure, and other jobs on the machine do not stretch it.
ALONE = torch.get_num_threads() == 1 and not torch.accelerator.is_available()
clock = time.process_time if ALONE else time.perf_counter


def timed(work):
    start = clock()
    result = work()
    return clock() - start, result


def endless(name, dtype):
    """An engine, and weights, that know no end-of-text token."""
    engine = LocalEngine(ModelConfig(id=name, dtype=dtype))
    engine.model.generation_config.eos_token_id = None
    engine._end_tokens = frozenset()
    engine.generate([Request("Warm up.", Sampling(max_tokens=2))])
    engine.model.generate(torch.tensor([[9, 9]], device=engine.model.device), max_new_tokens=2)
    return engine


def compare(engine, questions, tokens, batch_sizes, repeats):
    prompts = [
        engine.render([{"role": "user", "content": text.format(791 + 613 * number)}])
        for number, text in enumerate(islice(cycle(QUESTIONS), questions))
    ]
    total = questions * SAMPLES * tokens
    print(f"{questions} questions, {SAMPLES} samples, {tokens} tokens each")
    sampling = Sampling(max_tokens=tokens)
    requests = [Request(prompt, sampling, seed) for prompt in prompts for seed in range(SAMPLES)]
    options = {**SETTINGS, "until": [], "max_gen_toks": tokens}
    instances = [Instance("generate_until", {}, (r.prompt, options), 0) for r in requests]

    def ours():
        seconds, completions = timed(partial(engine.generate, requests))
        assert sum(completion.tokens for completion in completions) == total
        print(f"  cotaudit: {total / seconds:.0f} tokens/s", flush=True)
        return seconds

    def theirs(size):
        stock = HFLM(engine.model, tokenizer=engine.tokenizer, batch_size=size)
        # lm-eval also stops at the end token's text, by decoding each row at each step. It still
        # pays for that here, and never finds it.
        with patch("lm_eval.models.huggingface.handle_stop_sequences", lambda *_, **__: ["<no>"]):
            seconds, _ = timed(partial(stock.generate_until, instances, disable_tqdm=True))
        print(f"  lm_eval hf, batch {size}: {total / seconds:.0f} tokens/s", flush=True)
        return seconds

    tried = {size: theirs(size) for size in batch_sizes}
    best = min(tried, key=tried.get)
    ratios = [tried[best] / ours()] + [theirs(best) / ours() for _ in range(repeats - 1)]
    print(
        f"  times faster than batch {best}: {np.median(ratios):.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f}, {repeats} runs)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[15, 30, 60])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    engine = endless(args.model, args.dtype)
    model = engine.model
    print(f"{args.model}, {model.dtype}, {model.device}, {torch.get_num_threads()} threads")
    compare(engine, args.questions, args.tokens, args.batch_sizes, args.repeats)


if __name__ == "__main__":
    main()
