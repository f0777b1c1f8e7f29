"""What the Newton engine computes once: best fits and derivatives along a ladder of injections."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.injection.history import History
from mcmc_driver.profiling.newton import Newton


@dataclass(frozen=True)
class Calibration:
    """The best point and the derivatives there at each strength. The first strength is 0, or ΛCDM."""

    basis: Array
    #: The theory vector at the ΛCDM best fit.
    theory: Array
    strengths: Array
    points: Array
    jacobians: Array
    #: The ladder's moment per strength, and how the best point moves with any moment in excess of that.
    ladder_moment: Array
    point_per_moment: Array

    def guess(self, history: History) -> tuple[Array, Array | None]:
        """Where a fit should start, and the derivatives there, if the ladder reaches that far."""
        strength = float(history.strength)
        if strength > self.strengths[-1]:
            return self.points[-1], None
        point, jacobian = (CubicSpline(self.strengths, table)(strength) for table in (self.points, self.jacobians))
        return point + self.point_per_moment * self.excess_moment(history), jacobian

    def excess_moment(self, history: History) -> Array:
        return history.moment - self.ladder_moment * history.strength

    def arrays(self) -> dict[str, Array]:
        """The form in which it is stored."""
        return {**asdict(self), "jacobians": self.jacobians.astype(np.float32)}


def fit_lcdm(engine: Newton, start: Array) -> Calibration:
    """The ladder's first rung. `engine.basis` need only be a rough diagonal of conditional errors."""
    fit = engine.fit(None, start).or_raise()
    covariance = engine.covariance(fit.calls[-1], fit.jacobian, fit.point)
    engine = replace(engine, basis=np.linalg.cholesky(covariance))
    fit = engine.fit(None, fit.point).or_raise()
    theory = engine.boltzmann(fit.point[: len(COSMOLOGY)], None).theory
    return Calibration(engine.basis, theory, np.zeros(1), fit.point[None], fit.jacobian[None], np.zeros(()), 0 * start)


def climb(engine: Newton, lcdm: Calibration, shape: History, strengths: Sequence[float]) -> Calibration:
    """Add a rung to `lcdm` for the history `shape` at each of the ascending `strengths`."""
    points, jacobians = [lcdm.points[0]], [lcdm.jacobians[0]]
    for strength in strengths:
        history = shape.scaled(strength / float(shape.strength))
        rough = engine.fit(history, points[-1], jacobians[-1])
        fit = engine.fit(history, rough.point).or_raise()
        points.append(fit.point)
        jacobians.append(fit.jacobian)
    return replace(lcdm, strengths=np.array([0, *strengths]), points=np.array(points), jacobians=np.array(jacobians))


def tilt(engine: Newton, ladder: Calibration, shape: History) -> Calibration:
    """Teach the `ladder` of `shape` how the best point moves when injection comes later."""
    ladder = replace(ladder, ladder_moment=shape.moment / shape.strength, point_per_moment=0 * ladder.points[0])
    later = History(shape.z, shape.dxe_dz / np.sqrt(1 + shape.z), shape.dtg_dz_k / np.sqrt(1 + shape.z))
    later = later.scaled(ladder.strengths[1] / float(later.strength))
    fit = engine.fit(later, *ladder.guess(later)).or_raise()
    return replace(ladder, point_per_moment=(fit.point - ladder.points[1]) / ladder.excess_moment(later))
