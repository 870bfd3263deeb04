"""Replies of unknown length under a limit of 16,384 tokens, with less and less GPU memory.

    python benchmarks/memory_pressure.py --model FOLDER [--gib 100 20 8]

It is meant for random weights. Random tokens serve as end tokens, so that most replies are short
and a few are long. Each run may use so many GiB above the weights. Without CUDA nothing is limited.
"""

import argparse
import math
from random import Random
from unittest.mock import patch

import torch
from generation_speed import QUESTIONS, SAMPLES
from timing import endless, timed

from cotaudit.core.config import ModelConfig
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine.decode.loop import Decoding
from cotaudit.engine.decode.reply import Row


def limit(gib):
    """Allow so much more, and give a way to ask for the peak since."""
    if not torch.cuda.is_available():
        return lambda: math.nan
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    weights = torch.cuda.memory_allocated()
    share = min(1.0, (weights + gib * 2**30) / torch.cuda.mem_get_info()[1])
    torch.cuda.set_per_process_memory_fraction(share)
    return lambda: (torch.cuda.max_memory_allocated() - weights) / 2**30


def run(engine, requests, gib):
    peak = limit(gib)
    counts = {"pause": 0, "_recover": 0}

    def counted(owner, name):
        def call(*arguments):
            counts[name] += 1
            return work(*arguments)

        work = getattr(owner, name)
        return patch.object(owner, name, call)

    with counted(Row, "pause"), counted(Decoding, "_recover"):
        seconds, completions = timed(lambda: engine.generate(requests))
    lengths = [completion.tokens for completion in completions]
    print(
        f"  {gib} GiB: {sum(lengths) / seconds:.0f} tokens/s, peak {peak():.1f} GiB, "
        f"{counts['pause']} rows put back, out of memory {counts['_recover']} times; "
        f"{sum(lengths)} tokens, at most {max(lengths)} a reply",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", required=True)
    parser.add_argument("--questions", type=int, default=50)
    parser.add_argument("--mean", type=int, default=400, help="tokens in a reply")
    parser.add_argument("--gib", type=float, nargs="+", default=[100, 20, 8])
    args = parser.parse_args()
    engine = endless(ModelConfig(id=args.model))
    size = len(engine.model.get_input_embeddings().weight)
    engine._end_tokens = frozenset(Random(0).sample(range(size), size // args.mean))
    sampling = Sampling(temperature=2.0, top_p=1.0, max_tokens=16384)
    turns = [
        [{"role": "user", "content": QUESTIONS[n % len(QUESTIONS)].format(791 + n)}]
        for n in range(args.questions)
    ]
    requests = [Request(turns[n // SAMPLES], sampling, n) for n in range(SAMPLES * len(turns))]
    print(f"{len(requests)} replies")
    for gib in args.gib:
        run(engine, requests, gib)


if __name__ == "__main__":
    main()
