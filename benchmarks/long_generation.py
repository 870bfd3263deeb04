"""Time per token and peak memory for short and long replies.

    python benchmarks/long_generation.py [--model ID] [--rows 5] [--tokens 200 2000]

End-of-text is disabled. Memory is the process's resident size, or CUDA's allocations.
"""

import argparse
import threading

import psutil
import torch
from timing import clock, endless

from cotaudit.core.config import ModelConfig
from cotaudit.core.generation import Request, Sampling

QUESTION = [{"role": "user", "content": "Explain at length how TCP recovers from packet loss."}]


def measure(engine, rows, tokens):
    """Seconds taken, and the bytes in use before and at most."""
    cuda = engine.model.device.type == "cuda"
    process = psutil.Process()
    in_use = torch.cuda.memory_allocated if cuda else lambda: process.memory_info().rss
    sizes = [in_use()]
    finished = threading.Event()

    def watch():
        while not finished.wait(0.05):
            sizes.append(in_use())

    threading.Thread(target=watch, daemon=True).start()
    start = clock()
    requests = [Request(QUESTION, Sampling(max_tokens=tokens), seed) for seed in range(rows)]
    assert all(completion.tokens == tokens for completion in engine.generate(requests))
    seconds = clock() - start
    finished.set()
    return seconds, sizes[0], max(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rows", type=int, default=5)
    parser.add_argument("--tokens", type=int, nargs="+", default=[200, 2000])
    args = parser.parse_args()
    engine = endless(ModelConfig(id=args.model))
    print(f"{args.rows} samples")
    loaded = None
    for tokens in sorted(args.tokens):
        seconds, before, peak = measure(engine, args.rows, tokens)
        loaded = loaded or before
        print(
            f"  {tokens} tokens: {1000 * seconds / tokens / args.rows:.1f} ms a token, "
            f"peak {peak / 2**20:.0f} MiB, {(peak - loaded) / 2**20:.0f} above the loaded model",
            flush=True,
        )


if __name__ == "__main__":
    main()
