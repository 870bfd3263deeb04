"""A norm is shortened only if that leaves its results as they were."""

import copy

import pytest
import torch
from transformers.models.cohere.modeling_cohere import CohereLayerNorm
from transformers.models.llama.modeling_llama import LlamaRMSNorm

from cotaudit.engine.runners.norms import shorten_norms


class Gated(LlamaRMSNorm):
    def forward(self, states, gate=1):
        return super().forward(states * gate)


@pytest.mark.parametrize(
    ("kind", "dtype", "shortened"),
    [
        (LlamaRMSNorm, torch.float32, True),
        (LlamaRMSNorm, torch.bfloat16, False),
        (CohereLayerNorm, torch.float32, False),
        (Gated, torch.float32, False),
    ],
)
def test_a_norm_gives_what_it_gave(kind, dtype, shortened):
    torch.manual_seed(0)
    stock = kind(24).to(dtype).requires_grad_(False)
    stock.weight.normal_()
    ours = copy.deepcopy(stock)
    shorten_norms(ours)
    assert ("forward" in vars(ours)) == shortened
    states = (torch.randn(2, 4, 24) * torch.tensor([[0], [1e-3], [1], [1e4]])).to(dtype)
    torch.testing.assert_close(ours(states), stock(states))
