"""Saved probes, the default probe and the cache of activations."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from cotaudit.core.engine import Taps
from cotaudit.core.errors import ConfigError, DataError
from cotaudit.core.storage.outputs import cache_folder
from cotaudit.probes.activations import activations_of
from cotaudit.probes.default import probe_for
from cotaudit.probes.examples import embedded, in_replies
from cotaudit.probes.identity import identify
from cotaudit.probes.probe import KINDS
from cotaudit.probes.store import load_probe, save_probe
from cotaudit.probes.training import train


@pytest.fixture
def saved(planted, statements, tmp_path):
    save_probe(train(planted(), statements(40), "logistic"), tmp_path / "probe")
    return tmp_path / "probe"


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_probe_is_the_same_probe(kind, planted, statements, tmp_path):
    engine = planted(id="a<b")
    probe = train(engine, statements(40), kind)
    save_probe(probe, tmp_path)
    loaded = load_probe(tmp_path / "probe.json")
    found = engine.observe(["Right.", "Wrong."], probe.taps)
    assert loaded.logits(found) == pytest.approx(probe.logits(found), abs=1e-5)
    assert json.loads(json.dumps(probe.description)) == loaded.description
    assert len(ElementTree.parse(tmp_path / "layers.svg").findall("{*}circle")) == 3


def test_applying_needs_neither_sklearn_nor_torch(saved):
    code = (
        "import sys, pathlib, numpy\n"
        "from cotaudit.core.engine import Activations\n"
        "from cotaudit.probes.default import load_probe\n"
        "probe = load_probe(pathlib.Path(sys.argv[1]))\n"
        "assert probe.probability([Activations({5: numpy.zeros(12)})])\n"
        "assert not {'sklearn', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, saved], check=True)


def test_another_model_revision_or_splitter_is_refused(saved, planted):
    assert probe_for(planted(probe=saved)).description == load_probe(saved).description
    with pytest.raises(ConfigError, match="model 'planted', not 'other'"):
        probe_for(planted(id="other", revision="b" * 40), saved)
    with pytest.raises(ConfigError, match=r"revision a+ of 'planted', not b+"):
        probe_for(planted(revision="b" * 40), saved)
    save_probe(replace(load_probe(saved), splitter="sentences-0"), saved)
    with pytest.raises(ConfigError, match="splitter 'sentences-0'"):
        probe_for(planted(), saved)


def test_a_probe_of_the_first_splitter_still_fits(saved, planted):
    save_probe(replace(load_probe(saved), splitter="sentences-1"), saved)
    assert probe_for(planted(), saved).splitter == "sentences-1"


def test_a_model_folder_may_move_but_not_change(planted, tmp_path):
    def revision(name, content):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "model.safetensors").write_bytes(content)
        return identify(planted(id=str(tmp_path / name))).revision

    assert revision("a", b"one") == revision("b", b"one") != revision("a", b"two")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probe_version": 2}, "probe version 2"),
        ({"sites": [[4, None]]}, "does not match"),
        ({"calibration": [1, 0]}, "does not match"),
        ({"kind": "tree"}, "damaged .kind"),
    ],
)
def test_a_changed_record_is_refused(saved, change, message):
    record = saved / "probe.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(DataError, match=message):
        load_probe(saved)


@pytest.mark.parametrize("name", ["probe.json", "probe.safetensors"])
def test_a_cut_or_missing_file_is_refused(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:50])
    with pytest.raises(DataError, match="damaged"):
        load_probe(saved)
    (saved / name).unlink()
    with pytest.raises(DataError, match=name):
        load_probe(saved)


def test_the_default_is_trained_once_even_by_two_at_a_time(planted, monkeypatch, capsys):
    few = embedded()[::13]
    monkeypatch.setattr("cotaudit.probes.default.default_examples", lambda _: few)
    engines = [planted(), planted()]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(probe_for, engines)
    assert first.description == second.description == probe_for(planted()).description
    assert sorted(engine.read for engine in engines) == [0, len(few)]
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Training the default")) == ("", 1)

    [weights] = cache_folder().glob("probes/*/probe.safetensors")
    weights.write_bytes(b"cut")
    assert probe_for(planted()).description == first.description
    assert probe_for(planted(revision="b" * 40)).identity.revision == "b" * 40


def test_a_machine_keeps_the_default_that_another_has_trained(planted, monkeypatch, tmp_path):
    monkeypatch.setattr("cotaudit.probes.default.default_examples", lambda _: embedded()[::13])
    sent = {}

    def once(name, make):
        return sent.get(name) or sent.setdefault(name, make())

    first = probe_for(planted(), once=once)
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path))
    other = planted()
    assert probe_for(other, once=once).description == first.description
    assert probe_for(other).description == first.description
    assert other.read == 0


def test_a_cache_that_cannot_be_written_spares_activations_but_not_the_default(
    planted, statements, monkeypatch, tmp_path
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path / "file"))
    assert activations_of(planted(), statements(4), Taps((5,))).residual[5].shape == (4, 12)
    with pytest.raises(DataError, match="Set COTAUDIT_CACHE_DIR"):
        probe_for(planted())


def test_activations_are_read_once(planted, statements):
    engine, taps, examples = planted(), Taps((4, 5), (5,)), statements(300)
    activations_of(engine, examples[:280], taps)
    wanted = [*examples[::-1], examples[0]]
    found = activations_of(engine, wanted, Taps((5,), (5,)))
    assert engine.read == 300
    expected = planted().observe([example.text for example in wanted], taps)
    assert np.array_equal(found.residual[5], expected.residual[5])
    assert np.array_equal(found.heads[5], expected.heads[5])


def test_the_cache_serves_nothing_else(planted, statements):
    examples, taps = statements(10), Taps((5,))
    activations_of(planted(), examples, taps)
    for engine, asked, at in [
        (planted(revision="b" * 40), examples, taps),
        (planted(dtype="float16"), examples, taps),
        (planted(chat=False), examples, taps),
        (planted(), in_replies(examples), taps),
        (planted(), examples, Taps((6,))),
    ]:
        activations_of(engine, asked, at)
        assert engine.read == 10
    for shard in cache_folder().glob("activations/*/*"):
        shard.write_bytes(shard.read_bytes()[:-5])
    activations_of(engine := planted(), examples, taps)
    assert engine.read == 10
