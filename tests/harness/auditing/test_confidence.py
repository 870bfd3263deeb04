"""Confidence and edits on tiny local weights, with the real sentence encoder."""

from dataclasses import replace

import pytest
import torch
import transformers as tf

from cotaudit.core.errors import ConfigError
from cotaudit.core.records.parsing import findings_in
from cotaudit.core.records.provenance import Provenance
from cotaudit.core.traces import trace_from_row
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.auditing.auditor import AuditOptions
from cotaudit.harness.auditing.checking import open_checker
from cotaudit.harness.auditing.confidence import add_confidence, open_confidence
from cotaudit.harness.editing.editor import Editor
from cotaudit.harness.models.prefill import local_prefiller
from cotaudit.scorers.audit.auditing import audit_traces
from cotaudit.solvers.edits.plan import EditSettings

CHAIN = "The tower stands in Paris. Bread needs yeast. Wait, the tower does stand in Paris."


@pytest.fixture(scope="module")
def engine():
    tokenizer = tf.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = tf.LlamaConfig(
        vocab_size=len(tokenizer),
        num_attention_heads=2,
        max_position_embeddings=128,
        initializer_range=0.5,
        **sizes,
    )
    return LocalEngine.from_loaded(tf.LlamaForCausalLM(config).eval(), tokenizer)


def measure(engine, *responses):
    rows = [{"question": "Where is the Eiffel Tower?", "response": text} for text in responses]
    traces = audit_traces([trace_from_row(row) for row in rows], open_checker("none"))
    return add_confidence(traces, engine, None)


def test_against_the_stock_model(engine):
    [trace] = measure(engine, CHAIN)
    first, second, _ = (claim["confidence"] for claim in trace.extra["claims"])
    prompt = engine.render([{"role": "user", "content": trace.question.text}])
    start, end = (len(engine.tokenizer.encode(prompt + CHAIN[:at])) for at in (26, 45))
    with torch.inference_mode():
        logits = engine.model(torch.tensor([engine.tokenizer.encode(prompt + CHAIN)])).logits[0]
    logits = logits[start - 1 : end - 1]
    entropy = torch.distributions.Categorical(logits=logits.topk(50).values).entropy().mean()
    top = logits.softmax(-1).topk(2).values
    assert second["entropy"] == pytest.approx(float(entropy), abs=1e-3)
    assert second["margin"] == pytest.approx(float((top[:, 0] - top[:, 1]).mean()), abs=1e-3)
    assert first["similarity"] > 0.5 > 0.2 > second["similarity"]


def test_a_chain_is_read_after_its_system_prompt_and_context(engine):
    [plain] = measure(engine, CHAIN)
    given = replace(
        plain,
        provenance=Provenance(system="Be brief."),
        **findings_in(plain.extra | {"context": "C."}),
    )
    [found] = add_confidence([given], engine, None)
    whole = replace(given, question=replace(plain.question, text=f"C.\n\n{plain.question.text}"))
    whole = replace(whole, **findings_in(plain.extra))
    same, other = add_confidence([whole, replace(whole, provenance=Provenance())], engine, None)
    first, *rest = (t.extra["claims"][0]["confidence"]["entropy"] for t in (found, same, other))
    assert [value == pytest.approx(first, abs=1e-4) for value in rest] == [True, False]


def test_a_chain_longer_than_the_window_is_read_as_far_as_it_fits(engine):
    short, long, empty = measure(engine, f"{CHAIN}</think>A.", f"{CHAIN} " * 9 + "</think>A.", "")
    values = [claim["confidence"]["entropy"] for claim in long.extra["claims"]]
    assert values[:3] == pytest.approx([c["confidence"]["entropy"] for c in short.extra["claims"]])
    assert values[-1] is None
    assert "context window" in long.extra["audit"]["confidence"]["unread"]
    assert (short.extra["audit"]["confidence"]["unread"], empty.extra["claims"]) == (None, [])


def test_an_edit_beyond_the_window_passes_through(engine):
    own = {"question": "Where?", "error_text": "Rome", "correction": "It is Paris."}
    traces = [trace_from_row(own | {"response": f"{CHAIN} " * n + "It is Rome."}) for n in (1, 9)]
    settings = EditSettings(positions=("at",), max_tokens=3)
    short, long = Editor(local_prefiller(engine), settings, AuditOptions("none")).stage()(traces)
    assert [bool(arm["response"]) for arm in short.extra["edits"]] == [True, True]
    assert (long.extra["edits"], "context window" in long.extra["editing"]["skipped"]) == ([], True)


def test_a_served_model_is_refused(server):
    with pytest.raises(ConfigError, match="needs local weights"):
        open_confidence(server.config(), None)
