"""Memory is taken as it is used, and a lack of it changes no text."""

import itertools
import weakref

import pytest
import torch
import transformers as tf

from cotaudit.core.engine import Fork, Taps
from cotaudit.core.errors import ModelError
from cotaudit.core.generation import Request, Sampling
from cotaudit.engine import memory
from cotaudit.engine.decode import batch
from cotaudit.engine.decode import loop as decoding
from cotaudit.engine.decode.reply import Row
from cotaudit.engine.local import LocalEngine
from cotaudit.engine.runners import attention, cache, room, stock
from cotaudit.engine.runners.attention import Rule, attend_causally
from cotaudit.solvers.search.problems import Problem
from cotaudit.solvers.search.settings import Settings
from cotaudit.solvers.search.solve import solve

FEW = [Request(p, Sampling(1, max_tokens=8), seed) for p in ("Hi", "Ho") for seed in range(4)]


class Machine:
    """Has room for so many tokens, less the caches of the engine that are really alive."""

    def __init__(self, engine, monkeypatch, ahead=8):
        self.tokens, self.peak, self.widths, self.paused = 10**9, 0, [], []
        self._caches = weakref.WeakValueDictionary()
        runner, spent = engine._backend.runner, engine._backend.room
        self._token_bytes = spent._token_bytes.total()
        step, pause = runner.step, Row.pause

        def counted(cohorts, tokens):
            self.widths.append(len(tokens))
            return step(cohorts, tokens)

        monkeypatch.setattr(runner, "step", counted)
        monkeypatch.setattr(Row, "pause", lambda row: (self.paused.append(row.index), pause(row)))
        for kind in (cache.Segment, cache.Cohort, stock._Rows):
            monkeypatch.setattr(kind, "__init__", self._noting(kind.__init__))
        monkeypatch.setattr(room, "free_memory", self._free)
        monkeypatch.setattr(room, "mapped_memory", lambda _: 0)
        monkeypatch.setattr(room, "give_back", lambda _: None)
        monkeypatch.setattr(room, "_WORKSPACE", 0)
        monkeypatch.setattr(room, "_LAST_BYTES", 0)
        # Tiny models' texts are short, so the room that is kept ahead of a row is too.
        monkeypatch.setattr(decoding, "_LEAST_AHEAD", ahead)

    def limit(self, tokens):
        self.tokens, self.peak, self.widths = tokens, 0, []

    def _noting(self, init):
        def noted(made, *args):
            init(made, *args)
            self._caches[id(made)] = made

        return noted

    def _free(self, device):
        used = room.tensor_bytes(*self._caches.values()).total()
        self.peak = max(self.peak, used / self._token_bytes)
        return self.tokens * self._token_bytes - used


def fail_once(monkeypatch, owner, name, after):
    """Memory runs out at the end of one call. This gives the count of calls."""
    work, calls = getattr(owner, name), itertools.count()

    def failing(*arguments):
        result = work(*arguments)
        if next(calls) == after:
            raise torch.OutOfMemoryError
        return result

    monkeypatch.setattr(owner, name, failing)
    return calls


@pytest.mark.parametrize("name", ["llama", "gemma3", "bloom"])
def test_rows_that_outgrow_memory_wait_and_then_write_the_same(make_talker, monkeypatch, name):
    engine = make_talker(name)
    machine = Machine(engine, monkeypatch)
    requests = [
        Request(prompt, Sampling(1, max_tokens=130 + 10 * seed), seed)
        for prompt in ("Hi", "Ho")
        for seed in range(3)
    ]
    expected = engine.generate(requests)
    assert not machine.paused
    limit = int(0.9 * machine.peak)
    machine.limit(limit)
    told = []
    assert engine.generate(requests, lambda index, _: told.append(index)) == expected
    assert machine.paused
    assert machine.peak <= limit
    assert sorted(told) == list(range(6))


@pytest.mark.parametrize("name", ["jamba", "qwen3_5"])
def test_a_recurrent_model_reads_a_row_again_after_running_out(make_talker, monkeypatch, name):
    engine = make_talker(name)
    requests = [Request("Hi", Sampling(1, max_tokens=44), seed) for seed in range(2)]
    expected = engine.generate(requests)
    fail_once(monkeypatch, stock.StockRunner, "step", 38)
    assert engine.generate(requests) == expected
    assert engine._backend.room.width < 2


def test_a_large_token_limit_does_not_narrow_the_batch(make_talker, monkeypatch):
    engine = make_talker("llama")
    engine.model.config.max_position_embeddings = 32768
    machine = Machine(engine, monkeypatch, ahead=decoding._LEAST_AHEAD)
    machine.limit(16384)
    sampling = Sampling(1, max_tokens=16384, stop=("XY", "YX", "ab", "ba"))
    found = engine.generate([Request("Hi", sampling, seed) for seed in range(24)])
    assert {completion.stop_reason for completion in found} == {"stop"}
    assert machine.widths[0] == 24


def test_a_row_that_cannot_fit_is_an_error_after_the_others_are_told(llama, monkeypatch):
    Machine(llama, monkeypatch).limit(200)
    told = []
    requests = [Request("Hi", Sampling(max_tokens=9)), Request("Ho", Sampling(max_tokens=400))]
    with pytest.raises(ModelError, match="ran out of memory on a single text"):
        llama.generate(requests, lambda index, _: told.append(index))
    assert told == [0]
    assert llama.generate(requests[:1])[0].tokens == 9


def test_written_replies_give_up_their_caches_and_are_read_again(llama, monkeypatch):
    machine = Machine(llama, monkeypatch)

    def write():
        (start,) = llama.start([Request("Hi", Sampling(1, max_tokens=40))])
        drafts = llama.write([Fork(start, seed) for seed in range(12)])
        lost = sum(not llama.holds(draft) for draft in drafts)
        longer = Sampling(1, max_tokens=50)
        return lost, llama.finish([Fork(p, 0, longer) for p in llama.append(drafts, [" X"] * 12)])

    lost, expected = write()
    assert not lost
    machine.limit(400)
    lost, found = write()
    assert lost
    assert found == expected
    assert machine.peak <= 400


def test_searches_that_outgrow_memory_wait_and_then_find_the_same(llama, monkeypatch):
    machine = Machine(llama, monkeypatch)
    monkeypatch.setattr("cotaudit.solvers.search.guided._OWN_TOKENS", 8)
    released, release = [], llama.release
    monkeypatch.setattr(llama, "release", lambda some: (released.append(1), release(some)))
    problems = [Problem(Request(f"Q{n}", Sampling(1, max_tokens=90), n)) for n in range(4)]
    settings = Settings("unguided", beams=2, candidates=1, statement_tokens=12)

    def search():
        return [
            (s.completion, s.spent, s.details["path"]) for s in solve(llama, problems, settings)
        ]

    expected = search()
    assert not released
    machine.limit(400)
    assert search() == expected
    assert released
    assert machine.peak <= 400


def test_running_out_of_memory_shrinks_the_batch(llama, monkeypatch):
    expected = llama.generate(FEW)
    runner, most = llama._backend.runner, 2
    step = runner.step

    def cramped(cohorts, tokens):
        if len(tokens) > most:
            raise torch.OutOfMemoryError
        return step(cohorts, tokens)

    monkeypatch.setattr(runner, "step", cramped)
    told = []
    assert llama.generate(FEW, lambda index, _: told.append(index)) == expected
    assert sorted(told) == list(range(8))
    most = 0
    with pytest.raises(ModelError, match="ran out of memory"):
        llama.generate(FEW)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (batch, "log_probabilities"),
        (cache.Cohort, "attend"),
        (cache.Cohort, "keep"),
        (cache.Cohort, "snapshot"),
    ],
)
def test_memory_may_run_out_anywhere_in_a_step(llama, monkeypatch, owner, name):
    def steps():
        prefixes = llama.start([Request(r.prompt, Sampling(1)) for r in FEW])
        return llama.extend([Fork(p, n) for n, p in enumerate(prefixes)], Taps((2,)), 12)

    expected, calls = steps(), fail_once(monkeypatch, owner, name, 1)
    for ours, theirs in zip(steps(), expected, strict=True):
        assert (ours.text, ours.logprob) == (theirs.text, pytest.approx(theirs.logprob, abs=1e-3))
        if theirs.activations:
            residual = theirs.activations.residual[2]
            assert ours.activations.residual[2] == pytest.approx(residual, abs=1e-3)
    assert next(calls) > 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("foreseen", [True, False])
def test_cuda_memory_that_really_fills(make_tokenizer, monkeypatch, caplog, foreseen):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
    config = tf.LlamaConfig(**sizes, vocab_size=262, num_hidden_layers=4, head_dim=2048)
    engine = LocalEngine.from_loaded(tf.LlamaForCausalLM(config).cuda().eval(), make_tokenizer())
    engine._end_tokens = frozenset()
    requests = [Request("Hi", Sampling(1, max_tokens=500), seed) for seed in range(24)]
    expected = engine.generate(requests)
    torch.cuda.empty_cache()
    if not foreseen:
        monkeypatch.setattr(room, "free_memory", lambda _: 2**40)
    allowed = torch.cuda.memory_reserved() + 2**31  # The caches need 3 GiB.
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert engine.generate(requests) == expected
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert ("Out of memory" in caplog.text) != foreseen


def test_a_long_text_read_in_pieces_gives_the_same(llama):
    texts, taps = ["A long start. " * 9 + end for end in ("One.", "Another.")], Taps((3,))
    requests = [Request(text, Sampling(1, max_tokens=8)) for text in texts]
    written, seen = llama.generate(requests), llama.observe(texts, taps)
    llama._backend.runner._most = 7
    assert llama.generate(requests) == written
    assert llama.observe(texts, taps).residual[3] == pytest.approx(seen.residual[3], abs=1e-3)


@pytest.mark.parametrize("new", [50, 70])
@pytest.mark.parametrize(("window", "softcap"), [(None, None), (9, None), (None, 3.0), (30, 3.0)])
def test_attention_in_blocks_is_that_of_the_whole_map(monkeypatch, new, window, softcap):
    monkeypatch.setattr(attention, "_MOST_SCORES", 1)
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 2, 70, 8)
    rule = Rule(0.5, window, softcap, None)
    seen = torch.ones(70, 70).tril().triu(1 - (window or 70)).bool()
    whole = rule.cap(query @ key.mT / 2).masked_fill(~seen, -torch.inf).softmax(-1) @ value
    found = attend_causally(query[:, :, -new:], key, value, rule)
    assert torch.allclose(found, whole[:, :, -new:], atol=1e-5)


def test_a_container_has_only_what_its_limit_leaves(tmp_path, monkeypatch):
    (tmp_path / "own").write_text("0::/job/step\n")
    for group, limit in (("job", "1000"), ("job/step", "max")):
        (tmp_path / group).mkdir()
        (tmp_path / group / "memory.max").write_text(limit)
        (tmp_path / group / "memory.current").write_text("700")
        (tmp_path / group / "memory.stat").write_text("anon 600\nactive_file 60\ninactive_file 40")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert memory.free_memory(torch.device("cpu")) == 400


@pytest.mark.parametrize(("fraction", "free"), [(1.0, 450), (0.25, 100)])
def test_a_gpu_has_its_unclaimed_memory_and_what_torch_holds_back(monkeypatch, fraction, free):
    told = {"mem_get_info": (400, 1000), "memory_reserved": 200, "memory_allocated": 150}
    for name, value in (told | {"get_per_process_memory_fraction": fraction}).items():
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert memory.free_memory(torch.device("cuda:0")) == free
