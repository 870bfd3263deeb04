"""The detectors' time: beside a bare forward pass, and beside lm-polygraph.

    python benchmarks/detector_speed.py [--only pass|polygraph] [--device cuda] [--random-weights]

docs/results/detector-cost.md says what each side does. `--only activations` times instead the
reading of the statements that the default probe is trained on. `--only profile` lists the
operations in which the one-pass detectors spend their time.
"""

from collections import Counter
from contextlib import nullcontext
from functools import partial
from statistics import median
from unittest.mock import patch

import torch
from detector_setup import (
    describe,
    detect,
    load_engine,
    load_nli,
    long_subject,
    parser_for,
    stored_subjects,
    subject_of,
    token_ids,
)
from timing import timed

from cotaudit.core.engine import Taps
from cotaudit.core.reading import Script, Wanted
from cotaudit.engine.loading import shadow
from cotaudit.engine.runners.prepacking import prepack
from cotaudit.probes.examples import embedded, mixed
from cotaudit.probes.training import middle_layers
from cotaudit.scorers.detectors.registry import ONE_PASS

SHARED = ("perplexity", "logit_entropy", "attention", "ccp", "semantic_entropy")
WEIGHTED = "all, if we also read the samples to weigh them"
STATEMENTS = 256


def spread(ratios):
    return f"({min(ratios):.2f} to {max(ratios):.2f})"


@torch.inference_mode()
def beside_a_pass(engine, lengths, repeats):
    packed = shadow(engine.model)
    prepack(packed)
    print(f"The four one-pass detectors: median (range) of {repeats} rounds")
    for length in lengths:
        subject = long_subject(engine, length)
        prompt, reply = token_ids(engine, subject)
        ids = torch.tensor([prompt + reply], device=engine.model.device)
        sides = [
            partial(detect, ONE_PASS, [subject], engine),
            partial(engine.model, ids, use_cache=False),
            partial(packed, ids, use_cache=False),
        ]
        # The first round builds kernels for this shape.
        rounds = [[timed(side)[0] for side in sides] for _ in range(repeats + 1)][1:]
        line = f"  {ids.shape[1]} tokens: {median(times[0] for times in rounds):.3f} s"
        for column, name in ((1, "a stock pass"), (2, "one with prepacked weights")):
            ratios = [times[0] / times[column] for times in rounds]
            line += f", {median(ratios):.2f} {spread(ratios)} times {name}"
        print(line, flush=True)


def profile(engine, length):
    work = partial(detect, ONE_PASS, [long_subject(engine, length)], engine)
    work()
    with torch.profiler.profile() as profiler:
        seconds, _ = timed(work)
    print(f"The one-pass detectors on {length} tokens: {seconds:.3f} s")
    key = "self_cpu_time_total" if engine.model.device.type == "cpu" else "self_device_time_total"
    print(profiler.key_averages().table(sort_by=key, row_limit=25, max_name_column_width=60))


def activation_rates(engine, repeats):
    """Each round has statements of its own, so that it meets new shapes as training does."""
    examples, taps = mixed(embedded()), Taps(middle_layers(engine.shape))
    batches = [examples[at : at + STATEMENTS] for at in range(0, len(examples), STATEMENTS)]
    sides = {"the engine": nullcontext}
    if engine.model.device.type == "cuda":
        switch = "cotaudit.engine.local.without_cudnn_attention"
        sides["with cuDNN attention allowed"] = partial(patch, switch, nullcontext)
    print(f"Statements a second, to layer {max(taps.residual)}, in rounds of {STATEMENTS}")
    for name, setting in sides.items():
        rates = []
        with setting():
            for batch in batches[: repeats + 1]:
                texts, contexts = [e.text for e in batch], [e.context for e in batch]
                rates.append(len(batch) / timed(engine.observe, texts, taps, contexts)[0])
        first, *rest = rates
        print(
            f"  {name}: {first:.0f} in the first, then a median of {median(rest):.0f} "
            f"({min(rest):.0f} to {max(rest):.0f}) in {len(rest)}",
            flush=True,
        )


def best_batch_sizes(theirs, subject, sizes):
    """Its fastest NLI batch size for each detector. CCP's calls are alike, so 8 tokens tell."""
    stats = theirs.as_generated(subject)
    stats["greedy_tokens_alternatives"] = [stats["greedy_tokens_alternatives"][0][:8]]
    best = {}
    for name in ("ccp", "semantic_entropy"):
        seconds = {}
        for size in sizes:
            theirs.nli.batch_size = size
            seconds[size] = timed(getattr(theirs, name), stats)[0]
        best[name] = min(seconds, key=seconds.get)
        print(f"  {name} by batch size:", ", ".join(f"{n}: {s:.2f} s" for n, s in seconds.items()))
    return best


def beside_polygraph(engine, nli, groups, sizes):
    from detector_polygraph import Polygraph

    theirs = Polygraph(engine, nli)
    warm = subject_of("Ready?", "Yes, now.", "No.")
    detect(SHARED, [warm], engine, nli)
    for name in SHARED:
        getattr(theirs, name)(theirs.as_generated(warm))
    subjects = stored_subjects()
    tokens = sum(len(token_ids(engine, subject)[1]) for subject in subjects)
    print(f"Beside lm-polygraph: {len(subjects)} replies, {tokens} tokens, {groups} cold runs")
    best = best_batch_sizes(theirs, subjects[0], sizes)
    runs = [
        (our_seconds(group, engine, nli), its_seconds(group, theirs, best))
        for group in (subjects[start::groups] for start in range(groups))
    ]
    print("  Each of our first four rows bears the whole shared pass, which `all` counts once.")
    for name in (*SHARED, "all", WEIGHTED):
        mine, other = (sum(run[side][name] for run in runs) for side in (0, 1))
        ratios = spread([run[1][name] / run[0][name] for run in runs])
        print(f"  {name}: ours {mine:.2f} s, its {other:.2f} s, ratio {other / mine:.2f} {ratios}")


def our_seconds(subjects, engine, nli):
    seconds = Counter()
    # Without a reading model, semantic entropy weighs its clusters by counts, as the other does.
    for names, reader in ((SHARED[:-1], engine), (SHARED[-1:], None)):
        whole, found = timed(detect, names, subjects, reader, nli)
        seconds["all"] += whole
        for costs in (extra["detection"]["cost"] for extra in found):
            seconds.update({name: costs[name]["seconds"] for name in names})
    samples = [Script(each.prompt, "", s.answer) for each in subjects for s in each.samples]
    seconds[WEIGHTED] = seconds["all"] + timed(engine.read, samples, Wanted())[0]
    return seconds


def its_seconds(subjects, theirs, batch_sizes):
    seconds = Counter()
    for stats in map(theirs.as_generated, subjects):
        for name in SHARED:
            theirs.nli.batch_size = batch_sizes.get(name)
            seconds[name] += timed(getattr(theirs, name), stats)[0]
    seconds["all"] = seconds[WEIGHTED] = seconds.total()
    return seconds


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=["pass", "polygraph", "activations", "profile"])
    parser.add_argument("--tokens", type=int, nargs="+", default=[128, 512, 2000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--groups", type=int, default=3, help="split the replies into cold runs")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[5, 10, 25])
    args = parser.parse_args()
    engine = load_engine(args)
    print(describe(args, engine))
    if args.only == "activations":
        activation_rates(engine, args.repeats)
    if args.only == "profile":
        profile(engine, max(args.tokens))
    if args.only in (None, "pass"):
        beside_a_pass(engine, args.tokens, args.repeats)
    if args.only in (None, "polygraph"):
        beside_polygraph(engine, load_nli(args), args.groups, args.batch_sizes)


if __name__ == "__main__":
    main()
