"""The clock that the speed benchmarks share, and an engine that writes as much as it is asked."""

import time
from statistics import median

import torch

from cotaudit.core.generation import Request, Sampling
from cotaudit.engine.local import LocalEngine

# On one thread, CPU time is the same measure, and other jobs on the machine stretch it less.
ALONE = torch.get_num_threads() == 1 and not torch.accelerator.is_available()


def clock():
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.process_time() if ALONE else time.perf_counter()


def timed(work, *arguments):
    start = clock()
    result = work(*arguments)
    return clock() - start, result


def spread(values, form):
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def endless(config):
    """A warm engine, and weights, that know no end-of-text token."""
    engine = LocalEngine(config)
    model = engine.model
    model.generation_config.eos_token_id = None
    engine._end_tokens = frozenset()
    engine.generate([Request("Warm up.", Sampling(max_tokens=2), seed) for seed in range(5)])
    model.generate(torch.tensor([[9, 9]] * 12, device=model.device), max_new_tokens=2)
    print(f"{config.id}, {model.dtype}, {model.device}, {torch.get_num_threads()} threads")
    return engine
