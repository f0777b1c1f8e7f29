"""Gaussian-process regression of many outputs, with its scales set by leave-one-out errors.

The kernel is a linear term and a Gaussian one, with a scale for each feature in each:

    k(u, u′) = Σ a_i² u_i u′_i + A² exp[−Σ b_i² (u_i − u′_i)² / 2].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

from mcmc_driver.arrays import Array

#: Errors below this, in σ, are all equally good.
_NEGLIGIBLE = 0.02
#: How hard the logarithm of each scale is held to its first guess, so that the examples are not overfitted.
_STIFFNESS = 0.15


@dataclass(frozen=True)
class Regression:
    """A fitted process. `scales` is a, b and A in a row, and `noise` the variance of each example."""

    examples: Array
    scales: Array
    noise: Array
    weights: Array
    #: The typical length of the vector of errors, over the process's own standard deviation.
    error_ratio: Array

    def __call__(self, features: Array) -> Array:
        """The outputs [..., output] at `features` [..., feature]."""
        flat = features.reshape(-1, features.shape[-1])
        outputs = flat @ self._slopes + _gaussian(flat, self.examples, self.scales) @ self.weights
        return outputs.reshape(*features.shape[:-1], -1)

    def error(self, features: Array) -> Array:
        """The expected length of the outputs' error at `features` [point, feature]."""
        linear = self.scales[: features.shape[1]]
        across = features * linear**2 @ self.examples.T + _gaussian(features, self.examples, self.scales)
        known = (solve_triangular(self._root, across.T, lower=True, check_finite=False) ** 2).sum(axis=0)
        variance = ((features * linear) ** 2).sum(axis=1) + self.scales[-1] ** 2 - known
        return self.error_ratio * np.sqrt(np.maximum(variance, 0))

    @cached_property
    def _slopes(self) -> Array:
        return (self.scales[: self.examples.shape[1]] ** 2 * self.examples).T @ self.weights

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(sum(_kernels(self.examples, self.scales)) + np.diag(self.noise))


def _gaussian(features: Array, examples: Array, scales: Array) -> Array:
    left, right = (x * scales[examples.shape[1] : -1] for x in (features, examples))
    # One product gives the whole exponent.
    left = np.column_stack([left, 2 * np.log(scales[-1]) - (left**2).sum(axis=1) / 2, np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), -(right**2).sum(axis=1) / 2])
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


def _kernels(examples: Array, scales: Array) -> tuple[Array, Array]:
    linear = scales[: examples.shape[1]] * examples
    return linear @ linear.T, _gaussian(examples, examples, scales)


def _solve(logs: Array, examples: Array, reach: Array) -> tuple[Array, Array, Array]:
    """The inverse covariance, its Gaussian term, and the noise [term, example]. `logs` ends in the noise's two."""
    scales = np.exp(logs[:-2])
    noises = np.exp(2 * logs[-2:])[:, None] * [np.ones_like(reach), reach**4]
    noises = np.vstack([np.full_like(reach, 1e-13 * scales[-1] ** 2), noises])
    linear, gaussian = _kernels(examples, scales)
    factor = cho_factor(linear + gaussian + np.diag(noises.sum(axis=0)))
    return cho_solve(factor, np.eye(reach.size)), gaussian, noises


def _loss(logs: Array, guess: Array, examples: Array, outputs: Array, reach: Array) -> tuple[float, Array]:
    """The sum of the logarithms of the leave-one-out errors, and its gradient."""
    inverse, gaussian, noises = _solve(logs, examples, reach)
    weights, diagonal = inverse @ outputs, np.diag(inverse)
    errors = weights / diagonal[:, None]
    squares = (errors**2).sum(axis=1) + _NEGLIGIBLE**2
    by_weights = errors / (squares * diagonal)[:, None]
    by_covariance = (inverse * (by_weights * errors).sum(axis=1)) @ inverse - inverse @ by_weights @ weights.T
    by_covariance = by_covariance + by_covariance.T
    weighted = by_covariance * gaussian
    linear, scaled = examples * np.exp(logs[:-3]).reshape(2, 1, -1)
    by_noise = noises @ np.diag(by_covariance)
    gradient = np.concatenate(
        [
            (linear * (by_covariance @ linear)).sum(axis=0),
            (scaled * (weighted @ scaled)).sum(axis=0) - weighted.sum(axis=1) @ scaled**2,
            [weighted.sum() + by_noise[0], *by_noise[1:]],
        ]
    )
    pull = _STIFFNESS * (logs - guess)
    return (np.log(squares).sum() + pull @ (logs - guess)) / 2, gradient + pull


def fit_regression(examples: Array, outputs: Array, reach: Array) -> tuple[Regression, Array]:
    """The process through `outputs` [example, output], which are in σ, and each example's leave-one-out errors.

    Features are of order 1. An example counts for less as its `reach` grows beyond 1.
    """
    count = examples.shape[1]
    guess = np.log([*[1.0] * count, *[0.01] * count, 100, 0.003, 0.001])
    bounds, arguments = np.stack([guess - 8, guess + 4], axis=1), (guess, examples, outputs, reach)
    logs = minimize(_loss, guess, arguments, "L-BFGS-B", True, bounds=bounds, options={"maxiter": 120}).x
    inverse, _, noises = _solve(logs, examples, reach)
    weights, diagonal = inverse @ outputs, np.diag(inverse)
    errors = weights / diagonal[:, None]
    ratio = np.median(np.linalg.norm(errors, axis=1) * np.sqrt(diagonal))
    return Regression(examples, np.exp(logs[:-2]), noises.sum(axis=0), weights, ratio), errors
