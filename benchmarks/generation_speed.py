"""Five-sample generation by the engine, beside lm-eval, continuous batching and llama.cpp.

    python benchmarks/generation_speed.py [--model ID] [--gguf FILE --llama-server PROGRAM]

All sides get the same prompts, and write the same number of tokens: end-of-text is disabled. So the
engine gains nothing here from rows that end early. Each of lm-eval's batch sizes is tried once, and
the best goes on. The sides take turns, and each ratio is taken within a round.
"""

import argparse
import json
import logging
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import torch
from llama_server import fetch, started
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from timing import ALONE, endless, spread, timed
from transformers import ContinuousBatchingConfig, GenerationConfig

from cotaudit.core.config import ModelConfig
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine.loading import shadow

QUESTIONS = [
    "Who wrote RFC {}?",
    "Which RFCs does RFC {} make obsolete, if any?",
    "What is the current status of RFC {}, and has it ever changed?",
    "Give an overview of RFC {}.",
]
SAMPLES = 5
SETTINGS = {"temperature": 0.6, "top_p": 0.95, "top_k": 0}
PAGE = 16
"""Continuous batching shares only whole pages, and its default of 256 tokens is beyond a prompt."""


def by_engine(engine, prompts, tokens):
    """Like each side, this gives the seconds taken and the tokens written."""
    sampling = Sampling(max_tokens=tokens, **SETTINGS)
    requests = [Request(prompt, sampling, seed) for prompt in prompts for seed in range(SAMPLES)]
    seconds, completions = timed(engine.generate, requests)
    return seconds, sum(completion.tokens for completion in completions)


def by_lm_eval(size, engine, prompts, tokens):
    options = {**SETTINGS, "do_sample": True, "until": [], "max_gen_toks": tokens}
    instances = [
        Instance("generate_until", {}, (prompt, options), 0)
        for prompt in prompts
        for _ in range(SAMPLES)
    ]
    stock = HFLM(engine.model, tokenizer=engine.tokenizer, batch_size=size)
    generate, written = stock._model_generate, []

    def counted(context, **options):
        whole = generate(context, **options)
        written.append(whole.numel() - context.numel())
        return whole

    stock._model_generate = counted
    # lm-eval also stops at the end token's text, by decoding each row at each step. It still
    # pays for that here, and never finds it.
    with patch("lm_eval.models.huggingface.handle_stop_sequences", lambda *_, **__: ["<no>"]):
        return timed(partial(stock.generate_until, instances, disable_tqdm=True))[0], sum(written)


def by_continuous_batching(engine, prompts, tokens):
    """transformers' `generate_batch`, which forks a prompt's samples, with room for them all."""
    inputs = engine.tokenizer(prompts, add_special_tokens=False).input_ids
    pages = len(inputs) * SAMPLES * ((max(map(len, inputs)) + tokens) // PAGE + 2)
    batching = ContinuousBatchingConfig(page_size=PAGE, num_blocks=2 * pages, max_batch_tokens=512)
    settings = GenerationConfig(
        **SETTINGS,
        do_sample=True,
        max_new_tokens=tokens,
        eos_token_id=-1,
        num_return_sequences=SAMPLES,
    )
    # It changes the model's attention.
    seconds, outputs = timed(shadow(engine.model).generate_batch, inputs, settings, batching)
    return seconds, sum(len(output.generated_tokens) for output in outputs.values())


def by_llama_cpp(command, engine, prompts, tokens):
    """A fresh server has no prompt in its cache. It gets all prompts in one request."""
    inputs = engine.tokenizer(prompts, add_special_tokens=False).input_ids
    rows = len(inputs) * SAMPLES
    context = rows * (max(map(len, inputs)) + tokens + 1)
    options = f"--parallel {rows} --ctx-size {context} --threads {torch.get_num_threads()}"
    body = {**SETTINGS, "samplers": ["temperature", "top_p"], "ignore_eos": True, "n_cmpl": SAMPLES}
    with llama_server([*command, *options.split()]) as (process, post):
        post({**body, "prompt": [9, 9], "n_predict": 2})
        before = sum(process.cpu_times()[:2])
        seconds, replies = timed(post, {**body, "prompt": inputs, "n_predict": tokens})
        if ALONE:
            seconds = sum(process.cpu_times()[:2]) - before
    return seconds, sum(reply["tokens_predicted"] for reply in replies)


@contextmanager
def llama_server(command):
    """The server's process, and a way to ask it for completions."""
    with started(command) as (process, url):
        yield process, lambda b: json.load(fetch(f"{url}/completion", json.dumps(b).encode()))


def compare(engine, args):
    prompts = [
        engine.render([{"role": "user", "content": text.format(791 + 613 * number)}])
        for number, text in enumerate(islice(cycle(QUESTIONS), args.questions))
    ]
    total = args.questions * SAMPLES * args.tokens
    print(f"{args.questions} questions, {SAMPLES} samples, {args.tokens} tokens each")
    stock = {f"lm_eval hf, batch {n}": partial(by_lm_eval, n) for n in args.batch_sizes}
    sides = {**stock, "cotaudit": by_engine}
    if args.continuous_batching:
        sides["transformers' continuous batching"] = by_continuous_batching
    for file in args.gguf:
        command = [args.llama_server, "--model", file, *args.llama_options.split()]
        sides[f"llama.cpp, {Path(file).name}"] = partial(by_llama_cpp, command)
    rates = {name: [] for name in sides}
    for _ in range(args.repeats):
        for name in rates:
            seconds, written = sides[name](engine, prompts, args.tokens)
            if written != total:
                raise SystemExit(f"{name} wrote {written} tokens, not {total}.")
            rates[name].append(total / seconds)
            print(f"  {name}: {total / seconds:.0f} tokens/s", flush=True)
        for name in sorted(rates.keys() & stock, key=rates.get)[:-1]:
            del rates[name]
    print(f"Tokens a second, and the engine's over those: median (range) of {args.repeats}")
    for name, own in rates.items():
        ratios = [ours / theirs for ours, theirs in zip(rates["cotaudit"], own, strict=True)]
        print(f"  {name}: {spread(own, '.0f')}, {spread(ratios, '.2f')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--tokens", type=int, default=100)
    parser.add_argument("--batch-sizes", type=int, nargs="*", default=[15, 30, 60])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--continuous-batching", action=argparse.BooleanOptionalAction, default=True
    )
    parser.add_argument("--gguf", nargs="+", default=[], help="the same model, for llama.cpp")
    parser.add_argument("--llama-server", default="llama-server", help="the program")
    parser.add_argument("--llama-options", default="--kv-unified", help="more, as one text")
    args = parser.parse_args()
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    compare(endless(ModelConfig(id=args.model, dtype=args.dtype)), args)


if __name__ == "__main__":
    main()
