"""Spectra of the light channels, from kinematics and first-order final-state radiation."""

from collections.abc import Callable

import numpy as np

from mcmc_driver.arrays import Array, gauss_legendre
from mcmc_driver.injection.constants import ALPHA, CHARGED_PION_GEV, ELECTRON_GEV, MUON_GEV, NEUTRAL_PION_GEV
from mcmc_driver.injection.spectra.grid import energy_shares

#: Total energies in GeV, and the number of particles at each.
Particles = tuple[Array, Array]

#: Softer photons carry under 1e-4 of the energy, which stays with the particle that would emit them.
_SOFTEST_PHOTON = 1e-3


def radiate(mass_gev: float, particle_gev: float, *, spin_half: bool) -> tuple[Particles, Particles]:
    """A charged pair after final-state radiation, and its photons.

    dN/dx = (α/π) P(x) [ln(4 m² (1 − x) / m_particle²) − 1] for x = E_γ / m, with P = (1 + (1 − x)²) / x
    for fermions and 2 (1 − x) / x for scalars. Each photon takes its energy from one of the pair.
    """
    hardest = max(1 - particle_gev / mass_gev, _SOFTEST_PHOTON)
    log_x, weight = gauss_legendre(96, np.log(_SOFTEST_PHOTON), np.log(hardest))
    x = np.exp(log_x)
    splitting = 1 + (1 - x) ** 2 if spin_half else 2 * (1 - x)
    number = ALPHA / np.pi * splitting * (np.log(4 * (1 - x) * (mass_gev / particle_gev) ** 2) - 1) * weight
    pair = mass_gev * np.append(1 - x, 1), np.append(number, 2 - number.sum())
    return pair, (mass_gev * x, number)


def decay_in_flight(parents: Particles, parent_gev: float, products: Particles) -> Particles:
    """Boost the massless `products` of an isotropic decay at rest to the energies of `parents`."""
    gamma = np.maximum(parents[0] / parent_gev, 1)[:, None]
    cosine, weight = gauss_legendre(128, -1, 1)
    doppler = gamma + np.sqrt(gamma**2 - 1) * cosine
    return np.outer(doppler, products[0]), np.outer(parents[1][:, None] * weight / 2, products[1])


def muon_decay() -> Particles:
    """The electron of an unpolarised muon at rest: dN/dy = 2 y² (3 − 2y) for y = 2E / m_μ."""
    y, weight = gauss_legendre(40, 0, 1)
    return y * MUON_GEV / 2, 2 * y**2 * (3 - 2 * y) * weight


def meson_decay(meson_gev: float = CHARGED_PION_GEV) -> Particles:
    """The electron of π → μ → e or K → μ → e at rest. The muon's polarisation softens it by 4% or 13%."""
    gamma = (meson_gev**2 + MUON_GEV**2) / (2 * meson_gev * MUON_GEV)
    energy, number = muon_decay()
    y = 2 * energy / MUON_GEV
    cosine, weight = gauss_legendre(8, -1, 1)
    asymmetry = 1 - np.outer(cosine, (2 * y - 1) / (3 - 2 * y))
    return np.outer(gamma + np.sqrt(gamma**2 - 1) * cosine, energy), np.outer(weight / 2, number) * asymmetry


def _charged_pair(
    mass_gev: float, particle_gev: float, decay: Callable[[], Particles] | None, *, spin_half: bool
) -> Array:
    pair, photons = radiate(mass_gev, particle_gev, spin_half=spin_half)
    electrons = decay_in_flight(pair, particle_gev, decay()) if decay else pair
    return energy_shares("electron", *electrons, mass_gev) + energy_shares("photon", *photons, mass_gev)


def _neutral_pions(mass_gev: float) -> Array:
    pair = np.array([mass_gev]), np.array([2.0])
    photons = np.array([NEUTRAL_PION_GEV / 2]), np.array([2.0])
    return energy_shares("photon", *decay_in_flight(pair, NEUTRAL_PION_GEV, photons), mass_gev)


#: The spectrum of each channel as a function of the dark-matter mass in GeV.
SPECTRUM: dict[str, Callable[[float], Array]] = {
    "ee": lambda mass: _charged_pair(mass, ELECTRON_GEV, None, spin_half=True),
    "mumu": lambda mass: _charged_pair(mass, MUON_GEV, muon_decay, spin_half=True),
    "pipi": lambda mass: _charged_pair(mass, CHARGED_PION_GEV, meson_decay, spin_half=False),
    "pi0pi0": _neutral_pions,
    "gammagamma": lambda mass: energy_shares("photon", np.array([mass]), 2, mass),
}
