"""The logistic model that weighs the four metrics. Coefficients start with the intercept."""

from itertools import product

import numpy as np
from scipy import special

from regatlas.numeric.arrays import BoolArray, FloatArray

_MOST_STEPS = 25  # as in R's glm; the penalised fit needs under ten


def ridge_logistic(features: FloatArray, labels: BoolArray) -> FloatArray:
    """Minimise the negative log-likelihood + |weights|^2 / 2, with no weight below zero.

    Every metric is built so that more is better. The penalty makes the fit unique although the
    classes are usually separable. Newton's method fits every subset of the few features at once,
    and the best fit without a negative weight is the answer.
    """
    n_features = features.shape[1]
    subsets = np.array([(1, *used) for used in product((0, 1), repeat=n_features)])
    design = np.column_stack([np.ones(len(labels)), features]) * subsets[:, None]
    penalised, beta = np.arange(n_features + 1) > 0, np.zeros(subsets.shape)
    for _ in range(_MOST_STEPS):
        eta = np.einsum("sgf,sf->sg", design, beta)
        mu = special.expit(eta)
        gradient = np.einsum("sgf,sg->sf", design, mu - labels) + beta * penalised
        if np.abs(gradient).max() < 1e-9:
            break
        curvature = np.einsum("sgf,sg,sge->sfe", design, mu * (1 - mu), design) + np.diag(penalised)
        beta -= np.linalg.solve(curvature, gradient[..., None])[..., 0]
    loss = (np.logaddexp(0, eta) - labels * eta).sum(axis=1) + (beta[:, 1:] ** 2).sum(axis=1) / 2
    return beta[np.where((beta[:, 1:] >= 0).all(axis=1), loss, np.inf).argmin()]


def unpenalised_logistic(features: FloatArray, labels: BoolArray) -> FloatArray:
    """The paper's fit, by iteratively reweighted least squares with the stopping rule of R's glm.

    From mu = (y + 1/2) / 2, regress eta + (y - mu) / w on the features with weights
    w = mu (1 - mu), at most 25 times, until the deviance D has |change| / (|D| + 0.1) < 1e-8.
    Separable classes have no best fit, so this rule defines the result. A feature that is a linear
    combination of earlier ones gets 0.
    """
    design = np.column_stack([np.ones(len(labels)), features])
    ranks = [np.linalg.matrix_rank(design[:, : j + 1]) for j in range(design.shape[1])]
    free = np.diff(ranks, prepend=0) > 0
    beta, eps = np.zeros(design.shape[1]), np.finfo(float).eps
    eta, deviance = special.logit((labels + 0.5) / 2), np.inf
    for _ in range(_MOST_STEPS):
        extreme = np.abs(eta) > 30
        odds = np.where(extreme, eps ** -np.sign(eta), np.exp(np.clip(eta, -30, 30)))
        mu = odds / (1 + odds)
        previous, deviance = deviance, -2 * np.sum(np.log(np.where(labels, mu, 1 - mu)))
        if abs(deviance - previous) / (deviance + 0.1) < 1e-8:
            break
        slope = np.where(extreme, eps, odds / (1 + odds) ** 2)
        root_weight = slope / np.sqrt(mu * (1 - mu))
        response = (eta + (labels - mu) / slope) * root_weight
        beta[free] = np.linalg.lstsq(design[:, free] * root_weight[:, None], response)[0]
        eta = design @ beta
    return beta
