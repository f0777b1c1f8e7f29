"""Limits and δχ² for annihilating dark matter."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from emulator.cmb.curve import COEFFICIENTS, Curves
from emulator.cmb.features import BINS, binned, size_and_shape
from emulator.cmb.predictor import shipped_predictor
from mcmc_driver.arrays import Array
from mcmc_driver.errors import InputError
from mcmc_driver.injection import annihilation, channels
from mcmc_driver.injection.deposition import steady_terms
from mcmc_driver.injection.history import ONE_PLUS_Z, History

#: The δχ², counted from ΛCDM, at which each rule excludes at 95%.
RULES = {"one-sided": 2.71, "two-sided": 3.84}
DEFAULT_RULE = "one-sided"
#: The share of δχ² at the edge of the labels that is given as a lower bound. The emulator errs by far less.
_SAFE_SHARE = 0.9
#: Masses that are worked on together: enough to hide Python's overhead, few enough to stay in the cache.
_CHUNK = 256


class LowerBoundWarning(UserWarning):
    """Some values of δχ² are lower bounds, since their cross-sections lie beyond the labels."""


def rule_level(rule: str) -> float:
    """The δχ² above which `rule` excludes a model."""
    if rule not in RULES:
        raise InputError(f"Unknown rule {rule!r}. The rules are {', '.join(RULES)}.")
    return RULES[rule]


@cache
def _unit_bins() -> Array:
    terms = np.moveaxis(steady_terms("annihilation"), 1, 0)
    return binned(History(ONE_PLUS_Z - 1, *terms)).reshape(-1, BINS * 2)


@dataclass(frozen=True)
class Likelihoods:
    """δχ² as a function of the cross-section, for each of an array of masses. `likelihoods` makes it."""

    #: The size of the history of ⟨σv⟩ = 1 cm³/s: NaN if a channel is closed, 0 if nothing is deposited.
    size_per_sigmav: Array
    curves: Curves
    largest_size: float
    dataset: str

    def limit(self, rule: str = DEFAULT_RULE) -> Array:
        """The 95% upper limit on ⟨σv⟩ in cm³/s."""
        with np.errstate(divide="ignore"):
            return self.curves.crossing(rule_level(rule)) / self.size_per_sigmav

    def dip(self) -> Array:
        """The least δχ² at any cross-section, which is 0 unless some fit better than ΛCDM."""
        return self.curves.minimum() * np.sign(self.size_per_sigmav) + 0.0

    def delta_chi2(self, sigmav: ArrayLike) -> tuple[Array, Array]:
        """δχ² at `sigmav` in cm³/s, and where that value is only a lower bound."""
        with np.errstate(over="ignore"):
            size = annihilation.checked_sigmav(sigmav, self.size_per_sigmav.shape) * self.size_per_sigmav
        beyond = size > self.largest_size
        value = self.curves.delta_chi2(np.minimum(size, self.largest_size))
        return np.where(beyond, np.floor(_SAFE_SHARE * value), value + 0.0)[()], beyond


def likelihoods(branching: channels.Branching, mass: ArrayLike) -> Likelihoods:
    """Run the emulator once for each `mass` in GeV, to ask for limits and δχ² afterwards."""
    ratios, masses = channels.checked_ratios(branching), channels.checked_masses(mass)
    is_open = channels.open_masses(ratios, masses)
    predictor = shipped_predictor()
    distinct, where = np.unique(masses, return_inverse=True)
    size, gain, coefficients = (
        np.empty(distinct.size),
        np.empty(distinct.size),
        np.empty((distinct.size, COEFFICIENTS)),
    )
    for start in range(0, distinct.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        bins = annihilation.source_weights(ratios, distinct[part]) @ _unit_bins()
        size[part], shape = size_and_shape(bins.reshape(-1, BINS, 2))
        # A history of nothing has no shape, and any curve will do for it.
        shape[size[part] == 0] = predictor.weights["shape/mean"]
        curves = predictor.curves(shape)
        gain[part], coefficients[part] = curves.gain, curves.coefficients
    where = where.reshape(masses.shape)
    return Likelihoods(
        np.where(is_open, size[where], np.nan),
        Curves(gain[where], coefficients[where]),
        predictor.largest_size,
        predictor.header["dataset"],
    )


def limit(branching: channels.Branching, mass: ArrayLike, *, rule: str = DEFAULT_RULE) -> Array:
    """Planck's 95% upper limit on ⟨σv⟩ for self-conjugate dark matter that annihilates in s-wave.

    Parameters
    ----------
    branching
        A channel, such as ``"bb"``, or ratios that sum to 1, such as ``{"bb": 0.5, "tautau": 0.5}``.
    mass
        In GeV, from 1e-5 to 1e5: one number or an array.
    rule
        ``"one-sided"`` (δχ² = 2.71) or ``"two-sided"`` (3.84), both counted from ΛCDM.

    Returns
    -------
    The limit in cm³/s, shaped like `mass`. It is ``inf`` where nothing is deposited. Where a channel is
    closed it is NaN in an array, and an `InputError` for one number.
    """
    return likelihoods(branching, mass).limit(rule)


def delta_chi2(branching: channels.Branching, mass: ArrayLike, sigmav: ArrayLike) -> Array:
    """χ²(model) − χ²(ΛCDM), both profiled over the cosmological and nuisance parameters.

    Parameters
    ----------
    branching, mass
        As for `limit`.
    sigmav
        ⟨σv⟩ in cm³/s. It broadcasts with `mass`.

    Returns
    -------
    δχ². Beyond about 20 times the limit there are no labels, and the model is excluded: the value is
    then a lower bound, and a `LowerBoundWarning` says so. `likelihoods` also tells which values those are.
    """
    value, beyond = likelihoods(branching, mass).delta_chi2(sigmav)
    if beyond.any():
        warnings.warn(
            f"{beyond.sum()} of {beyond.size} cross-sections lie beyond the emulator's labels. They are "
            "excluded, and their δχ² is a lower bound. `dmlimits profile` gives the exact value.",
            LowerBoundWarning,
            stacklevel=2,
        )
    return value
