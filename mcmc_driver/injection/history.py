"""The history of an energy injection: the one thing that CLASS and the emulator both see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch

#: The redshifts at which the project's own histories are given.
ONE_PLUS_Z = np.geomspace(3, 3000, 241)
#: Eight times as many, for what users give.
FINE_ONE_PLUS_Z = np.geomspace(3, 3000, 1921)
#: `History.strength` at Planck's limit, to about 10%. It places the shipped labels; no result rests on it.
STRENGTH_AT_LIMIT = 1.15e-6


@dataclass(frozen=True)
class History:
    """The source terms that an injection adds to the equations of x_e and T_g, both counted positive.

    `z` ascends, and nothing is injected outside it. The terms may have leading axes, one history each.
    """

    z: Array
    dxe_dz: Array
    dtg_dz_k: Array

    @classmethod
    def stack(cls, histories: Sequence["History"]) -> "History":
        """Histories at the same redshifts, along a new leading axis."""
        return cls(histories[0].z, np.array([h.dxe_dz for h in histories]), np.array([h.dtg_dz_k for h in histories]))

    def __iter__(self) -> Iterator["History"]:
        return (History(self.z, *terms) for terms in zip(self.dxe_dz, self.dtg_dz_k, strict=True))

    def __getitem__(self, rows: Array | slice | tuple[int, ...]) -> "History":
        return History(self.z, self.dxe_dz[rows], self.dtg_dz_k[rows])

    def scaled(self, factor: Array | float) -> "History":
        """The same history with `factor` times the injection. An array broadcasts with the leading axes."""
        factor = np.expand_dims(factor, -1)
        return History(self.z, factor * self.dxe_dz, factor * self.dtg_dz_k)

    def means(self, edges: Array) -> Array:
        """[..., term, cell]: both terms averaged over z between `edges` in 1+z, however narrow their features."""
        from scipy.interpolate import PchipInterpolator  # slow to import, and a limit does without it

        log_z = np.log1p(self.z)
        per_log = np.stack([self.dxe_dz, self.dtg_dz_k], axis=-2) * (1 + self.z)
        with np.errstate(over="ignore"):
            total = PchipInterpolator(log_z, per_log, axis=-1).antiderivative()
        return np.diff(total(np.clip(np.log(edges), log_z[0], log_z[-1]))) / np.diff(edges)

    @property
    def strength(self) -> Array:
        """dx_e/dz averaged over the redshifts that matter most to the CMB. A guess at size, never a result."""
        return np.trapezoid(self.dxe_dz * sensitivity_window(1 + self.z), np.log1p(self.z))


NO_INJECTION = History(ONE_PLUS_Z - 1, 0 * ONE_PLUS_Z, 0 * ONE_PLUS_Z)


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
