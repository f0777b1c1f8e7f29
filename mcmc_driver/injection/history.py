"""The history of an energy injection: the one thing that CLASS and the emulator both see."""

from dataclasses import dataclass, replace

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch

#: The redshifts at which the project's own histories are given.
ONE_PLUS_Z = np.geomspace(3, 3000, 241)
#: `History.strength` at Planck's limit, to about 10%. It places labels and sets a unit; no result rests on it.
STRENGTH_AT_LIMIT = 1.15e-6


@dataclass(frozen=True)
class History:
    """The source terms that an injection adds to the equations of x_e and T_g, both counted positive.

    `z` ascends, and nothing is injected outside it. The terms may have leading axes, one history each.
    """

    z: Array
    dxe_dz: Array
    dtg_dz_k: Array

    def scaled(self, factor: float) -> "History":
        """The same history with `factor` times the injection."""
        return History(self.z, factor * self.dxe_dz, factor * self.dtg_dz_k)

    @property
    def strength(self) -> Array:
        """dx_e/dz averaged over the redshifts that matter most to the CMB. A guess at size, never a result."""
        return np.trapezoid(self.dxe_dz * sensitivity_window(1 + self.z), np.log1p(self.z))

    @property
    def moment(self) -> Array:
        """The same average of dx_e/dz ln(1+z), which tells early injection from late."""
        return replace(self, dxe_dz=self.dxe_dz * np.log1p(self.z)).strength


def sensitivity_window(one_plus_z: Array) -> Array:
    """A unit Gaussian in ln(1+z) over the redshifts just after recombination."""
    centre, width = 560.0, 0.33
    return np.exp(-0.5 * (np.log(one_plus_z / centre) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def power_per_term(epoch: Epoch) -> tuple[Array, Array]:
    """The power in eV/cm³/s that, as ionisation, gives dx_e/dz = 1 and, as heat, dT_g/dz = 1 K."""
    atoms_per_s = epoch.hydrogen_cm3 * epoch.hubble_s * epoch.one_plus_z
    heat_capacity = 1.5 * const.BOLTZMANN_EV_K * (1 + epoch.helium_per_hydrogen + epoch.x_e)
    return const.HYDROGEN_IONISATION_EV * atoms_per_s, heat_capacity * atoms_per_s


def history_from_power(epoch: Epoch, ionisation: Array, lyman_alpha: Array, heat: Array) -> History:
    """The history of the power, in eV/cm³/s, that is deposited in each channel at each `epoch`.

    dx_e/dz = [P_ion / E_ion + (1 − C) P_α / E_α] / [n_H H (1+z)]
    dT_g/dz = 2 P_heat / [3 k (1 + f_He + x_e) n_H H (1+z)]
    """
    per_ionisation, per_kelvin = power_per_term(epoch)
    via_excitation = (1 - epoch.peebles_c) * const.HYDROGEN_IONISATION_EV / const.LYMAN_ALPHA_EV
    return History(
        epoch.one_plus_z - 1, (ionisation + via_excitation * lyman_alpha) / per_ionisation, heat / per_kelvin
    )
