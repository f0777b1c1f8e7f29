"""The theory vector: everything that a likelihood reads from a Boltzmann code, as one flat array."""

from dataclasses import dataclass

import numpy as np

from mcmc_driver.arrays import Array

#: The cosmological parameters, by CLASS's names. Injection adds optical depth, so τ is not one of them.
COSMOLOGY = ("omega_b", "omega_cdm", "H0", "ln_A_s_1e10", "n_s", "z_reio")
SPECTRA = ("tt", "te", "ee", "pp")


@dataclass(frozen=True)
class Theory:
    """Lensed spectra from ℓ = 0 (D_ℓ in μK², and [L(L+1)]² C_L / 2π for ``pp``), and distances."""

    spectra: dict[str, Array]
    angular_distance_mpc: Array
    hubble_km_s_mpc: Array
    drag_horizon_mpc: float

    def vector(self) -> Array:
        """The flat form, which `Layout.unpack` reads."""
        spectra = [self.spectra[name] for name in SPECTRA]
        return np.concatenate([*spectra, self.angular_distance_mpc, self.hubble_km_s_mpc, [self.drag_horizon_mpc]])


@dataclass(frozen=True)
class Layout:
    """The highest multipole and the ascending redshifts that a likelihood needs."""

    l_max: int
    redshifts: tuple[float, ...]

    def unpack(self, vector: Array) -> Theory:
        spectra, distances = np.split(vector[:-1], [len(SPECTRA) * (self.l_max + 1)])
        angular, hubble = distances.reshape(2, -1)
        named = dict(zip(SPECTRA, spectra.reshape(len(SPECTRA), -1), strict=True))
        return Theory(named, angular, hubble, float(vector[-1]))


def spectrum_factor(name: str, l_max: int) -> Array:
    """What turns C_ℓ into the spectrum `name` of a `Theory`, for ℓ from 0."""
    ell = np.arange(l_max + 1.0)
    return (ell * (ell + 1)) ** (2 if name == "pp" else 1) / (2 * np.pi)
