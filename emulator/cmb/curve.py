"""δχ² against the size of a history, for one shape of history.

The network gives each shape a `gain` and a few coefficients c_k. With B = gain × size,

    δχ² = B Σ c_k u^k,    u = ln(1 + B / 4),

which vanishes with the injection whatever the weights are, and may dip below zero before it rises.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array

COEFFICIENTS = 5
#: δχ² is convex, and above every rule's level, at this B.
_ABOVE_LIMITS = 2.5


def response(scaled_size: Any, coefficients: Any, log1p: Callable[[Any], Any] = np.log1p) -> Any:
    """δχ² at B = `scaled_size`, for NumPy's arrays or, with their own `log1p`, for Keras's tensors."""
    u = log1p(scaled_size / 4)
    total = coefficients[..., -1]
    for k in range(COEFFICIENTS - 2, -1, -1):
        total = total * u + coefficients[..., k]
    return scaled_size * total


@dataclass(frozen=True)
class Curves:
    """One curve for each element of `gain`."""

    gain: Array
    coefficients: Array

    def delta_chi2(self, size: Array) -> Array:
        return response(self.gain * size, self.coefficients)

    def crossing(self, level: float) -> Array:
        """The size at which δχ² rises through `level`: Newton's method, which descends a convex curve."""
        scaled, nudge = np.full_like(self.gain, _ABOVE_LIMITS), 1e-6
        for _ in range(7):
            here = response(scaled, self.coefficients)
            scaled = scaled - nudge * (here - level) / (response(scaled + nudge, self.coefficients) - here)
        return scaled / self.gain

    def minimum(self) -> Array:
        """The depth of the dip below ΛCDM, as the least δχ² at any size. It is 0 if there is no dip."""
        return response(np.linspace(0, 1, 101), self.coefficients[..., None, :]).min(axis=-1) + 0.0
