"""A likelihood that is quick to search: its Gaussian parts as one quadratic form in the response's components."""

from dataclasses import dataclass

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.likelihood import Likelihood
from mcmc_driver.profiling.minimise import expansion

#: Planck's likelihoods divide the spectra by the square of this, so they are quadratic in the quotient.
_CALIBRATION = "A_planck"


@dataclass(frozen=True)
class Surrogate:
    """χ² of the theory ``coefficients @ components``. `is_cmb` marks the components that a calibration divides.

    `quadratic` has the centre, the unit and the gradient as its first rows, then the value, then the Hessian.
    """

    likelihood: Likelihood
    low_components: Array
    is_cmb: Array
    quadratic: Array

    def __call__(self, coefficients: Array, nuisance: Array) -> Array:
        (centre, unit, gradient, value), hessian = self.quadratic[:4], self.quadratic[4:]
        calibrated = coefficients / _divisor(self.likelihood, self.is_cmb, nuisance)
        u = (np.concatenate([calibrated, nuisance], axis=-1) - centre) / unit
        gaussian = value[0] + ((gradient + _flat_product(u, hessian) / 2) * u).sum(axis=-1)
        return gaussian + self.likelihood.low_chi2(_flat_product(coefficients, self.low_components), nuisance)


def expand(likelihood: Likelihood, components: Array, is_cmb: Array, coefficients: Array, nuisance: Array) -> Array:
    """The `quadratic` of a `Surrogate` about these `coefficients` and `nuisance` parameters."""
    # A point well within the bounds, beyond which the prior is flat.
    margin = np.minimum(likelihood.widths, np.ptp(likelihood.bounds, axis=0) / 4)
    nuisance = np.clip(nuisance, likelihood.bounds[0] + margin / 2, likelihood.bounds[1] - margin / 2)
    centre = np.concatenate([coefficients / _divisor(likelihood, is_cmb, nuisance), nuisance])
    unit = np.concatenate([np.ones_like(coefficients), margin])

    def gaussian_parts(u: Array) -> Array:
        values = []
        for batch in np.array_split(centre + u * unit, 1 + len(u) // 200):
            calibrated, others = np.split(batch, [len(components)], axis=1)
            theories = calibrated * _divisor(likelihood, is_cmb, others) @ components
            values += [
                sum(likelihood.parts(*point, likelihood.low_names).values())
                for point in zip(theories, others, strict=True)
            ]
        return np.array(values)

    value, gradient, hessian = expansion(gaussian_parts, centre.size, 0.3)
    return np.vstack([centre, unit, gradient, np.full_like(centre, value), hessian])


def _divisor(likelihood: Likelihood, is_cmb: Array, nuisance: Array) -> Array | float:
    if _CALIBRATION not in likelihood.nuisance:
        return 1.0
    return np.where(is_cmb, nuisance[..., likelihood.nuisance.index(_CALIBRATION), None] ** 2, 1)


def _flat_product(vectors: Array, matrix: Array) -> Array:
    """``vectors @ matrix`` as one product, which NumPy would make one for each leading index."""
    return (vectors.reshape(-1, len(matrix)) @ matrix).reshape(*vectors.shape[:-1], -1)
