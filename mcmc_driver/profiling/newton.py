"""Newton's method: CLASS near the best fit, then the real likelihood over the theory linearised there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.boltzmann import Call
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection.history import History
from mcmc_driver.profiling.minimise import WALL, Landscape

#: A step that gains less than this in χ² is trusted without another call of CLASS.
CONVERGED_GAIN = 0.03
_MAX_STEPS = 12
#: Derivatives that have not led to the minimum in this many steps are computed anew.
_STEPS_PER_JACOBIAN = 4
_COSMOLOGY = len(COSMOLOGY)


class Chi2(Protocol):
    """What the method needs of a likelihood."""

    def parts(self, theory: Array, nuisance: Array) -> dict[str, float]: ...


@dataclass(frozen=True)
class Fit:
    """The outcome of profiling one history."""

    point: Array
    parts: dict[str, float]
    #: What the last step gained in χ², and the derivatives that it used.
    gain: float
    jacobian: Array
    calls: list[Call]

    @property
    def chi2(self) -> float:
        return sum(self.parts.values())

    @property
    def problem(self) -> str:
        """Why the fit has not converged, if it has not."""
        if not self.chi2 < WALL:
            return "zero likelihood"
        return "" if self.gain < CONVERGED_GAIN else f"the fit was still gaining {self.gain:.2g} at its last step"

    def or_raise(self) -> "Fit":
        """This fit, if it converged."""
        if self.problem:
            raise ComputationError(f"ΛCDM could not be fitted: {self.problem}.")
        return self


@dataclass(frozen=True)
class Newton:
    """Profiles `likelihood` over the theory of `boltzmann`."""

    likelihood: Chi2
    boltzmann: Callable[[Array, History | None], Call]
    landscape: Landscape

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
        return Fit(point, parts, gain, jacobian, calls)

    def derivatives(self, history: History | None, point: Array) -> tuple[Array, list[Call]]:
        """d theory / d cosmology [parameter, theory], by central differences of 1σ, and the calls made."""
        steps = self.landscape.basis[:_COSMOLOGY, :_COSMOLOGY].T
        calls = [self.boltzmann(point[:_COSMOLOGY] + step, history) for step in (*steps, *-steps)]
        ahead, behind = np.split(np.array([call.theory for call in calls]), 2)
        return np.linalg.solve(steps, (ahead - behind) / 2), calls

    def minimise(self, call: Call, jacobian: Array, nuisance: Array) -> tuple[Array, dict[str, float], float]:
        """The best point for the theory linearised at `call`, its χ² by part, and the cosmology's gain."""
        chi2, start = self._linearised(call, jacobian), np.concatenate([call.cosmology, nuisance])
        (best,), (value,), _ = self.landscape.minimise(lambda points, _: chi2(points), start[None])
        # What the nuisance parameters gain on their own is exact, and is no reason to call CLASS again.
        unmoved = np.fmin(chi2(np.array([start, [*call.cosmology, *best[_COSMOLOGY:]]])), WALL).min()
        return best, self._parts(call, jacobian, best), float(unmoved - value)

    def surveyed(self) -> tuple["Newton", Fit]:
        """This engine with the landscape of ΛCDM, and the fit there. The landscape need only be roughly right."""
        centre = self.landscape.centre
        jacobian, _ = self.derivatives(None, centre)
        chi2 = self._linearised(self.boltzmann(centre[:_COSMOLOGY], None), jacobian)
        engine = replace(self, landscape=self.landscape.surveyed(chi2))
        fit = engine.fit(None, engine.landscape.centre).or_raise()
        return replace(engine, landscape=replace(engine.landscape, centre=fit.point)), fit

    def _parts(self, call: Call, jacobian: Array, point: Array) -> dict[str, float]:
        theory = call.theory + (point[:_COSMOLOGY] - call.cosmology) @ jacobian
        return self.likelihood.parts(theory, point[_COSMOLOGY:])

    def _linearised(self, call: Call, jacobian: Array) -> Callable[[Array], Array]:
        return lambda points: np.apply_along_axis(lambda p: sum(self._parts(call, jacobian, p).values()), -1, points)
