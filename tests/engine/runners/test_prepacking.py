"""A prepacked layer gives the products of the weights that it was given."""

import copy

import pytest
import torch
from torch import nn

from cotaudit.engine.runners import prepacking

pytestmark = pytest.mark.skipif(
    torch.backends.quantized.engine not in ("x86", "fbgemm"), reason="FBGEMM needs an x86 CPU"
)


def stored_in_bfloat16():
    torch.manual_seed(0)
    return nn.Linear(200, 150).bfloat16().float().requires_grad_(False)


def packed(layer):
    layer = copy.deepcopy(layer)
    prepacking.prepack(layer)
    return layer, getattr(vars(layer).get("forward"), "func", None)


@pytest.mark.parametrize(
    ("factor", "kernel"),
    [(1, "_widening"), (1 + 2**-14, "_linear"), (2**-20, "_linear"), (2**24, "_linear")],
    ids=["fits", "too fine", "too small", "too large"],
)
def test_weights_are_halved_only_where_no_row_loses_by_it(factor, kernel):
    layer = stored_in_bfloat16()
    layer.weight[-1] *= factor
    layer.bias[-1] = 0
    ours, taken = packed(layer)
    assert taken is getattr(prepacking, kernel)
    assert torch.equal(ours.weight, layer.weight)
    inputs = torch.randn(1, 200, 13).mT * 1e5
    exact = nn.functional.linear(inputs.double(), layer.weight.double(), layer.bias.double())
    assert ((ours(inputs) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 2e-6


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_that_the_cpu_lacks_is_computed_in_float32(monkeypatch, dtype):
    monkeypatch.setattr(prepacking, "native_bfloat16", lambda: False)
    layer, inputs = stored_in_bfloat16().to(dtype), torch.randn(3, 200).to(dtype)
    ours, taken = packed(layer)
    assert taken is prepacking._widening
    torch.testing.assert_close(ours(inputs), layer(inputs))


@pytest.mark.parametrize(("bytes_a_weight", "fits"), [(5, False), (6, True)])
def test_the_copy_takes_at_most_a_third_of_free_memory(monkeypatch, bytes_a_weight, fits):
    layer = stored_in_bfloat16()
    monkeypatch.setattr(prepacking, "free_memory", lambda _: bytes_a_weight * layer.weight.numel())
    assert (packed(layer)[1] is not None) == fits
    assert packed(nn.Linear(200, 150))[1] is None
