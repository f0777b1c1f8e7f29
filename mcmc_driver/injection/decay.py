"""Dark matter that decays, with the power f ρ exp(−t/τ) / τ and the spectra of annihilation at half its mass."""

from collections.abc import Mapping

import numpy as np

from mcmc_driver.injection.annihilation import source_weights
from mcmc_driver.injection.background import age_s
from mcmc_driver.injection.constants import EV_PER_GEV
from mcmc_driver.injection.deposition import changing_terms
from mcmc_driver.injection.history import ONE_PLUS_Z, History

#: Shorter lives end before recombination, where the CMB's anisotropies hardly see them.
SHORTEST_LIFETIME_S = 1e13


def decay_history(ratios: Mapping[str, float], mass_gev: float, lifetime_s: float) -> History:
    """The history if all of the dark matter decays. It is proportional to the fraction that does."""
    half = mass_gev / 2
    shares = source_weights(ratios, np.array([half]))[0] * half * EV_PER_GEV
    terms = changing_terms("decay", lambda scale: np.exp(-age_s(scale) / lifetime_s) / lifetime_s)
    return History(ONE_PLUS_Z - 1, *np.tensordot(shares, terms, 1))
