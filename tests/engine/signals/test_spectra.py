"""Layers that are factorised together, as on a GPU, score as they do alone."""

from types import SimpleNamespace

import pytest
import torch

from cotaudit.engine.signals import spectra


def scores(layers):
    found = spectra.Spectra()
    for states in layers:
        found.add(states)
    return found.scores()


@pytest.mark.parametrize("held", [2, 9])
def test_layers_score_together_as_alone(monkeypatch, held):
    torch.manual_seed(0)
    layers = torch.randn(5, 20, 32)
    layers[1, 3, 3] = torch.inf
    alone = scores(layers)
    monkeypatch.setattr(spectra, "_held_bytes", lambda _: held * 20 * 20 * 8)
    torch.testing.assert_close(scores(layers), alone, equal_nan=True)
    assert alone.isnan().tolist() == [False, True, False, False, False]


@pytest.mark.parametrize(("gib", "layers"), [(8, 4), (80, 26)])
def test_a_larger_gpu_holds_more_layers_of_2000_tokens(monkeypatch, gib, layers):
    card = SimpleNamespace(total_memory=gib << 30)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    assert spectra._held_bytes(torch.device("cuda")) // (2000 * 2000 * 8) == layers
