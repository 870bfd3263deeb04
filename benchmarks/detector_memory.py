"""Peak memory above the weights: our four one-pass detectors, and lm-polygraph's three.

    python benchmarks/detector_memory.py [--tokens 800 2000 4000 8000] [--polygraph 2000]

Each figure comes from a fresh process, on Linux: the kernel's high-water mark of its resident
size, and on CUDA the allocator's as well. lm-polygraph needs about 10 GB at 2,000 tokens.
"""

import ctypes
import gc
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from detector_setup import describe, detect, load_engine, long_subject, parser_for
from timing import timed

from cotaudit.scorers.detectors.registry import ONE_PASS


def resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10


def settle(cuda):
    """Give back what is free, reset the peaks, and say how many MiB are in use: host, device."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    if cuda:
        torch.cuda.reset_peak_memory_stats()
    return resident("VmRSS"), torch.cuda.memory_allocated() / 2**20 if cuda else 0


def measure(args, side, tokens):
    engine = load_engine(args)
    cuda = engine.model.device.type == "cuda"
    subject = long_subject(engine, tokens)
    if side == "lm-polygraph":
        from detector_polygraph import Polygraph

        theirs = Polygraph(engine)
    with torch.inference_mode():  # Page in the weights and the kernels.
        engine.model(torch.tensor([[9] * 16], device=engine.model.device))
    host, device = settle(cuda)
    if side == "ours":
        detect(ONE_PASS, [long_subject(engine, 48)], engine)
        fixed = settle(cuda)[0] - host
        seconds, _ = timed(detect, ONE_PASS, [subject], engine)
        note = f"{fixed:.0f} of the host's are set-up, {seconds:.2f} s"
    else:
        stats = theirs.as_generated(subject)
        settle(cuda)
        for score in (theirs.perplexity, theirs.logit_entropy, theirs.attention):
            score(stats)
        note = ""
    device = torch.cuda.max_memory_allocated() / 2**20 - device if cuda else 0
    return describe(args, engine), resident("VmHWM") - host, device, note


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--tokens", type=int, nargs="+", default=[800, 2000, 4000, 8000])
    parser.add_argument("--polygraph", type=int, nargs="*", default=[2000], help="its lengths")
    args = parser.parse_args()
    jobs = [("ours", n) for n in sorted(args.tokens)] + [
        ("lm-polygraph", n) for n in args.polygraph
    ]
    ours = {}
    for side, tokens in jobs:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            title, host, device, note = fresh.submit(measure, args, side, tokens).result()
        if not ours:
            print(title)
        total = host + device
        if side == "ours":
            if last := max(ours, default=0):
                note += f", {1024 * (total - ours[last]) / (tokens - last):.0f} KiB a further token"
            ours[tokens] = total
        elif tokens in ours:
            note = f"ours is {ours[tokens] / total:.3f} of it"
        print(
            f"  {side}, {tokens} tokens: host {host:.0f}, GPU {device:.0f} MiB; {note}", flush=True
        )


if __name__ == "__main__":
    main()
