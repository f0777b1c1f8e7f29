"""What the network sees of a history, and whether training saw any like it.

A history is split into its size, a weighted sum that is about 1 at Planck's limit, and its shape, the history
over its size. The input is the shape's two terms in bins of redshift, compressed and standardised: (bins, 2).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array, cubic_stencil, sum_into_columns
from mcmc_driver.injection.history import FINE_ONE_PLUS_Z, ONE_PLUS_Z, History

#: A shape may exceed the most that training had, at any redshift, by this factor.
_HEADROOM = 2.0
#: It may be this much farther from the features' mean than the farthest in training.
_ROOM = 1.5
#: The σ of a bin, as a share of the stretched range of redshift. Narrower bins need more labels for the same error.
_BIN_WIDTH = 0.04


@cache
def _spreading() -> Array:
    """[fine cell, z]: shares each cell among four nodes, which keeps its energy, mean redshift and width."""
    per_node = (FINE_ONE_PLUS_Z.size - 1) / (ONE_PLUS_Z.size - 1)
    position = (np.arange(FINE_ONE_PLUS_Z.size - 1) + 0.5) / per_node
    shares = sum_into_columns(*cubic_stencil(position, ONE_PLUS_Z.size), ONE_PLUS_Z.size)
    return shares * np.diff(FINE_ONE_PLUS_Z)[:, None] / (ONE_PLUS_Z * np.log(ONE_PLUS_Z[1] / ONE_PLUS_Z[0]))


def on_grid(history: History) -> tuple[Array, Array]:
    """The terms [history, term, z] at `ONE_PLUS_Z`, and their peaks near each of those redshifts."""
    if np.array_equal(history.z, ONE_PLUS_Z - 1):
        terms = np.stack([history.dxe_dz, history.dtg_dz_k], axis=1)
        return terms, terms
    fine = history.means(FINE_ONE_PLUS_Z)
    peaks = fine.reshape(len(fine), 2, ONE_PLUS_Z.size - 1, -1).max(axis=-1)
    return fine @ _spreading(), np.pad(peaks, [(0, 0), (0, 0), (0, 1)])


@dataclass(frozen=True)
class Encoder:
    """`kernel` [term, z, bin] gives the bins, and `weights` [term, z] the size. `fit_encoder` makes one.

    A bin of the shape, plus `floor`, is raised to `power`. The power 0 stands for the logarithm.
    """

    weights: Array
    kernel: Array
    floor: Array
    power: Array
    mean: Array
    spread: Array
    #: The domain: a shape stays below `envelope` [term, z], and its features times `whitening` are shorter than 1.
    envelope: Array
    whitening: Array

    def __call__(self, history: History) -> tuple[Array, Array, Array]:
        """Each history's size, its features [history, bin, term], and whether it is in the domain."""
        terms, peaks = on_grid(history)
        size = _size(terms, self.weights)
        bins = _binned(terms, self.kernel) / np.where(size > 0, size, 1)[:, None, None]
        features = (_compressed(bins, self.floor, float(self.power)) - self.mean) / self.spread
        distance = features.reshape(len(size), len(self.whitening)) @ self.whitening
        below = (peaks <= size[:, None, None] * self.envelope).all(axis=(1, 2))
        return size, features, below & (np.einsum("ij,ij->i", distance, distance) < 1)


def _size(terms: Array, weights: Array) -> Array:
    return terms.reshape(len(terms), weights.size) @ weights.ravel()


def _binned(terms: Array, kernel: Array) -> Array:
    return (terms.swapaxes(0, 1) @ kernel).transpose(1, 2, 0)


def _compressed(bins: Array, floor: Array, power: float) -> Array:
    lifted = (bins.clip(0, 1e30) + floor).astype(np.float32)
    return lifted**power if power else np.log(lifted)


def fit_encoder(history: History, bins: int, *, plain: bool) -> Encoder:
    """The encoder for histories like these.

    `plain` bins are the paper's: means over even steps in ln(1+z), of which the network sees the z-scored
    logarithm. The others are Gaussians that are narrowest near recombination and weight each redshift by its effect.
    The network sees their square roots on one scale, so that a bin with little effect stays small.
    """
    from scipy.ndimage import maximum_filter1d

    from mcmc_driver.injection.recombination import sensitivity

    # No redshift counts for nothing, so only a history of nothing has no size.
    weights = sensitivity() + 1e-6 * (sensitivity() / ONE_PLUS_Z).max(axis=1, keepdims=True) * ONE_PLUS_Z
    if plain:
        half = (ONE_PLUS_Z.size - 1) / bins / 2
        from_centre = np.abs(np.arange(ONE_PLUS_Z.size)[:, None] - half * (2 * np.arange(bins) + 1))
        kernel = np.stack([np.clip(half + 0.5 - from_centre, 0, 1) / (2 * half)] * 2)
    else:
        stretched = np.log(ONE_PLUS_Z.clip(5, 1700)) / 0.25 + ONE_PLUS_Z.clip(5, 1700) / 55
        position = (stretched - stretched[0]) / np.ptp(stretched)
        distance = (position[:, None] - np.linspace(0.03, 0.95, bins)) / _BIN_WIDTH
        kernel = weights[..., None] * np.exp(-(distance**2) / 2)
    terms = on_grid(history)[0]
    shapes = terms / _size(terms, weights)[:, None, None]
    binned = _binned(shapes, kernel)
    floor, power = (np.maximum(1e-9 * binned.mean(axis=0), 1e-30), 0) if plain else (np.array(1e-3), 0.5)
    compressed = _compressed(binned, floor, power).astype(float)
    mean, own_spread = compressed.mean(axis=0), compressed.std(axis=0) + 1e-3
    spread = own_spread if plain else np.full_like(mean, own_spread.max())
    scores = ((compressed - mean) / own_spread).reshape(len(terms), -1)
    variances, axes = np.linalg.eigh(scores.T @ scores / len(terms))
    whitening = axes / np.sqrt(np.maximum(variances, 0) + 0.01)
    whitening /= _ROOM * np.linalg.norm(scores @ whitening, axis=1).max(initial=1)
    whitening *= (spread / own_spread).reshape(-1, 1)
    envelope = _HEADROOM * maximum_filter1d(shapes.max(axis=0), 5)
    mean, spread, whitening = (values.astype(np.float32) for values in (mean, spread, whitening))
    return Encoder(weights, kernel, floor, np.array(power), mean, spread, envelope, whitening)
