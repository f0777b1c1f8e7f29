"""What the network's outputs mean: δχ², its error and the best fit against the size of one shape of history.

With B the size over that at the one-sided limit, t = (B − 1.5) / (B + 1.5) and Chebyshev's polynomials T_k,

    asinh(δχ² / 4) = ln(1 + B) [a + (t − t₁) Σ c_k T_k(t)],

where a and t₁ make δχ² 2.71 at B = 1. So δχ² vanishes with the injection whatever the weights are, and may dip
below zero before it rises. The functions take NumPy's arrays or, with ``ops=keras.ops``, Keras's tensors.
"""

from typing import Any

import numpy as np

from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.rules import LEVELS

_TERMS, _SHIFT_TERMS = 8, 4
#: The outputs: the logarithms of B over the size, of the largest B with labels, and of the error, which is linear
#: in t; the c_k; and the coefficients of each parameter's shift.
GAIN, REACH, ERROR, CURVE = 0, 1, slice(2, 4), slice(4, 4 + _TERMS)
OUTPUTS = CURVE.stop + _SHIFT_TERMS * len(COSMOLOGY)
SHIFTS = slice(CURVE.stop, OUTPUTS)
#: The usual error of `squashed` δχ², in which the network gives its own.
ERROR_UNIT = 0.005
#: The values of B at which curves are tabulated, even in t.
GRID = 1.5 * (2 / np.linspace(2, 0.06, 256) - 1)


def squashed(delta_chi2: Any, ops: Any = np) -> Any:
    """Linear in δχ² up to the limit, and logarithmic far beyond it."""
    return ops.arcsinh(delta_chi2 / 4)


def _position(scaled_size: Any) -> Any:
    return (scaled_size - 1.5) / (scaled_size + 1.5)


def _series(t: Any, coefficients: Any) -> Any:
    """Σ c_k T_k(t), by Clenshaw's recurrence."""
    total = before = 0.0
    for k in range(coefficients.shape[-1] - 1, 0, -1):
        total, before = coefficients[..., k] + 2 * t * total - before, total
    return coefficients[..., 0] + t * total - before


def squashed_curve(scaled_size: Any, coefficients: Any, ops: Any = np) -> Any:
    """`squashed` δχ² at B = `scaled_size`, for the outputs `CURVE`."""
    t, at_limit = _position(scaled_size), float(squashed(LEVELS["one-sided"]) / np.log(2))
    return ops.log1p(scaled_size) * (at_limit + (t - _position(1)) * _series(t, coefficients))


def delta_chi2(scaled_size: Any, coefficients: Any) -> Any:
    return 4 * np.sinh(squashed_curve(scaled_size, coefficients))


_FIXED_PART = squashed_curve(GRID, np.zeros(_TERMS))
_PER_COEFFICIENT = squashed_curve(GRID, np.eye(_TERMS)[:, None]) - _FIXED_PART


def tabulated(coefficients: Any) -> Any:
    """δχ² [curve, `GRID`], as one product."""
    return 4 * np.sinh((_FIXED_PART + coefficients @ _PER_COEFFICIENT).clip(-20, 20))


def squashed_error(scaled_size: Any, coefficients: Any, ops: Any = np) -> Any:
    """The expected |error| of `squashed_curve`, for the outputs `ERROR`."""
    return ERROR_UNIT * ops.exp(_series(_position(scaled_size), coefficients)) * scaled_size / (scaled_size + 0.2)


def shifts(scaled_size: Any, coefficients: Any, ops: Any = np) -> Any:
    """The best fit less ΛCDM's [..., parameter], each in its own unit, for the outputs `SHIFTS`."""
    t, starts = _position(scaled_size), range(0, coefficients.shape[-1], _SHIFT_TERMS)
    return ops.stack([scaled_size * _series(t, coefficients[..., k : k + _SHIFT_TERMS]) for k in starts], axis=-1)
