"""Minimising many χ² functions side by side, within bounds, where their curvature is roughly known.

A point is the six cosmological parameters followed by the nuisance parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.likelihood import Likelihood
from mcmc_driver.cmb.theory import REIONISATION_RANGE

#: χ² [function, trial] at points [function, trial, parameter], for the functions with the given indices.
Objective = Callable[[Array, Array], Array]

#: Stands for zero likelihood, so that a line search can back away from it.
WALL = 1e10
_LEAST_GAIN = 3e-4
_MOST_STEPS = 60
#: In σ. Farther off, a fitted theory may have minima that the real one lacks.
_LONGEST_STEP = 40
_LENGTHS = np.array([0.02, 0.15, 0.5, 1, 2.5])
#: Of a difference, in σ: wide enough to bridge the kinks of a tabulated likelihood.
_NUDGE = 0.05
#: Planck's error on each cosmological parameter with the others fixed, roughly.
_CONDITIONAL_ERRORS = (1e-4, 2e-4, 0.1, 0.002, 0.002, 0.1)


@dataclass(frozen=True)
class Landscape:
    """Where a likelihood peaks without injection, how wide it is there, and the bounds [2, parameter].

    `basis` is the lower Cholesky factor of the parameters' covariance: each column is a step of 1σ.
    """

    centre: Array
    basis: Array
    bounds: Array

    def minimise(self, objective: Objective, start: Array) -> tuple[Array, Array, Array]:
        """Each function's best point and χ², and whether it converged, by BFGS from `start` [function, parameter]."""

        def chi2(points: Array, rows: Array) -> Array:
            with np.errstate(all="ignore"):
                return np.nan_to_num(objective(points, rows), nan=WALL, posinf=WALL, neginf=WALL).clip(max=WALL)

        size, rows = self.centre.size, np.arange(len(start))
        to_sigmas = np.linalg.inv(self.basis)
        nudges = _NUDGE * np.concatenate([self.basis.T, -self.basis.T])
        points = np.clip(start, *self.bounds)
        values = chi2(points[:, None], rows)[:, 0]
        hessians = np.tile(2 * to_sigmas.T @ to_sigmas, (len(start), 1, 1))
        slopes, moves = np.zeros_like(points), np.zeros_like(points)
        for _ in range(_MOST_STEPS):
            here = points[rows]
            ahead, behind = np.split(chi2(here[:, None] + nudges, rows), 2, axis=1)
            slope = np.where((ahead < WALL) & (behind < WALL), ahead - behind, 0) @ to_sigmas / (2 * _NUDGE)
            hessians[rows] = _updated(hessians[rows], moves[rows], slope - slopes[rows])
            free = ~(((here <= self.bounds[0]) & (slope > 0)) | ((here >= self.bounds[1]) & (slope < 0)))
            reduced = np.where(free[:, None] & free[..., None], hessians[rows], np.eye(size))
            step = np.linalg.solve(reduced, -(free * slope)[..., None])[..., 0]
            step /= np.maximum(np.linalg.norm(step @ to_sigmas.T, axis=1, keepdims=True) / _LONGEST_STEP, 1)
            trials = np.clip(here[:, None] + _LENGTHS[:, None] * step[:, None], *self.bounds)
            tried = chi2(trials, rows)
            best = np.arange(rows.size), tried.argmin(axis=1)
            gain = values[rows] - tried[best]
            points[rows] = np.where(gain[:, None] > 0, trials[best], here)
            values[rows] = np.minimum(values[rows], tried[best])
            slopes[rows], moves[rows] = slope, points[rows] - here
            rows = rows[gain > _LEAST_GAIN]
            if not rows.size:
                break
        return points, values, (values < WALL) & ~np.isin(np.arange(len(start)), rows)

    def surveyed(self, chi2: Callable[[Array], Array]) -> "Landscape":
        """This rough landscape, fitted to the one function `chi2` of points [trial, parameter]."""
        landscape = self
        for _ in range(2):
            landscape = landscape._resized(chi2)
            best = landscape.minimise(
                lambda points, _: chi2(points.reshape(-1, self.centre.size)).reshape(1, -1), landscape.centre[None]
            )
            landscape = replace(landscape, centre=best[0][0])
        return landscape._resized(chi2)

    def _resized(self, chi2: Callable[[Array], Array]) -> "Landscape":
        hessian = expansion(lambda u: np.ravel(chi2(self.centre + u @ self.basis.T)), self.centre.size, 0.2)[2]
        curvature, axes = np.linalg.eigh(hessian / 2)
        # A direction grows by at most 5 times, since the data may leave it free.
        root = self.basis @ axes / np.sqrt(np.maximum(np.abs(curvature), 0.04))
        return replace(self, basis=np.linalg.cholesky(root @ root.T))


def rough_landscape(cosmology: Array, likelihood: Likelihood) -> Landscape:
    """A first guess for `Landscape.surveyed`, around `cosmology`."""
    bounds = np.hstack([np.full((2, 5), [[0], [np.inf]]), np.transpose([REIONISATION_RANGE]), likelihood.bounds])
    widths = np.concatenate([_CONDITIONAL_ERRORS, likelihood.widths / 3])
    return Landscape(np.concatenate([cosmology, likelihood.start]), np.diag(widths), bounds)


def _updated(hessians: Array, moves: Array, changes: Array) -> Array:
    """BFGS's update, skipped where the last move met no upward curvature."""
    pushed = np.einsum("nij,nj->ni", hessians, moves)
    met, expected = (moves * changes).sum(axis=1), (moves * pushed).sum(axis=1)
    usable = met > 0.01 * expected
    for vector, norm in ((changes, met), (pushed, -expected)):
        hessians = hessians + vector[:, None] * vector[..., None] / np.where(usable, norm, np.inf)[:, None, None]
    return hessians


def expansion(function: Callable[[Array], Array], size: int, step: float) -> tuple[float, Array, Array]:
    """The value, gradient and Hessian at 0 of a `function` of points [trial, size], from the fewest points."""
    axes, (first, second) = step * np.eye(size), np.triu_indices(size, 1)
    values = function(np.concatenate([np.zeros((1, size)), axes, -axes, axes[first] + axes[second]]))
    ahead, behind, pairs = np.split(values[1:] - values[0], [size, 2 * size])
    hessian = np.diag(ahead + behind)
    hessian[first, second] = hessian[second, first] = pairs - ahead[first] - ahead[second]
    return float(values[0]), (ahead - behind) / (2 * step), hessian / step**2
