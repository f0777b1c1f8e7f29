"""The unperturbed Universe in which energy is deposited: ΛCDM before reionisation."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection import constants as const
from mcmc_driver.storage import load_arrays, shipped


@dataclass(frozen=True)
class Epoch:
    """The gas and the radiation at one redshift, or at an array of them."""

    one_plus_z: Array
    hubble_s: Array
    #: The CMB's kT.
    cmb_ev: Array
    #: Hydrogen nuclei, ionised or not.
    hydrogen_cm3: Array
    helium_per_hydrogen: float
    #: Free electrons per hydrogen nucleus.
    x_e: Array
    dark_matter_ev_cm3: Array

    @property
    def helium_cm3(self) -> Array:
        """Helium nuclei, ionised or not."""
        return self.helium_per_hydrogen * self.hydrogen_cm3

    @property
    def free_electrons_cm3(self) -> Array:
        return self.x_e * self.hydrogen_cm3

    @property
    def neutral_hydrogen_cm3(self) -> Array:
        """From x_e, or from Saha's equation where 1 − x_e is lost among helium's electrons."""
        ratio = self.thermal_cm3(const.HYDROGEN_IONISATION_EV) / self.free_electrons_cm3
        return self.hydrogen_cm3 * np.where(self.x_e < 0.99, 1 - self.x_e, 1 / (1 + ratio))

    @property
    def neutral_helium_cm3(self) -> Array:
        protons = self.hydrogen_cm3 - self.neutral_hydrogen_cm3
        return np.clip(self.helium_cm3 - (self.free_electrons_cm3 - protons), 0, self.helium_cm3)

    @property
    def peebles_c(self) -> Array:
        """The chance that a hydrogen atom in n = 2 reaches the ground state before the CMB ionises it.

        C = (Λ + R) / (Λ + R + β), with the two-photon rate Λ.
        """
        return 1 / (1 + self.excited_ionisation_s / (const.TWO_PHOTON_RATE_S + self.lyman_escape_s))

    @property
    def lyman_escape_s(self) -> Array:
        """R = 8πH / (n_HI λ³), the rate at which Lyα photons redshift out of the line."""
        return 8 * np.pi * self.hubble_s / (self.neutral_hydrogen_cm3 * const.LYMAN_ALPHA_CM**3)

    @property
    def excited_ionisation_s(self) -> Array:
        """β, the rate at which the CMB ionises n = 2, from detailed balance."""
        return case_b_cm3_s(self.cmb_ev / const.BOLTZMANN_EV_K) * self.thermal_cm3(const.HYDROGEN_IONISATION_EV / 4)

    def thermal_cm3(self, binding_ev: float) -> Array:
        """(m kT / 2πħ²)^(3/2) exp(−binding / kT)."""
        density = (const.ELECTRON_EV * self.cmb_ev / (2 * np.pi * const.HBAR_C_EV_CM**2)) ** 1.5
        return density * np.exp(-binding_ev / self.cmb_ev)


def case_b_cm3_s(temperature_k: Array) -> Array:
    """Hydrogen's case-B recombination coefficient, in the fit of Péquignot et al. (1991)."""
    t = temperature_k / 1e4
    return 4.309e-13 * t**-0.6166 / (1 + 0.6703 * t**0.53)


@cache
def _table() -> dict[str, Array]:
    return load_arrays(shipped("background.npz"), "background")[0]


def epoch_at(one_plus_z: Array | float) -> Epoch:
    """The state at `one_plus_z` (1 to 10,000), for the ΛCDM best fit to `planck2018`."""
    table, scale = _table(), np.asarray(one_plus_z, dtype=float)

    def interpolated(name: str) -> Array:
        return np.exp(np.interp(np.log(scale), np.log(table["one_plus_z"]), np.log(table[name])))

    return Epoch(
        one_plus_z=scale,
        hubble_s=interpolated("hubble_s"),
        cmb_ev=const.BOLTZMANN_EV_K * table["t_cmb_k"] * scale,
        hydrogen_cm3=table["hydrogen_cm3"] * scale**3,
        helium_per_hydrogen=float(table["helium_per_hydrogen"]),
        x_e=interpolated("x_e"),
        dark_matter_ev_cm3=const.CRITICAL_DENSITY_EV_CM3 * table["omega_cdm"] * scale**3,
    )


def age_s(one_plus_z: Array) -> Array:
    """The age of the Universe."""
    return np.exp(np.interp(np.log(one_plus_z), *_log_ages()))


@cache
def _log_ages() -> tuple[Array, Array]:
    """ln(1+z) and the logarithm of the age. Before the table begins, there are radiation and matter alone."""
    scale, hubble = _table()["one_plus_z"], _table()["hubble_s"]
    # H² ∝ (1+z)⁴ (1 + y), where y is matter over radiation.
    y = 1 / (2 * np.log(hubble[-1] / hubble[-2]) / np.log(scale[-1] / scale[-2]) - 3) - 1
    first = 2 / 3 * ((y - 2) * (1 + y) + 2 * np.sqrt(1 + y)) / (y**2 * hubble[-1])
    steps = np.diff(np.log(scale)) / np.sqrt(hubble[1:] * hubble[:-1])
    ages = first + np.append(np.cumsum(steps[::-1])[::-1], 0)
    return np.log(scale), np.log(ages)
