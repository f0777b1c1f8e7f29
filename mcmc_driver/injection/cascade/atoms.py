"""Cross-sections of hydrogen and helium for electrons and photons, in cm²."""

from dataclasses import dataclass

import numpy as np
from scipy.special import zeta

from mcmc_driver.arrays import Array, gauss_legendre
from mcmc_driver.injection import constants as const

RYDBERG_EV = const.HYDROGEN_IONISATION_EV
_BOHR_CM2 = 4 * np.pi * const.BOHR_RADIUS_CM**2


@dataclass(frozen=True)
class Atom:
    """A neutral atom, with the orbital constants of Kim & Rudd (1994)."""

    electrons: int
    binding_ev: float
    orbital_kinetic_ev: float
    #: The continuum's oscillator strength df/dw, as coefficients of (1 + w)⁻², (1 + w)⁻³, ...
    oscillator: tuple[float, ...]
    #: The charge of the hydrogen-like orbital that stands for each electron.
    orbital_charge: float


HYDROGEN = Atom(1, RYDBERG_EV, RYDBERG_EV, (-0.022473, 1.1775, -0.46264, 0.089064), 1.0)
HELIUM = Atom(2, const.HELIUM_IONISATION_EV, 39.51, (0.0, 12.178, -29.585, 31.251, -12.175), 27 / 16)


def beta_squared(kinetic_ev: Array) -> Array:
    """(v/c)² of an electron."""
    return kinetic_ev * (kinetic_ev + 2 * const.ELECTRON_EV) / (kinetic_ev + const.ELECTRON_EV) ** 2


def _bethe_terms(kinetic_ev: Array) -> tuple[Array, Array]:
    """mv²/2, and the relativistic rise of Bethe's logarithm, ln γ² − β²."""
    beta2 = beta_squared(kinetic_ev)
    return const.ELECTRON_EV * beta2 / 2, 2 * np.log1p(kinetic_ev / const.ELECTRON_EV) - beta2


def ionisation(atom: Atom, kinetic_ev: Array, secondary_ev: Array) -> Array:
    """dσ/dW in cm²/eV for ejecting a secondary of energy W: the binary-encounter-dipole model."""
    t, w = kinetic_ev / atom.binding_ev, secondary_ev / atom.binding_ev
    effective_ev, rise = _bethe_terms(kinetic_ev)
    terms = list(enumerate(atom.oscillator, start=2))
    binary = 2 - sum(c / (power - 1) for power, c in terms) / atom.electrons
    collisions = binary * (1 / (w + 1) ** 2 + 1 / (t - w) ** 2 - (1 / (w + 1) + 1 / (t - w)) / (t + 1))
    oscillator = sum(c / (w + 1) ** power for power, c in terms)
    dipole = (np.log(effective_ev / atom.binding_ev) + rise) * oscillator / (atom.electrons * (w + 1))
    scale = _BOHR_CM2 * atom.electrons * (RYDBERG_EV / atom.binding_ev) ** 2
    return scale * (collisions + dipole) / (effective_ev + atom.orbital_kinetic_ev + atom.binding_ev)


def level_ev(n: int) -> float:
    """The energy of hydrogen's level `n` above the ground state."""
    return RYDBERG_EV * (1 - 1 / n**2)


def hydrogen_excitation(kinetic_ev: Array, n: int, *, p_only: bool = False) -> Array:
    """1s → level `n` (or 2p alone): Bethe's Born approximation, scaled near threshold after Kim (2001).

    `kinetic_ev` is a column above the level's energy.
    """
    effective_ev, rise = _bethe_terms(kinetic_ev)
    before = np.sqrt(np.maximum(effective_ev, level_ev(n)) / RYDBERG_EV)
    after = np.sqrt(np.maximum(effective_ev - level_ev(n), 0) / RYDBERG_EV)
    least = 2 * np.log(level_ev(n) / RYDBERG_EV / (before + after)) - rise
    log_k2, weight = gauss_legendre(64, least[:, 0], 2 * np.log(np.minimum(before + after, 30))[:, 0])
    q = n**2 * np.exp(log_k2)
    dipole = (n**2 - 1) / 3 + (0 if p_only else q)
    strength = 2**8 * n**7 * dipole * ((n - 1) ** 2 + q) ** (n - 3) / ((n + 1) ** 2 + q) ** (n + 3)
    if p_only:
        strength *= 9 * (1 + q) / (9 + q)
    born = np.sum(strength * weight, axis=1, keepdims=True)
    return _BOHR_CM2 * RYDBERG_EV * born / (effective_ev + RYDBERG_EV + level_ev(n))


#: The mean energy of helium's dipole transitions, 1s² → 1s np.
HELIUM_EXCITATION_EV = 21.9


def helium_excitation(kinetic_ev: Array) -> Array:
    """Hydrogen's n = 2 cross-section, scaled to helium's energy.

    The two have the same oscillator strength, 0.42, to 2%.
    """
    ratio = level_ev(2) / HELIUM_EXCITATION_EV
    return ratio**2 * hydrogen_excitation(kinetic_ev * ratio, 2)


def hydrogenic_photoionisation(energy_ev: Array, charge: int = 1) -> Array:
    """The exact non-relativistic cross-section of a one-electron ion in its ground state."""
    x = energy_ev / (charge**2 * RYDBERG_EV)
    eta = 1 / np.sqrt(np.maximum(x - 1, 1e-12))
    shape = np.exp(-4 * eta * np.arctan(1 / eta)) / -np.expm1(-2 * np.pi * eta)
    return (x >= 1) * 2**7 * np.pi / 3 * const.ALPHA * _BOHR_CM2 / charge**2 * shape / x**4


def helium_photoionisation(energy_ev: Array) -> Array:
    """The fit of Verner et al. (1996)."""
    x = energy_ev / 13.61 - 0.4434
    y = np.hypot(x, 2.136)
    shape = ((x - 1) ** 2 + 2.039**2) * y ** (0.5 * 3.188 - 5.5) * (1 + np.sqrt(y / 1.469)) ** -3.188
    return (energy_ev >= const.HELIUM_IONISATION_EV) * 9.492e-16 * shape


def pair_production(atom: Atom, energy_ev: Array, *, neutral: bool) -> Array:
    """Pair production on a nucleus and its electrons, which screen each other if the atom is `neutral`.

    `energy_ev` is a column above 2 m_e. The nucleus follows Maximon's (1968) two series for the
    Bethe-Heitler cross-section, and an electron Borsellino's (1947) correction to it.
    """
    k = energy_ev / const.ELECTRON_EV
    log, rho = np.log(2 * k), (2 * k - 4) / (2 + k + 2 * np.sqrt(2 * k))
    leading = 28 / 9 * log - 218 / 27
    second = 6 * log - 3.5 + 2 / 3 * log**3 - log**2 - np.pi**2 / 3 * log + 2 * zeta(3) + np.pi**2 / 6
    near = 2 * np.pi / 3 * (1 - 2 / k) ** 3 * np.polyval([29 / 960, 11 / 60, 23 / 40, 1 / 2, 1], rho)
    nucleus = np.where(k < 4, near, leading + (2 / k) ** 2 * second)
    electron = np.where(k < 8, 0, leading - np.polyval([4 / 3, -3, 6.84, -21.51], log) / k)
    if neutral:
        elastic, inelastic = _screening(atom, k)
        nucleus, electron = nucleus - elastic, np.maximum(electron - inelastic, 0)
    return const.ALPHA * const.ELECTRON_RADIUS_CM**2 * atom.electrons * (atom.electrons * nucleus + electron)


def _screening(atom: Atom, k: Array) -> tuple[Array, Array]:
    """What the atom's form factor F takes from the nucleus's and from an electron's σ / α r₀².

    These are Wheeler and Lamb's integrals over the momentum transfer q, in units of m_e c.
    """
    x, x_weight = gauss_legendre(24, 0, 1)
    least = np.minimum(1 / (2 * k * x * (1 - x)), 1)
    log_q, q_weight = gauss_legendre(96, np.log(least), 0)
    q = np.exp(log_q)
    form = (1 + (q / (2 * const.ALPHA * atom.orbital_charge)) ** 2) ** -2
    weight = 4 * (x_weight * (1 - 4 / 3 * x * (1 - x)))[:, None] * (1 - least[..., None] / q) ** 2 * q_weight
    return np.sum(weight * form * (2 - form), (1, 2))[:, None], np.sum(weight * form**2, (1, 2))[:, None]
