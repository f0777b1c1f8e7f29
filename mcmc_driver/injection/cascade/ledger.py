"""The cascade's energy grid, and the account of where energy goes.

Every process is a list of outcomes, each with its own rate, and every part of every outcome is booked
here by its own energy. Nothing is booked as a remainder, so conservation of energy is a real check.
"""

import numpy as np

from mcmc_driver.arrays import Array, sum_into_columns
from mcmc_driver.injection.constants import HYDROGEN_IONISATION_EV, LYMAN_ALPHA_EV
from mcmc_driver.injection.deposition import CHANNELS

#: The step in ln E and in ln(1+z), so that a photon redshifts by exactly one node in a step.
NODES_PER_DECADE = 48
STEP = np.log(10) / NODES_PER_DECADE
#: Kinetic energies, from Lyα to beyond 100 TeV. The ionisation threshold falls on a node.
ENERGY_EV = LYMAN_ALPHA_EV * np.exp(STEP * np.arange(633))
FIRST_IONISING = int(np.searchsorted(ENERGY_EV, HYDROGEN_IONISATION_EV))


class Ledger:
    """The power in eV/s that one particle at each node of `ENERGY_EV` (the rows) hands on.

    The methods take outcomes as arrays whose first axis runs over the nodes `rows`.
    """

    def __init__(self) -> None:
        size = ENERGY_EV.size
        #: How often per second the particle is replaced by the outcomes booked below.
        self.rate = np.zeros(size)
        self.to_electrons = np.zeros((size, size))
        self.to_photons = np.zeros((size, size))
        self.to_channels = np.zeros((size, len(CHANNELS)))

    def interact(self, rows: Array, rate: Array) -> None:
        """The particle is used up at `rate`."""
        self.rate[rows] += _per_row(rate)

    def deposit(self, rows: Array, channel: str, power: Array) -> None:
        self.to_channels[rows, CHANNELS.index(channel)] += _per_row(power)

    def ionise(self, rows: Array, rate: Array, binding_ev: float) -> None:
        """An atom loses an electron that was bound by `binding_ev`.

        Helium counts as hydrogen: it soon recombines, and the photon that it emits ionises hydrogen.
        """
        rate = _per_row(rate)[:, None]
        self.deposit(rows, "H_ion", rate * HYDROGEN_IONISATION_EV)
        self.electrons(rows, rate, np.full_like(rate, binding_ev - HYDROGEN_IONISATION_EV))

    def electrons(self, rows: Array, rate: Array, kinetic_ev: Array) -> None:
        """Electrons appear. One that cannot excite hydrogen only heats."""
        slow = kinetic_ev < ENERGY_EV[0]
        self.deposit(rows, "heat", rate * kinetic_ev * slow)
        self.to_electrons[rows] += spread(rate * ~slow, kinetic_ev)

    def photons(self, rows: Array, rate: Array, energy_ev: Array) -> None:
        """Photons appear. One that cannot ionise hydrogen is Lyα, or is lost if it is below that line."""
        lost, ionising = energy_ev < LYMAN_ALPHA_EV, energy_ev >= ENERGY_EV[FIRST_IONISING]
        self.deposit(rows, "continuum", rate * energy_ev * lost)
        self.deposit(rows, "lya", rate * energy_ev * ~(lost | ionising))
        self.to_photons[rows] += spread(rate * ionising, energy_ev)


def spread(number: Array, energy_ev: Array) -> Array:
    """The energy [row, node] of particles shared between their two nearest nodes.

    The sharing keeps both their number and their energy.
    """
    position = np.log(np.maximum(energy_ev, ENERGY_EV[0]) / ENERGY_EV[0]) / STEP
    below = np.minimum(position.astype(int), ENERGY_EV.size - 2)
    upper = number * (energy_ev - ENERGY_EV[below]) / np.diff(ENERGY_EV)[below]
    size = ENERGY_EV.size
    return ENERGY_EV * (sum_into_columns(below, number - upper, size) + sum_into_columns(below + 1, upper, size))


def nodes_between(low_ev: float, high_ev: float = np.inf) -> tuple[Array, Array]:
    """The nodes above `low_ev` and up to `high_ev`, and their energies as a column."""
    rows = np.flatnonzero((low_ev < ENERGY_EV) & (high_ev >= ENERGY_EV))
    return rows, ENERGY_EV[rows, None]


def _per_row(values: Array) -> Array:
    return values.sum(axis=tuple(range(1, values.ndim)))
