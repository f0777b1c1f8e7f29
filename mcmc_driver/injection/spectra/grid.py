"""The grid in x on which every spectrum is kept.

A spectrum is an array [species, x] of shares of the annihilation's energy 2m, rest masses included.
x is a particle's kinetic energy over the most that it can have. A line sits exactly on the last
node, x = 1, so it is never smeared, whatever the mass.
"""

import numpy as np

from mcmc_driver.arrays import Array, sum_into_columns
from mcmc_driver.injection.constants import ELECTRON_GEV

#: Electrons and positrons come in equal numbers and are counted together.
SPECIES = ("electron", "photon")
NODES_PER_DECADE = 12
LOG10_X = np.arange(-7 * NODES_PER_DECADE, 1) / NODES_PER_DECADE
REST_MASS_GEV = np.array([ELECTRON_GEV, 0.0])


def energy_shares(species: str, energy_gev: Array, number: Array | float, mass_gev: float) -> Array:
    """The spectrum of `number` particles per annihilation at each total energy `energy_gev`."""
    row = SPECIES.index(species)
    x = (energy_gev - REST_MASS_GEV[row]) / (mass_gev - REST_MASS_GEV[row])
    position = (np.log10(np.clip(x, 10 ** LOG10_X[0], 1)) - LOG10_X[0]) * NODES_PER_DECADE
    below = np.clip(position.astype(int), 0, LOG10_X.size - 2)
    share = number * energy_gev / (2 * mass_gev)
    upper = share * (position - below)
    spectrum = np.zeros((len(SPECIES), LOG10_X.size))
    spectrum[row] = sum_into_columns(
        np.stack([below, below + 1])[None], np.stack([share - upper, upper])[None], LOG10_X.size
    )[0]
    return spectrum
