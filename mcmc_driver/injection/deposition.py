"""The shipped transfer table: when and in what form injected energy reaches the gas.

``transfer[species, channel, injection z, deposition z, energy]`` is the share of the total energy of an
e⁺e⁻ pair or of a photon that one node of redshift receives in each channel of `DEPOSITED`.
``lost[species, channel, injection z, energy]`` is the share that ends in each channel of `LOST`.
``annihilation`` and ``decay`` are the contractions f_c(z) of ``transfer`` for smooth s-wave annihilation and for
a long-lived decay, kept beside it so that their limits need not unpack the whole table.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array, cubic_stencil, sum_into_columns
from mcmc_driver.errors import InputError
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.injection.constants import EV_PER_GEV
from mcmc_driver.injection.history import ONE_PLUS_Z, history_from_power
from mcmc_driver.injection.spectra import grid
from mcmc_driver.storage import load_arrays, shipped

DEPOSITED = ("H_ion", "lya", "heat")
#: ``continuum`` is photons below Lyα, less the CMB photons that they were made from;
#: ``redshift`` is what the expansion takes from photons; ``escape`` is still in flight at the last redshift.
LOST = ("continuum", "redshift", "escape")
CHANNELS = DEPOSITED + LOST
#: The power of 1+z with which each process injects energy into a volume.
STEADY = {"annihilation": 6, "decay": 3}
_SAMPLES_PER_STEP = 64


def deposition_arrays(*names: str) -> list[Array]:
    """The arrays `names` of the shipped table."""
    return list(load_arrays(shipped("deposition.npz"), "deposition", names)[0].values())


@cache
def _energy_ev() -> Array:
    return deposition_arrays("energy_ev")[0]


def source_weights(shares: Array, mass_gev: Array) -> Array:
    """[mass, species and energy]: the spectra `shares` [mass, species, x] on the table's energies."""
    energy_ev = _energy_ev()
    # Electrons are absent wherever the mass is below theirs.
    top_ev = np.maximum((mass_gev[:, None] - grid.REST_MASS_GEV) * EV_PER_GEV, energy_ev[0])
    top = np.log10(top_ev / energy_ev[0]) * grid.NODES_PER_DECADE
    # x and the table have the same spacing, so all nodes of a spectrum share one stencil.
    _, taps = cubic_stencil(top, energy_ev.size)
    size = grid.LOG10_X.size
    smeared = np.zeros((*top.shape, size + 3))
    for tap in range(4):
        smeared[..., tap : tap + size] += taps[..., tap, None] * shares
    nodes = np.maximum(top.astype(int)[..., None] + np.arange(-size, 3), 0)
    first_of_species = energy_ev.size * np.arange(len(grid.SPECIES))[:, None]
    return sum_into_columns(nodes + first_of_species, smeared, len(grid.SPECIES) * energy_ev.size)


def deposited_power(transfer: Array, one_plus_z: Array, injected: Array) -> Array:
    """The power per volume [species, channel, z, energy] deposited when `injected` [z] is injected."""
    per_comoving_step = 1 / (epoch_at(one_plus_z).hubble_s * one_plus_z**3)
    energy = injected * per_comoving_step
    # The table has single precision, which is slow on numbers that it can barely hold.
    weights = np.where(np.abs(energy) > 1e-25 * energy.max(), energy / (energy.max() or 1), 0).astype(transfer.dtype)
    summed = (weights @ transfer.reshape(*transfer.shape[:3], -1)).reshape(transfer[:, :, 0].shape)
    return summed * (energy.max() / per_comoving_step[:, None])


def steady_efficiency(transfer: Array, one_plus_z: Array, process: str) -> Array:
    """f_c(z) [species, channel, z, energy]: deposited over injected power, for a process of `STEADY`."""
    injected = one_plus_z ** STEADY[process]
    return deposited_power(transfer, one_plus_z, injected) / injected[:, None]


def _refining(one_plus_z: Array) -> Array:
    """[table's z, z]: cubic interpolation from the table's `one_plus_z` to `ONE_PLUS_Z`."""
    position = np.interp(np.log(ONE_PLUS_Z), np.log(one_plus_z), np.arange(one_plus_z.size))
    return sum_into_columns(*cubic_stencil(position, one_plus_z.size), one_plus_z.size).T


def _terms(power: Array) -> Array:
    """[species and energy, term, z] of the deposited `power` [species, channel, energy, z] in eV/cm³/s."""
    history = history_from_power(epoch_at(ONE_PLUS_Z), *power.swapaxes(0, 1))
    return np.stack([history.dxe_dz, history.dtg_dz_k], axis=2).reshape(-1, 2, ONE_PLUS_Z.size)


@cache
def steady_terms(process: str) -> Array:
    """[species and energy, term, z]: dx_e/dz and dT_g/dz when ρ² (annihilation) or ρ (decay), in eV/cm³, is the
    power in eV/cm³/s that is injected as one kind of particle.
    """
    efficiency, one_plus_z = deposition_arrays(process, "one_plus_z")
    fine = np.exp(np.log(np.maximum(efficiency.swapaxes(2, 3), 1e-12), dtype=float) @ _refining(one_plus_z))
    return _terms(fine * epoch_at(ONE_PLUS_Z).dark_matter_ev_cm3 ** (STEADY[process] // 3))


@cache
def _transfer() -> list[Array]:
    return deposition_arrays("transfer", "one_plus_z")


def changing_terms(process: str, rate: Callable[[Array], Array]) -> Array:
    """`steady_terms` for a power that has the further factor ``rate(1+z)``."""
    transfer, one_plus_z = _transfer()
    # Each moment is shared among its four nearest nodes, which keeps the place and the width of a peak.
    position = np.arange(-2, one_plus_z.size + 1, 1 / _SAMPLES_PER_STEP)
    nodes, shares = cubic_stencil(position + 3, one_plus_z.size + 6)
    sampled = rate(one_plus_z[0] * (one_plus_z[1] / one_plus_z[0]) ** position)
    mean_rate = np.bincount(nodes.ravel(), (shares * sampled[:, None]).ravel())[3:-3] / _SAMPLES_PER_STEP
    seen = mean_rate[(one_plus_z > 13) & (one_plus_z < 2000)]
    if -seen.clip(max=0).sum() > 0.01 * seen.sum():
        raise InputError(
            "The rate of injection has a peak or an edge narrower than the deposition table's step, which is 10% in "
            "1+z. Average it over the dark matter's velocities, or give the history itself."
        )
    injected = mean_rate * epoch_at(one_plus_z).dark_matter_ev_cm3 ** (STEADY[process] // 3)
    # The power may fall to zero, so it is interpolated as it is, per volume that expands with the Universe.
    comoving = deposited_power(transfer, one_plus_z, injected).swapaxes(2, 3) / one_plus_z**3
    return _terms(np.maximum(comoving @ _refining(one_plus_z), 0) * ONE_PLUS_Z**3)
