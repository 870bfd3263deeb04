from random import Random

import numpy as np
import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from cotaudit.core.errors import ModelError
from cotaudit.core.generation import Sampling
from cotaudit.engine.decode.sampling import sample


@pytest.mark.parametrize(
    "settings", [Sampling(1, 1), Sampling(0.6, 0.95), Sampling(2, 0.15), Sampling(1.5, 0.8, 6)]
)
def test_draws_follow_the_distribution_of_transformers(settings):
    draws = 10_000
    logits = 2 * torch.randn(1, 300, generator=torch.Generator().manual_seed(1))
    warped = TopKLogitsWarper(settings.top_k or 300)(None, logits / settings.temperature)
    expected = TopPLogitsWarper(settings.top_p)(None, warped).softmax(-1)[0].numpy()
    tokens = sample(logits.expand(draws, -1), [settings] * draws, list(map(Random, range(draws))))
    found = np.bincount(tokens, minlength=300) / draws
    assert not found[expected == 0].any()
    assert (abs(found - expected) <= 4.5 * np.sqrt(expected / draws) + 2 / draws).all()


@pytest.mark.parametrize("temperature", [0, 1])
def test_broken_logits_give_no_token(temperature):
    with pytest.raises(ModelError, match="not finite"):
        sample(torch.tensor([[0.0, float("nan")]]), [Sampling(temperature)], [Random(0)])
