"""What the network sees of a history: log₁₀ of dx_e/dz and dT_g/dz in 30 bins even in ln(1+z)."""

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.history import ONE_PLUS_Z, STRENGTH_AT_LIMIT, History, sensitivity_window

BINS = 30
#: Stands for zero before the logarithm.
FLOOR = 1e-30


def _averaging_matrix() -> Array:
    """[z, bin]: the trapezoid rule over the redshifts in each bin."""
    per_bin = (ONE_PLUS_Z.size - 1) // BINS
    from_centre = np.abs(np.arange(ONE_PLUS_Z.size)[:, None] - per_bin * (np.arange(BINS) + 0.5))
    return np.clip(per_bin / 2 + 0.5 - from_centre, 0, 1) / per_bin


_AVERAGING = _averaging_matrix()
#: The binned dx_e/dz, summed with these weights, is a history's size: about 1 at Planck's limit.
SIZE_WEIGHTS = (
    sensitivity_window(ONE_PLUS_Z) @ _AVERAGING * np.log(ONE_PLUS_Z[-1] / ONE_PLUS_Z[0]) / BINS / STRENGTH_AT_LIMIT
)


def binned(history: History) -> Array:
    """The means [..., bin, term] of histories that are given at `ONE_PLUS_Z`."""
    return np.stack([history.dxe_dz @ _AVERAGING, history.dtg_dz_k @ _AVERAGING], axis=-1)


def features(bins: Array) -> Array:
    """The network's input."""
    return np.log10(np.maximum(bins, FLOOR))


def size_and_shape(bins: Array) -> tuple[Array, Array]:
    """A history's size, and the features that it would have at size 1."""
    size = bins[..., 0] @ SIZE_WEIGHTS
    return size, features(bins / np.where(size > 0, size, 1)[..., None, None])
