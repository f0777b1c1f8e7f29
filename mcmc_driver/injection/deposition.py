"""The shipped transfer table: when and in what form injected energy reaches the gas.

``transfer[species, channel, injection z, deposition z, energy]`` is the share of the total energy of an
e⁺e⁻ pair or of a photon that one node of redshift receives in each channel of `DEPOSITED`.
``lost[species, channel, injection z, energy]`` is the share that ends in each channel of `LOST`.
``annihilation`` is the contraction f_c(z) of ``transfer`` for smooth s-wave annihilation, kept beside it
so that a limit need not unpack the whole table.
"""

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.storage import load_arrays, shipped

DEPOSITED = ("H_ion", "lya", "heat")
#: ``continuum`` is photons below Lyα, less the CMB photons that they were made from;
#: ``redshift`` is what the expansion takes from photons; ``escape`` is still in flight at the last redshift.
LOST = ("continuum", "redshift", "escape")
CHANNELS = DEPOSITED + LOST


def deposition_arrays(*names: str) -> list[Array]:
    """The arrays `names` of the shipped table."""
    return list(load_arrays(shipped("deposition.npz"), "deposition", names)[0].values())


def deposited_power(transfer: Array, one_plus_z: Array, injected: Array) -> Array:
    """The power per volume [species, channel, z, energy] deposited when `injected` [z] is injected."""
    per_comoving_step = 1 / (epoch_at(one_plus_z).hubble_s * one_plus_z**3)
    return np.einsum("scide,i->scde", transfer, injected * per_comoving_step) / per_comoving_step[:, None]


def annihilation_efficiency(transfer: Array, one_plus_z: Array) -> Array:
    """f_c(z) [species, channel, z, energy]: deposited over injected power, for a power ∝ (1+z)⁶."""
    return deposited_power(transfer, one_plus_z, one_plus_z**6) / one_plus_z[:, None] ** 6
