"""What the Newton engine computes once: best fits and derivatives along a ladder of injections."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection.history import History
from mcmc_driver.profiling.newton import Fit, Newton


@dataclass(frozen=True)
class Calibration:
    """The best point and the derivatives there at each strength. The first strength is 0, or ΛCDM."""

    basis: Array
    #: The theory vector at the ΛCDM best fit.
    theory: Array
    strengths: Array
    points: Array
    jacobians: Array

    def guess(self, strength: float) -> tuple[Array, Array | None]:
        """Where a fit should start, and the derivatives there, if the ladder reaches that far."""
        if strength > self.strengths[-1]:
            return self.points[-1], None
        point, jacobian = (CubicSpline(self.strengths, table)(strength) for table in (self.points, self.jacobians))
        return point, jacobian

    def arrays(self) -> dict[str, Array]:
        """The form in which it is stored."""
        return {**asdict(self), "jacobians": self.jacobians.astype(np.float32)}


def fit_lcdm(engine: Newton, start: Array) -> Calibration:
    """The ladder's first rung. `engine.basis` need only be a rough diagonal of conditional errors."""
    fit = _converged(engine.fit(None, start))
    covariance = engine.covariance(fit.calls[-1], fit.jacobian, fit.point)
    engine = replace(engine, basis=np.linalg.cholesky(covariance))
    fit = _converged(engine.fit(None, fit.point))
    theory = engine.boltzmann(fit.point[: len(COSMOLOGY)], None).theory
    return Calibration(engine.basis, theory, np.zeros(1), fit.point[None], fit.jacobian[None])


def climb(engine: Newton, lcdm: Calibration, shape: History, strengths: Sequence[float]) -> Calibration:
    """Add a rung to `lcdm` for the history `shape` at each of the ascending `strengths`."""
    points, jacobians = [lcdm.points[0]], [lcdm.jacobians[0]]
    for strength in strengths:
        history = shape.scaled(strength / float(shape.strength))
        rough = engine.fit(history, points[-1], jacobians[-1])
        fit = _converged(engine.fit(history, rough.point))
        points.append(fit.point)
        jacobians.append(fit.jacobian)
    return replace(lcdm, strengths=np.array([0, *strengths]), points=np.array(points), jacobians=np.array(jacobians))


def _converged(fit: Fit) -> Fit:
    if not fit.converged:
        raise ComputationError(f"A fit of the calibration was still gaining {fit.gain:.2g} in χ² at its last step.")
    return fit
