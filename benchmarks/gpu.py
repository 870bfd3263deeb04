"""All GPU tests and benchmarks, within ten minutes on one H100, with no network.

    python benchmarks/gpu.py [--only STEP ...] 2>&1 | tee gpu.log
    python benchmarks/gpu.py --smoke        # on a CPU, with tiny sizes: the figures mean nothing

The model has random weights in the shape of SmolLM2-1.7B. Each step is stopped at its own limit,
and the limits add up to less than ten minutes. If a step fails the rest still run, and the exit
status is 1.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch

ROOT = Path(__file__).parent.parent
# Each step's seconds, its script with the options, and the options that a smoke run adds.
STEPS = {
    "weights": (35, "random_weights.py", "--tiny"),
    "tests": (80, "", ""),
    "detectors": (35, "detector_speed.py --only pass --repeats 5", "--tokens 64 --repeats 1"),
    "profile": (30, "detector_speed.py --only profile", "--tokens 64"),
    "search": (85, "search_speed.py --quick-probe --repeats 2 --pairs 1", "--repeats 1"),
    "generation": (
        90,
        "generation_speed.py --batch-sizes 60 --repeats 2",
        "--questions 2 --tokens 4 --repeats 1",
    ),
    "activations": (30, "detector_speed.py --only activations", "--repeats 1"),
    "detector-memory": (55, "detector_memory.py --polygraph --tokens 800 8000", "--tokens 64"),
    "long-replies": (60, "long_generation.py --tokens 200 800", "--tokens 8 40"),
    "memory-pressure": (80, "memory_pressure.py --mean 80 --gib 60 3", "--questions 2 --mean 8"),
}
TESTS = ["-m", "pytest", "-q", "-rfEs", "tests/engine", "-k", "(accelerator or cuda) and not mps"]


def arguments_of(step, model, smoke):
    if step == "tests":
        return TESTS
    _, command, tiny = STEPS[step]
    script, *options = f"{command} {tiny if smoke else ''}".split()
    named = [model] if step == "weights" else ["--model", model]
    return [f"benchmarks/{script}", *named, *options]


def run(arguments, limit, environment):
    """What came of it."""
    process = psutil.Popen([sys.executable, "-u", *arguments], cwd=ROOT, env=environment)
    try:
        return f"failed with status {status}" if (status := process.wait(limit)) else "passed"
    except (psutil.TimeoutExpired, subprocess.TimeoutExpired):
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()
        return "stopped at its limit"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS, metavar="STEP")
    parser.add_argument("--smoke", action="store_true", help="on a CPU, tiny and without limits")
    args = parser.parse_args()
    if not args.smoke and not torch.cuda.is_available():
        parser.error("torch sees no CUDA device. --smoke tries the steps on a CPU.")
    print(f"{'CPU' if args.smoke else torch.cuda.get_device_name()}, torch {torch.__version__}")
    outcomes, times = {}, {}
    with TemporaryDirectory() as folder:
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        environment["COTAUDIT_CACHE_DIR"] = f"{folder}/cache"
        if args.smoke:
            environment["CUDA_VISIBLE_DEVICES"] = ""
        for step in dict.fromkeys(["weights", *args.only]):
            arguments = arguments_of(step, f"{folder}/random", args.smoke)
            print(f"\n== {step}: python {' '.join(arguments)}", flush=True)
            start = time.monotonic()
            outcomes[step] = run(arguments, None if args.smoke else STEPS[step][0], environment)
            times[step] = time.monotonic() - start
    print("\n== All steps")
    for step, outcome in outcomes.items():
        print(f"  {step}: {outcome}, {times[step]:.0f} s")
    sys.exit(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    main()
