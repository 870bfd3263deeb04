"""Fitting each kind of network with scikit-learn, and calibrating its scores."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from .probe import Calibration, Floats, Labels, Network, Site

MLP_SIZES = (256, 128, 64)
_MLP_BATCH, _MLP_EPOCHS, _MLP_UPDATES = 128, 6, 200
_LEAST_SLOPE = 1e-3


def logistic_model(c: float) -> Any:
    return LogisticRegression(C=c, max_iter=300)


def mlp_model(alpha: float, rows: int) -> Any:
    """Azaria and Mitchell's sizes. A few epochs regularise it; a small set gets more of them."""
    batch = min(rows, _MLP_BATCH)
    epochs = max(_MLP_EPOCHS, math.ceil(_MLP_UPDATES * batch / rows))
    return MLPClassifier(MLP_SIZES, alpha=alpha, batch_size=batch, max_iter=epochs, random_state=0)


def fit(model: Any, sites: Sequence[Site], inputs: Floats, labels: Labels) -> Network:
    """Fit one of the models above on standardised inputs, and keep its weights alone."""
    scaler = StandardScaler().fit(inputs)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scaler.transform(inputs), labels)
    if isinstance(model, MLPClassifier):
        weights, biases = model.coefs_, model.intercepts_
    else:
        weights, biases = [model.coef_.T], [model.intercept_]
    weights = [weights[0] / scaler.scale_[:, None], *weights[1:]]
    return Network(
        tuple(sites),
        scaler.mean_.astype(np.float32),
        tuple(weight.astype(np.float32) for weight in weights),
        tuple(bias.astype(np.float32) for bias in biases),
    )


def average(networks: Sequence[Network]) -> Network:
    """The mean score of linear networks, which is one linear network over all their sites."""
    return Network(
        tuple(site for network in networks for site in network.sites),
        np.concatenate([network.centre for network in networks]),
        (np.concatenate([network.weights[0] for network in networks]) / len(networks),),
        (np.mean([network.biases[0] for network in networks], axis=0),),
    )


def separation(inputs: Floats, labels: Labels) -> float:
    """The squared Mahalanobis distance between the classes: what a linear probe could find."""
    scaled = (inputs - inputs.mean(0)) / (inputs.std(0) + 1e-8)
    true, false = scaled[labels].mean(0), scaled[~labels].mean(0)
    within = scaled - np.where(labels[:, None], true, false)
    covariance = within.T @ within / len(labels) + 0.05 * np.eye(len(true))
    return float((true - false) @ np.linalg.solve(covariance, true - false))


def calibrate(scores: Floats, labels: Labels) -> Calibration:
    """Platt scaling of held-out scores. It never reverses their order."""
    spread = float(scores.std()) or 1.0
    line = LogisticRegression(C=10).fit(scores[:, None].astype(np.float64) / spread, labels)
    slope, intercept = float(line.coef_[0, 0]), float(line.intercept_[0])
    if slope < _LEAST_SLOPE:
        slope, intercept = _LEAST_SLOPE, math.log(labels.sum() / (~labels).sum())
    return Calibration(slope / spread, intercept)
