"""Guided search on llama.cpp's server, beside the time that the server needs for its tokens.

    python benchmarks/served_search.py GGUF [--server PROGRAM] [--model MODEL] [--reader MODEL]

The server and the reader have a thread each, and their CPU times are added, so nothing is gained by
their working at once. The yardstick is taken twice: the server's own time in the search, and its
time for as many tokens as plain samples of the same prompts, without log-probabilities.
"""

import argparse
import time
from contextlib import contextmanager
from dataclasses import replace

import torch
from llama_server import started

from cotaudit.core.config import Endpoint
from cotaudit.core.generation import Request
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.solving import Solving, make_problem, read_arguments
from cotaudit.tasks.registry import get_task

TARGET = 1.3
TASK = "strategyqa_cot"


@contextmanager
def serving(args):
    """A server with an empty cache: its address, and a clock of its CPU time."""
    options = f"--cache-ram 512 -t 1 -tb 1 -np {args.slots} -c {1024 * args.slots}"
    with started([args.server, "--model", args.gguf, *options.split()]) as (process, url):
        yield f"{url}/v1", lambda: sum(process.cpu_times()[:2])


def config_of(args, url, **endpoint):
    served = Endpoint(base_url=url, concurrency=args.slots, **endpoint)
    return load_config(args.model).model_copy(update={"endpoint": served, "reader": args.reader})


def search(args, problems):
    """Each question's tokens, and the seconds of the server and of this process."""
    with serving(args) as (url, clock):
        config = config_of(args, url)
        solving = Solving(config, open_generator(config), *read_arguments({}))
        _ = solving.identity  # Loads the reader and its probe.
        solving.reader.observe(["Ready."], solving.probe.taps)
        theirs, ours = clock(), time.process_time()
        spent = [solution.spent for solution in solving(problems)]
        return spent, clock() - theirs, time.process_time() - ours


def plain(args, problems, spent, samples=12):
    requests = [
        replace(own, sampling=replace(own.sampling, max_tokens=(tokens + n) // samples, stop=()))
        for own, tokens in zip((problem.request for problem in problems), spent, strict=True)
        for n in range(samples)
    ]
    with serving(args) as (url, clock):
        config = config_of(args, url, logprobs=False, extra_body={"ignore_eos": True})
        # So that no trial question is asked
        config = config.model_copy(
            update={"thinking": config.thinking.model_copy(update={"opened": False})}
        )
        start = clock()
        replies = open_generator(config).generate(
            [replace(r, seed=n) for n, r in enumerate(requests)]
        )
        assert sum(reply.tokens for reply in replies) == sum(spent)
        return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gguf")
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--model", default="smollm2-360m", help="the model in the GGUF file")
    parser.add_argument("--reader", default="smollm2-135m")
    for name, default in (("questions", 4), ("slots", 4), ("tokens", 96), ("repeats", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    torch.set_num_threads(1)
    task, ratios = get_task(TASK), []
    sampling = replace(task.sampling, max_tokens=args.tokens)
    print("tokens  server s  reader and client s  plain s  over the server  over plain")
    for repeat in range(args.repeats):
        problems = [
            make_problem(
                Request([{"role": "user", "content": task.prompt(own)}], sampling), TASK, own
            )
            for own in task.load()[repeat * args.questions :][: args.questions]
        ]
        spent, theirs, ours = search(args, problems)
        alone = plain(args, problems, spent)
        ratios.append((theirs + ours) / theirs)
        print(
            f"{sum(spent):6}  {theirs:8.1f}  {ours:19.1f}  {alone:7.1f}  {ratios[-1]:15.2f}  "
            f"{(theirs + ours) / alone:10.2f}",
            flush=True,
        )
    if max(ratios) > TARGET:
        raise SystemExit(f"Search took over {TARGET} times the server's time.")


if __name__ == "__main__":
    main()
