"""The spectral score of hidden states H [m, d]: minus (1/m) log det(H J Hᵀ + 0.001 I)."""

import math

import torch
from torch import Tensor

RIDGE = 1e-3
_STRIP = 192
_GPU_BYTES = 2**27
_CUDA_SHARE = 0.01


class Spectra:
    """One stretch of text's score in each layer, in the order in which they are added."""

    def __init__(self) -> None:
        self._grams: list[Tensor] = []
        self._scores: list[Tensor] = []
        self._tokens = 0

    def add(self, states: Tensor) -> None:
        # A few features reach 1e4, so in float32 the Gram matrix's rounding would drown the ridge.
        device = "cpu" if states.is_mps else states.device
        centred = states.to(device).to(torch.float64, copy=True)
        centred -= centred.mean(1, keepdim=True)
        if self._grams and self._grams[0].device != centred.device:
            self._factorise()
        self._tokens = len(centred)
        self._grams.append(_lower_gram(centred if len(centred) <= centred.shape[1] else centred.T))
        if len(self._grams) * self._grams[0].nbytes > _held_bytes(centred.device):
            self._factorise()

    def scores(self) -> Tensor:
        """[layers]. NaN where the states were not finite."""
        self._factorise()
        return torch.cat([scores.cpu() for scores in self._scores])

    def _factorise(self) -> None:
        if not self._grams:
            return
        grams, self._grams = torch.stack(self._grams), []
        grams.diagonal(dim1=1, dim2=2).add_(RIDGE)
        factors, failed = torch.linalg.cholesky_ex(grams)
        logdet = 2 * factors.diagonal(dim1=1, dim2=2).log().sum(1)
        # The larger Gram matrix has the smaller one's eigenvalues, and zeros.
        logdet += (self._tokens - grams.shape[1]) * math.log(RIDGE)
        self._scores.append((-logdet / self._tokens).masked_fill(failed != 0, math.nan))


def _held_bytes(device: torch.device) -> float:
    """A factorisation is a long chain of small steps, which a GPU takes for many matrices at once.

    This depends on the device and not on what is free, so that a text always gives the same bits.
    """
    if device.type != "cuda":
        return 0 if device.type == "cpu" else _GPU_BYTES
    return max(_GPU_BYTES, _CUDA_SHARE * torch.cuda.get_device_properties(device).total_memory)


def _lower_gram(rows: Tensor) -> Tensor:
    """Cholesky reads only the lower triangle, so a CPU is spared most of the upper one."""
    if not rows.is_cpu or len(rows) <= _STRIP:
        return rows @ rows.T
    gram = rows.new_zeros(len(rows), len(rows))
    for start in range(0, len(rows), _STRIP):
        end = start + _STRIP
        gram[start:end, :end] = rows[start:end] @ rows[:end].T
    return gram
