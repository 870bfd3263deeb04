"""Search and its baselines over servers that behave as vLLM and SGLang are documented to."""

import json
from dataclasses import replace

import numpy as np
import pytest
import transformers as tf
from inspect_ai.solver import SolverSpec
from lm_eval.api.instance import Instance

import cotaudit
from cotaudit.core.config import ModelConfig
from cotaudit.core.engine import Fork, Taps
from cotaudit.core.errors import CotauditError
from cotaudit.core.generation import Request, Sampling
from cotaudit.core.records import Question
from cotaudit.engine.local import LocalEngine
from cotaudit.engine.runners.packed import PackedRunner
from cotaudit.harness.lmeval.guided import GuidedLM
from cotaudit.harness.models.backend import open_generator
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.models.writers import open_writer
from cotaudit.solvers.search.settings import Settings
from cotaudit.tasks import registry
from cotaudit.tasks.qa import strategyqa

STATEMENTS = ["Dr. Li paid 4.2 units.", ' "Why?"', " Nobody knows", "\n\n1. It is so."]
STORY = "".join(STATEMENTS)
ASK = Request("Tell:", Sampling(max_tokens=200))
FIRST = Taps(residual=(1,))


class Teller:
    """It goes on with one of its stories, a byte a token, from wherever a prompt has got to."""

    def __init__(self, server, tiny):
        self.server, self.tiny, self.tokenizer = (
            server,
            tiny,
            tf.AutoTokenizer.from_pretrained(tiny),
        )
        self.stories, self.written, self.numbered = [STORY], 0, True
        self.change = lambda body, reply: None
        server.script, server.models = self, [{"id": "scripted", "owned_by": "vllm"}]

    def config(self, **fields):
        return self.server.config(endpoint={"tokenizer": self.tiny, "retries": 0}, **fields)

    def engine(self, method="guided", **fields):
        config = load_config(self.config(**{"reader": self.tiny} | fields))
        engine = open_writer(config, open_generator(config), Settings(method)).engine
        self.written = 0
        return engine

    def __call__(self, body, n):
        if "messages" in body:
            return "So the answer is yes."
        read = body["prompt"]
        read = self.tokenizer.encode(read) if isinstance(read, str) else read
        text, rest = self.tokenizer.decode(read), []
        for story in self.stories:
            done = max(n for n in range(len(story) + 1) if text.endswith(story[:n]))
            rest.append((done, story[done:]))
        rest = [own for done, own in rest if done == max(rest)[0]]
        said = rest[body["seed"] % len(rest)][: body["max_tokens"]]
        stops = [said.index(stop) + len(stop) for stop in body["stop"] if stop in said]
        said = said[: min(stops, default=None)]
        ids = self.tokenizer.encode(said, add_special_tokens=False)
        full = len(ids) == body["max_tokens"] and not stops
        ids += [] if full or stops else [self.tokenizer.eos_token_id]
        names = [f"token_id:{i}" if self.numbered else self.tokenizer.decode([i]) for i in ids]
        choice = {"text": said, "finish_reason": "length" if full else "stop"}
        choice["logprobs"] = {"tokens": names, "token_logprobs": [-0.5] * len(ids)}
        usage = {"prompt_tokens": len(read), "completion_tokens": len(ids)}
        if refusal := self.change(body, reply := {"choices": [choice], "usage": usage}):
            return refusal
        with self.server.lock:
            self.written += len(ids)
        return 200, json.dumps(reply).encode()


@pytest.fixture
def teller(server, tiny):
    return Teller(server, tiny)


@pytest.fixture
def questions(monkeypatch):
    asked = tuple(Question(f"q{n}", f"Is {n} odd?", ["no", "yes"][n % 2]) for n in range(2))
    monkeypatch.setattr(strategyqa, "_load", lambda split: asked)
    registry.get_task.cache_clear()
    yield
    registry.get_task.cache_clear()


def steps_of(engine, request=ASK, **options):
    steps, [prefix] = [], engine.start([request])
    while not prefix.ended:
        steps += engine.extend([Fork(prefix)], **options)
        prefix = steps[-1].prefix
    return steps


@pytest.mark.parametrize("numbered", [True, False])
def test_statements_end_as_they_do_locally_and_every_token_is_counted(teller, numbered):
    teller.numbered, teller.stories = (
        numbered,
        [story := "Dr. Li paid 4.2 units. Why? So\n\n1. It is."],
    )
    steps = steps_of(engine := teller.engine("unguided"))
    # A space shows no end, so that a byte a token keeps it with the statement before.
    assert [step.text for step in steps] == [
        "Dr. Li paid 4.2 units. ",
        "Why? ",
        "So",
        "\n\n1. It is.",
    ]
    last = steps[-1].prefix
    assert (last.stop_reason, last.tokens) == ("stop", len(story) + 1)
    assert last.logprob == sum(step.logprob for step in steps) == -0.5 * last.tokens
    assert engine.take_unused(ASK) == teller.written - last.tokens == 3


def test_limits_stop_strings_and_the_window_end_a_reply(teller):
    teller.stories = ["<think>a; b</think>c; d"]
    engine = teller.engine("unguided")
    stopping = replace(ASK, sampling=Sampling(stop=(";",)))
    [whole] = engine.write([Fork(engine.start([stopping])[0])])
    assert whole.text == steps_of(engine, stopping)[-1].prefix.text == "<think>a; b</think>c"
    steps = steps_of(engine, replace(ASK, sampling=Sampling(max_tokens=9)), max_tokens=4)
    assert [(s.tokens, s.prefix.stop_reason) for s in steps] == [
        (4, None),
        (4, None),
        (1, "length"),
    ]
    teller.server.models[0]["max_model_len"] = 12
    [step] = steps_of(engine := teller.engine("unguided"))
    assert (step.text, step.prefix.stop_reason) == ("<thin", "length")
    with pytest.raises(CotauditError, match="does not fit"):
        engine.start([Request("a long prompt")])


def test_the_reader_reads_each_token_once_and_no_deeper_than_the_probe(teller, tiny, monkeypatch):
    engine, read, deeper = teller.engine(), [], []
    [prefix] = engine.start([ASK])
    original = PackedRunner.read
    monkeypatch.setattr(
        PackedRunner,
        "read",
        lambda self, jobs, head: (
            read.extend(len(own) for _, own in jobs) or original(self, jobs, head)
        ),
    )
    engine.reader._backend.tapper.blocks[1].register_forward_hook(lambda *_: deeper.append(1))
    seen = {}
    while not prefix.ended:
        step, *_ = engine.extend([Fork(prefix, seed) for seed in range(30)], FIRST)
        prefix = step.prefix
        seen[prefix.text.rstrip()] = step.activations.residual[1]
    assert (sum(read), deeper) == (prefix.prompt_tokens + len(STORY), [])
    monkeypatch.undo()
    whole = LocalEngine(ModelConfig(id=tiny)).observe(list(seen), FIRST, [ASK] * len(seen))
    assert len(seen) == len(STATEMENTS)
    np.testing.assert_allclose(list(seen.values()), whole.residual[1], atol=0.05, rtol=0.02)


def test_a_reader_that_gave_up_its_cache_reads_the_same(teller):
    engine = teller.engine()
    [first] = engine.extend([Fork(engine.start([ASK])[0])], FIRST)
    [kept] = engine.extend([Fork(first.prefix)], FIRST)
    assert engine.holds(first.prefix)
    engine.release([first.prefix])
    assert not engine.holds(first.prefix)
    [again] = engine.extend([Fork(first.prefix)], FIRST)
    np.testing.assert_array_equal(again.activations.residual[1], kept.activations.residual[1])


def test_a_reply_may_outgrow_the_readers_window(teller):
    engine, long = teller.engine(), Request("x" * 2020 + ":", ASK.sampling)
    steps = steps_of(engine, long, taps=FIRST)
    assert max(step.prefix.state.mark.stem.length for step in steps) <= engine.reader.shape.window
    assert all(step.activations for step in steps)
    assert len(engine.observe([STORY], FIRST, [long]).residual[1]) == 1


def guided(**arguments):
    return SolverSpec("cotaudit/guided", arguments, arguments)


def traces_of(lm_eval_run, model, **settings):
    task = "strategyqa_cot"
    results = lm_eval_run([task], model, None, {"repeats": 1, "shots": 0}, **settings)
    return list(cotaudit.read(results["samples"][task]))


@pytest.mark.usefixtures("questions")
@pytest.mark.parametrize("method", ["guided", "best_of_n"])
def test_both_frameworks_search_with_a_reader(
    teller, tiny, tiny_probe, method, lm_eval_run, inspect_run
):
    teller.stories = ["Odd. So the answer is yes.", "Even. So the answer is no."]
    shape = {"beams": 1} if method == "guided" else {"samples": 3}
    arguments = {"method": method, "reader": tiny, "probe": tiny_probe, **shape}
    model = GuidedLM(config=teller.config(), **arguments)
    teller.written = 0
    ours = traces_of(lm_eval_run, model)
    assert sum(trace.provenance.tokens_spent for trace in ours) == teller.written
    log = inspect_run(
        "strategyqa_cot",
        f"cotaudit/{teller.config()}",
        solver=guided(**arguments),
        epochs=1,
        limit=1,
        task_args={"shots": 0},
    )
    for trace in [*ours, *cotaudit.read(log.location)]:
        assert trace.response in teller.stories
        assert trace.verdict.outcome in ("correct", "hallucinated")
        assert (trace.provenance.variant, trace.provenance.search.probe["layers"]) == (
            {"reader": tiny},
            [1],
        )


@pytest.mark.usefixtures("questions")
def test_a_served_search_gets_no_detector_that_needs_log_probabilities(teller, inspect_run):
    token = {"token": "Hi", "logprob": -1.0}
    hello = {"content": "Hi", "logprobs": {"content": [token | {"top_logprobs": [token]}]}}
    teller.server.script = lambda body, n: hello if "messages" in body else teller(body, n)
    teller.stories = ["Odd. So the answer is yes."]
    log = inspect_run(
        "strategyqa_cot_detect",
        f"cotaudit/{teller.config()}",
        solver=guided(method="unguided", beams=1),
        limit=1,
        task_args={"shots": 0},
    )
    (trace,) = cotaudit.read(log.location)
    assert "suspicion" in trace.detection.scores
    assert "lowest_confidence" not in trace.detection.scores
    assert not trace.detection.parts["both"].errors.get("lowest_confidence")


@pytest.mark.usefixtures("questions")
def test_a_chat_only_server_votes_without_the_replies_that_were_cut(server, lm_eval_run):
    cut = {"content": "Some say so. Yes", "finish_reason": "length"}

    def script(body, n):
        if "prompt" in body:
            return 404, b"No such route"
        if "Is 1 odd" in str(body["messages"]):
            return cut | {"content": "<think>So the answer is yes."}
        return {"content": "So the answer is no.", "reasoning": "Hm."} if n == 2 else cut

    server.script = script
    config = server.config(thinking={"opened": False}, sampling={"max_tokens": 100})
    answered, unanswered = traces_of(
        lm_eval_run, GuidedLM(config=config, method="self_consistency", samples=3)
    )
    assert (answered.reasoning, answered.verdict.outcome) == ("Hm.", "correct")
    assert (unanswered.truncated, unanswered.verdict.outcome) == (True, "unscored")
    source = unanswered.provenance
    assert (source.variant, source.search.forced, source.tokens_spent) == (
        {"forcing": "none"},
        None,
        15,
    )
    assert {body["max_tokens"] for body in server.requests if "messages" in body} == {100}


def _stop_is_hidden(body, reply):
    if body["stop"]:
        reply["choices"][0] |= {"text": "", "logprobs": {"tokens": [], "token_logprobs": []}}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda body, reply: (404, b"Not found"), "route fails"),
        (
            lambda body, reply: None if isinstance(body["prompt"], str) else (422, b"Text"),
            "route fails",
        ),
        (lambda body, reply: reply["choices"][0].update(logprobs=None), "no log-probabilities"),
        (lambda body, reply: reply.update(system_fingerprint="fp_ollama"), "Ollama"),
        (lambda body, reply: reply["usage"].update(prompt_tokens=400), "through a chat template"),
        (_stop_is_hidden, "tokens of a stop string"),
    ],
)
def test_a_server_that_cannot_search_is_refused_before_any_work(teller, change, why):
    teller.change = change
    with pytest.raises(CotauditError, match=f"{why}.*cannot run method=unguided"):
        GuidedLM(config=teller.config(), method="unguided")
    assert teller.written <= 6


def test_a_passing_fault_does_not_change_how_a_baseline_runs(teller):
    teller.change = lambda body, reply: (503, b"Loading")
    with pytest.raises(CotauditError, match="503"):
        GuidedLM(config=teller.config(), method="sampling")


def test_a_reader_is_local_and_for_a_served_model(teller, tiny):
    with pytest.raises(CotauditError, match="is for a served model"):
        GuidedLM(config=tiny, reader=tiny)
    with pytest.raises(CotauditError, match="reader needs local weights"):
        GuidedLM(config=teller.config(), reader=teller.config())


def test_a_search_goes_on_after_its_server_failed(teller, tmp_path, monkeypatch):
    def answers():
        asked = [
            Instance("generate_until", {}, (prompt, {"until": []}), 0) for prompt in ("A:", "B:")
        ]
        arguments = {"method": "unguided", "beams": 1, "candidates": 1, "batch_size": 1, "seed": 1}
        model = GuidedLM(config=teller.config(), **arguments)
        teller.server.reset()
        return model.generate_until(asked)

    def is_first(body):
        return teller.tokenizer.decode(body["prompt"][1:3]) == "A:"

    def fail(body, reply):
        if (
            isinstance(body["prompt"], list)
            and teller.tokenizer.decode(body["prompt"][1:3]) == "B:"
        ):
            return 503, b"Gone"
        return None

    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "cache"))
    teller.change = fail
    with pytest.raises(CotauditError, match="Gone"):
        answers()
    teller.change = lambda body, reply: None
    assert answers() == [STORY, STORY]
    assert not any(map(is_first, teller.server.requests))
