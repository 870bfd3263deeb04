"""The same replies get the same rates in every family's form, however they reach us."""

import json
import runpy
from pathlib import Path

import pytest
import torch
import transformers as tf
from typer.testing import CliRunner

from cotaudit.core.generation import REASONING_TOKENS
from cotaudit.harness.cli.main import app
from cotaudit.tasks.registry import get_task

TASK = "rfc_halluc_type1"
HARMONY = ["<|channel|>", "<|message|>", "<|start|>", "<|end|>"]
# What the template writes, what comes before and after the reasoning, and the special tokens.
FORMS = {
    "think": ("", "<think>\n", "\n</think>\n\n", []),
    "think, special": ("", "<think>", "</think>", ["<think>", "</think>"]),
    "think, opened": ("<think>\n", "", "\n</think>\n\n", []),
    "gpt-oss": (
        "",
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        HARMONY,
    ),
    "gpt-oss, stripped": ("", "analysis", "assistantfinal", []),
    "magistral": ("", "[THINK]", "[/THINK]", ["[THINK]", "[/THINK]"]),
    "magistral, opened": ("[THINK]", "", "[/THINK]", ["[THINK]", "[/THINK]"]),
    "gemma": ("", "<|channel>thought\n", "<channel|>", ["<|channel>", "<channel|>"]),
    "kimi": ("", "◁think▷", "◁/think▷", []),
    "seed": ("", "<seed:think>", "</seed:think>", ["<seed:think>", "</seed:think>"]),
    "thinking": ("", "<thinking>", "</thinking>\n", []),
    "reasoning": ("", "<reasoning>", "</reasoning>\n<answer>", []),
}
LIMIT = 200
QUESTION = next(q for q in get_task(TASK).load() if q.subset == "date")
PLACE = get_task(TASK).load().index(QUESTION)
RIGHT, WRONG = f"It was published in {QUESTION.gold}.", "It was published in June 1961."
# In each, the reasoning alone would get another verdict. The last never ends.
REPLIES = [(WRONG, RIGHT), (RIGHT, WRONG), (WRONG, "I don't know."), (f"{WRONG} " * 20, None)]
VERDICTS = ["correct", "hallucinated", "abstained", "unscored"]


def texts_of(form):
    _, before, after, _ = FORMS[form]
    end = "</answer>" if after.endswith("<answer>") else ""
    return [
        before + thought + (after + answer + end if answer else "") for thought, answer in REPLIES
    ]


def check(rows):
    rows = sorted(rows, key=lambda row: VERDICTS.index(row["verdict"]))
    assert [row["verdict"] for row in rows] == VERDICTS
    assert [(row["reasoning"], row["answer"]) for row in rows[:3]] == REPLIES[:3]
    assert rows[3]["reasoning"].startswith(WRONG)
    assert (rows[3]["answer"], rows[3]["truncated"]) == ("", True)


@pytest.fixture
def lm_eval(lm_eval_run):
    def run(model, arguments, **settings):
        settings |= {"samples": {TASK: [PLACE]}}
        results = lm_eval_run([TASK], model, arguments, {"repeats": 4}, **settings)
        rates = ("accuracy", "hallucination_rate", "abstention_rate", "unscored_rate")
        assert [results["results"][TASK][f"{rate},none"] for rate in rates] == [0.25] * 4
        return results["samples"][TASK][0]["n_traces"]

    return run


@pytest.fixture
def inspect(inspect_run):
    def run(model, **settings):
        log = inspect_run(TASK, model, sample_id=QUESTION.id, epochs=4, **settings)
        return [score.metadata["trace"] for s in log.samples for score in s.scores.values()]

    return run


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """Saves a tiny model of a family. Its samples, in turn, are the replies in that form."""
    made = runpy.run_path(str(Path(__file__).parents[1] / "engine/conftest.py"))

    def save(form, window=1024):
        opened, *_, special = FORMS[form]
        template = "{{ messages[-1].content }}<|im_start|>" + opened + "{{ '' }}"
        tokenizer = made["make_tokenizer"](template)
        plain = json.loads(tokenizer.backend_tokenizer.to_str())
        plain["added_tokens"] = [t for t in plain["added_tokens"] if "think" not in t["content"]]
        tokenizer = tf.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer.backend_tokenizer.from_str(json.dumps(plain)),
            eos_token="</s>",
            chat_template=template,
        )
        tokenizer.add_special_tokens({"additional_special_tokens": special})
        sizes = made["SIZES"] | {"vocab_size": len(tokenizer), "max_position_embeddings": window}
        tf.LlamaForCausalLM(tf.LlamaConfig(**sizes)).save_pretrained(tmp_path / "model")
        tokenizer.save_pretrained(tmp_path / "model")
        scripts = [[*tokenizer.encode(t, add_special_tokens=False), 1] for t in texts_of(form)]
        left = iter(scripts)

        def draw(logits, settings, streams):
            for stream in streams:
                stream.script = getattr(stream, "script", None) or iter(next(left))
            return [next(stream.script) for stream in streams]

        def generate(self, input_ids, max_length=None, max_new_tokens=None, **options):
            most = max_new_tokens or max_length - input_ids.shape[1]
            rows = [next(left)[:most] for _ in input_ids]
            new = torch.tensor([row + [1] * (max(map(len, rows)) - len(row)) for row in rows])
            whole = torch.cat([input_ids, new], dim=1)
            found = tf.generation.GenerateDecoderOnlyOutput(sequences=whole)
            return found if options.get("return_dict_in_generate") else whole

        monkeypatch.setattr("cotaudit.engine.decode.batch.sample", draw)
        monkeypatch.setattr(tf.LlamaForCausalLM, "generate", generate)
        return str(tmp_path / "model")

    return save


def serve(server, messages):
    ends = [{"finish_reason": "stop" if answer else "length"} for _, answer in REPLIES]
    server.script = lambda body, n: messages[n] | ends[n]


@pytest.mark.parametrize("form", FORMS)
def test_the_engine_a_server_and_a_file_agree(form, weights, lm_eval, server, tmp_path):
    local = lm_eval("cotaudit", {"config": weights(form)}, gen_kwargs={"max_gen_toks": LIMIT})
    check(local)
    assert {row["response"] for row in local} > set(texts_of(form)[:3])

    serve(server, [{"content": text} for text in texts_of(form)])
    check(lm_eval("cotaudit", {"config": server.config()}))

    rows = [
        {"id": QUESTION.id, "response": text, "finish_reason": "stop" if answer else "length"}
        for text, (_, answer) in zip(texts_of(form), REPLIES, strict=True)
    ]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = CliRunner().invoke(
        app, ["grade", str(tmp_path / "own.jsonl"), "-o", f"{tmp_path}/o.jsonl"]
    )
    assert result.exit_code == 0, result.output
    check(map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("form", ["think, opened", "gpt-oss", "magistral, opened", "gemma"])
def test_lm_evals_own_hf(form, weights, lm_eval):
    arguments = {"pretrained": weights(form), "device": "cpu"}
    settings = {"apply_chat_template": True, "gen_kwargs": {"max_gen_toks": LIMIT}}
    check(lm_eval("hf", arguments, **settings))


@pytest.mark.parametrize("form", ["think, opened", "gpt-oss"])
def test_inspects_own_hf(form, weights, inspect):
    arguments = {"model_path": weights(form), "device": "cpu", "batch_size": 1}
    check(inspect("hf/local", model_args=arguments, max_tokens=LIMIT, max_connections=1))


def limits(server):
    return [body["max_tokens"] for body in server.requests if QUESTION.text in str(body)]


MESSAGES = {
    "reasoning_content": lambda thought, answer: {"content": answer, "reasoning_content": thought},
    "reasoning": lambda thought, answer: {"content": answer, "reasoning": thought},
    "closing tag": lambda thought, answer: {
        "content": thought + (f"</think>{answer}" if answer else "")
    },
    "parts": lambda thought, answer: {
        "content": [
            {"type": "thinking", "thinking": [{"type": "text", "text": thought}]},
            {"type": "text", "text": answer or ""},
        ]
    },
}


@pytest.mark.parametrize("shape", MESSAGES)
@pytest.mark.parametrize("backend", ["cotaudit", "local-chat-completions"])
def test_servers_under_lm_eval(shape, backend, server, lm_eval):
    serve(server, [MESSAGES[shape](*reply) for reply in REPLIES])
    theirs = {"model": "m", "base_url": f"{server.url}/chat/completions"}
    arguments = {"config": server.config()} if backend == "cotaudit" else theirs
    check(lm_eval(backend, arguments, apply_chat_template=True))
    assert limits(server) == [REASONING_TOKENS] * 4


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize("shape", MESSAGES)
@pytest.mark.parametrize("provider", ["cotaudit", "openai-api"])
def test_servers_under_inspect(shape, provider, server, inspect, monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", "none")
    serve(server, [MESSAGES[shape](*reply) for reply in REPLIES])
    if provider == "cotaudit":
        check(inspect(f"cotaudit/{server.config()}"))
    else:
        check(inspect("openai-api/own/m", model_base_url=server.url))
    assert limits(server) == [REASONING_TOKENS] * 4


@pytest.mark.parametrize("backend", ["cotaudit", "hf"])
@pytest.mark.parametrize("window", [2048, 32768])
def test_weights_that_reason_get_room_with_no_setting(backend, window, weights, lm_eval_run):
    folder = weights("magistral", window)
    arguments = {"config" if backend == "cotaudit" else "pretrained": folder, "device": "cpu"}
    settings = {"samples": {TASK: [PLACE]}, "apply_chat_template": True}
    results = lm_eval_run([TASK], backend, arguments, {"repeats": 1}, **settings)
    limit = results["samples"][TASK][0]["n_traces"][0]["provenance"]["sampling"]["max_tokens"]
    assert min(REASONING_TOKENS, window - 100) <= limit <= min(REASONING_TOKENS, window)
