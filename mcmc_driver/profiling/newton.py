"""The exact engine: CLASS near the best fit, then the real likelihood over the theory linearised there.

A point is the six cosmological parameters followed by the nuisance parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import minimize

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.boltzmann import Call
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection.history import History

#: A step that gains less than this in χ² is trusted without another call of CLASS.
CONVERGED_GAIN = 0.03
_MAX_STEPS = 12
#: Derivatives that have not led to the minimum in this many steps are computed anew.
_STEPS_PER_JACOBIAN = 4
#: Stands for zero likelihood, so that a line search can back away from it.
_WALL = 1e10
_COSMOLOGY = len(COSMOLOGY)


class Chi2(Protocol):
    """What the engine needs of a likelihood."""

    def parts(self, theory: Array, nuisance: Array) -> dict[str, float]: ...


@dataclass(frozen=True)
class Fit:
    """The outcome of profiling one history."""

    point: Array
    parts: dict[str, float]
    converged: bool
    #: What the last step gained in χ², and the derivatives that it used.
    gain: float
    jacobian: Array
    calls: list[Call]

    @property
    def chi2(self) -> float:
        return sum(self.parts.values())

    def or_raise(self) -> "Fit":
        """This fit, if it converged."""
        if not self.converged:
            raise ComputationError(f"A fit was still gaining {self.gain:.2g} in χ² at its last step.")
        return self


@dataclass(frozen=True)
class Newton:
    """Profiles `likelihood` over the theory of `boltzmann`.

    `basis` is the lower Cholesky factor of the parameters' covariance: each column is a step of 1σ.
    """

    likelihood: Chi2
    boltzmann: Callable[[Array, History | None], Call]
    basis: Array

    def fit(self, history: History | None, start: Array, jacobian: Array | None = None) -> Fit:
        """Minimise χ² from `start`. Without a `jacobian` that holds there, compute one."""
        point, calls = start, []
        for step in range(_MAX_STEPS):
            if jacobian is None or (step and step % _STEPS_PER_JACOBIAN == 0):
                jacobian, more = self.derivatives(history, point)
                calls += more
            calls.append(self.boltzmann(point[:_COSMOLOGY], history))
            point, parts, gain = self.minimise(calls[-1], jacobian, point[_COSMOLOGY:])
            if gain < CONVERGED_GAIN:
                break
        assert jacobian is not None
        converged = gain < CONVERGED_GAIN and sum(parts.values()) < _WALL
        return Fit(point, parts, converged, gain, jacobian, calls)

    def derivatives(self, history: History | None, point: Array) -> tuple[Array, list[Call]]:
        """d theory / d cosmology [parameter, theory], by central differences of 1σ, and the calls made."""
        steps = self.basis[:_COSMOLOGY, :_COSMOLOGY].T
        calls = [self.boltzmann(point[:_COSMOLOGY] + step, history) for step in (*steps, *-steps)]
        ahead, behind = np.split(np.array([call.theory for call in calls]), 2)
        return np.linalg.solve(steps, (ahead - behind) / 2), calls

    def minimise(self, call: Call, jacobian: Array, nuisance: Array) -> tuple[Array, dict[str, float], float]:
        """The best point for the theory linearised at `call`, its χ² by part, and the cosmology's gain."""
        start = np.concatenate([call.cosmology, nuisance])
        chi2 = self._chi2_near(call, jacobian, start)
        origin = np.zeros(start.size)
        # In steps of 1σ, the Hessian of χ² is twice the identity.
        options = {"gtol": 0.02, "hess_inv0": np.eye(start.size) / 2, "maxiter": 30}
        result = minimize(chi2, origin, jac=lambda u: _gradient(chi2, u), method="BFGS", options=options)
        best = start + self.basis @ result.x
        # What the nuisance parameters gain on their own is exact, and is no reason to call CLASS again.
        unmoved = min(chi2(origin), chi2(np.concatenate([origin[:_COSMOLOGY], result.x[_COSMOLOGY:]])))
        return best, self._parts(call, jacobian, best), unmoved - float(result.fun)

    def covariance(self, call: Call, jacobian: Array, point: Array) -> Array:
        """The parameters' covariance at `point`, from the curvature of the linearised χ²."""
        chi2 = self._chi2_near(call, jacobian, point)
        steps = 0.25 * np.eye(point.size)
        hessian = np.array([_gradient(chi2, step, 0.25) - _gradient(chi2, -step, 0.25) for step in steps]) / 0.5
        return 2 * self.basis @ np.linalg.inv(hessian) @ self.basis.T

    def _parts(self, call: Call, jacobian: Array, point: Array) -> dict[str, float]:
        theory = call.theory + (point[:_COSMOLOGY] - call.cosmology) @ jacobian
        return self.likelihood.parts(theory, point[_COSMOLOGY:])

    def _chi2_near(self, call: Call, jacobian: Array, centre: Array) -> Callable[[Array], float]:
        """The linearised χ², as a function of the distance from `centre` in σ."""
        return lambda u: float(np.fmin(sum(self._parts(call, jacobian, centre + self.basis @ u).values()), _WALL))


def _gradient(function: Callable[[Array], float], at: Array, step: float = 0.05) -> Array:
    """Central differences, wide enough to bridge the kinks of a tabulated likelihood."""
    return np.array([function(at + d) - function(at - d) for d in step * np.eye(at.size)]) / (2 * step)
