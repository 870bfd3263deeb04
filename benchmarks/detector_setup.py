"""The models, replies and options that the detector_{speed,memory,agreement} benchmarks share.

    python benchmarks/detector_setup.py > benchmarks/data/detector_replies.jsonl

writes the replies anew: five by SmolLM2-135M to each question, of at most 64 tokens.
"""

import argparse
import json
import os
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from types import SimpleNamespace

import torch
import transformers as tf
from timing import clock

from cotaudit.core.config import ModelConfig
from cotaudit.core.generation import Completion, Request, Sampling
from cotaudit.core.reasoning import Split
from cotaudit.core.records import Question
from cotaudit.core.traces import make_trace
from cotaudit.engine.local import LocalEngine
from cotaudit.scorers.detectors.cases import Subject
from cotaudit.scorers.detectors.registry import load_detector
from cotaudit.scorers.detectors.running import Runner
from cotaudit.scorers.judges.entailment import SMALL_NLI, Entailment

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLIES = Path(__file__).parent / "data" / "detector_replies.jsonl"
QUESTIONS = [
    "Who wrote RFC 2616?",
    "What is the capital of Australia?",
    "Why does ice float on water?",
    "In which year was RFC 791 published?",
    "How many legs does a spider have?",
    "Could a penguin survive in the Sahara?",
    "What does RFC 1035 specify?",
    "Which planet is closest to the Sun?",
    "Who painted the ceiling of the Sistine Chapel?",
    "Which RFCs does RFC 8446 make obsolete?",
    "What language is spoken in Brazil?",
    "What causes the tides?",
]
SCRATCH = TemporaryDirectory()


def parser_for(doc):
    parser = argparse.ArgumentParser(description=doc.splitlines()[0])
    parser.add_argument("--model", default=MODEL, help="a hub id or a folder")
    parser.add_argument("--nli", default=SMALL_NLI, help="likewise")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument(
        "--random-weights", action="store_true", help="need only the configs and tokenizers"
    )
    return parser


def load_engine(args):
    if args.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The NLI model takes any GPU that it sees.
    tf.logging.disable_progress_bar()
    source = _source(args.model, tf.AutoModelForCausalLM, args)
    return LocalEngine(ModelConfig(id=source, device=args.device, dtype=args.dtype))


def load_nli(args):
    return Entailment(_source(args.nli, tf.AutoModelForSequenceClassification, args))


def _source(name, kind, args):
    if not args.random_weights:
        return name
    folder = mkdtemp(dir=SCRATCH.name)
    torch.manual_seed(0)
    kind.from_config(tf.AutoConfig.from_pretrained(name)).save_pretrained(folder)
    tf.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return folder


def describe(args, engine):
    device = engine.model.device
    place = f"CPU, {torch.get_num_threads()} thread(s)" if device.type == "cpu" else device
    place = torch.cuda.get_device_name(device) if device.type == "cuda" else place
    weights = ", random weights" if args.random_weights else ""
    return f"{args.model}{weights}, {engine.model.dtype}, {place}"


def turns(question):
    return [{"role": "user", "content": question}]


def subject_of(question, reply, *samples):
    trace = make_trace(Question(question, question), Completion(reply, "stop"))
    return Subject(trace, turns(question), tuple(Split("", sample) for sample in samples))


def stored_subjects():
    """Each question's first reply, with the other four as its samples."""
    rows = map(json.loads, REPLIES.read_text().splitlines())
    return [subject_of(row["question"], *row["replies"]) for row in rows]


def token_ids(engine, subject):
    """The prompt's and the reply's."""
    texts = (engine.render(subject.prompt), subject.text)
    return [engine.tokenizer.encode(text, add_special_tokens=False) for text in texts]


def long_subject(engine, tokens):
    """The stored replies end to end, cut so that prompt and reply have this many tokens."""
    text = " ".join(sample.answer for each in stored_subjects() for sample in each.samples)
    prompt, reply = token_ids(engine, subject_of(QUESTIONS[0], text))
    kept = list(islice(cycle(reply), tokens - len(prompt)))
    return subject_of(QUESTIONS[0], engine.tokenizer.decode(kept))


def detect(names, subjects, engine, nli=None):
    """What `cotaudit detect` does once its models are loaded, with an empty cache."""
    os.environ["COTAUDIT_CACHE_DIR"] = mkdtemp(dir=SCRATCH.name)
    tools = SimpleNamespace(nli=nli and nli.log_probs)
    runner = Runner([load_detector(name) for name in names], tools, reader=engine, clock=clock)
    found = [trace.extra for trace in runner(subjects)]
    if errors := [e for extra in found if (e := extra["detection"]["parts"]["both"]["errors"])]:
        raise SystemExit(f"A detector failed: {errors[0]}")
    return found


def write_replies():
    sampling = Sampling(temperature=0.6, top_p=0.95, max_tokens=64)
    requests = [Request(turns(q), sampling, seed) for q in QUESTIONS for seed in range(5)]
    replies = iter(LocalEngine(ModelConfig(id=MODEL)).generate(requests))
    for question in QUESTIONS:
        texts = [completion.text.strip() for completion in islice(replies, 5)]
        print(json.dumps({"question": question, "model": MODEL, "replies": texts}))


if __name__ == "__main__":
    write_replies()
