"""The theory vector: everything that a likelihood reads from a Boltzmann code, as one flat array."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.constants import C_CM_S

#: The cosmological parameters, by CLASS's names. Injection adds optical depth, so τ is not one of them.
COSMOLOGY = ("omega_b", "omega_cdm", "H0", "ln_A_s_1e10", "n_s", "z_reio")
#: The bounds on z_reio. Histories end at the first.
REIONISATION_RANGE = (2.0, 20.0)
SPECTRA = ("tt", "te", "ee", "pp")
ALL_SPECTRA = (*SPECTRA, "bb")


@dataclass(frozen=True)
class Theory:
    """Lensed spectra from ℓ = 0 (D_ℓ in μK², and [L(L+1)]² C_L / 2π for ``pp``), and distances.

    Each may have leading axes, one theory each.
    """

    spectra: dict[str, Array]
    angular_distance_mpc: Array
    hubble_km_s_mpc: Array
    drag_horizon_mpc: Array | float

    def vector(self) -> Array:
        """The flat form, which `Layout.unpack` reads."""
        distances = self.angular_distance_mpc, self.hubble_km_s_mpc, np.expand_dims(self.drag_horizon_mpc, -1)
        return np.concatenate([*self.spectra.values(), *distances], axis=-1)


@dataclass(frozen=True)
class Layout:
    """The highest multipole, the ascending redshifts and the spectra that a likelihood needs."""

    l_max: int
    redshifts: tuple[float, ...]
    spectra: tuple[str, ...] = SPECTRA

    def unpack(self, vector: Array) -> Theory:
        size, count = self.l_max + 1, len(self.redshifts)
        spectra = {name: vector[..., i * size : (i + 1) * size] for i, name in enumerate(self.spectra)}
        distances = vector[..., len(self.spectra) * size :]
        return Theory(spectra, distances[..., :count], distances[..., count:-1], distances[..., -1])

    def covers(self, other: "Layout") -> bool:
        """Whether `convert` can give the vectors of `other`."""
        reaches = max(other.redshifts, default=0) <= max(self.redshifts, default=0)
        return reaches and other.l_max <= self.l_max and set(other.spectra) <= set(self.spectra)

    def convert(self, vector: Array, other: "Layout") -> Array:
        """`vector` in the layout `other`. It is linear, and interpolates distances in ln(1+z)."""
        from scipy.interpolate import CubicSpline  # slow to import, and a call of CLASS does without it

        theory = self.unpack(vector)
        distances = np.array([theory.angular_distance_mpc, theory.hubble_km_s_mpc])
        angular, hubble = CubicSpline(np.log1p(self.redshifts), distances, axis=-1)(np.log1p(other.redshifts))
        spectra = {name: theory.spectra[name][..., : other.l_max + 1] for name in other.spectra}
        return Theory(spectra, angular, hubble, theory.drag_horizon_mpc).vector()

    def read(self, cosmos: Any) -> Array:
        """The theory vector of a ``classy.Class`` that has been computed."""
        lensed, microkelvin = cosmos.lensed_cl(self.l_max), 1e6 * cosmos.T_cmb()
        spectra = {
            name: lensed[name] * spectrum_factor(name, self.l_max) * (1 if name == "pp" else microkelvin**2)
            for name in self.spectra
        }
        angular = np.array([cosmos.angular_distance(z) for z in self.redshifts])
        hubble = np.array([cosmos.Hubble(z) for z in self.redshifts]) * C_CM_S / 1e5
        return Theory(spectra, angular, hubble, cosmos.rs_drag()).vector()


def spectrum_factor(name: str, l_max: int) -> Array:
    """What turns C_ℓ into the spectrum `name` of a `Theory`, for ℓ from 0."""
    ell = np.arange(l_max + 1.0)
    return (ell * (ell + 1)) ** (2 if name == "pp" else 1) / (2 * np.pi)
