"""Collisions with the CMB: inverse Compton scattering, pair production and photon-photon scattering."""

import numpy as np

from mcmc_driver.arrays import Array, gauss_legendre
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.cascade.ledger import STEP, Ledger, nodes_between

_AREA_CM2 = 2 * np.pi * const.ELECTRON_RADIUS_CM**2
#: Below this kinetic energy (p = 0.1 m c), no scattered CMB photon that matters reaches Lyα.
_SLOW_EV = 2500.0
#: Above this (γ = 30), the ultra-relativistic form holds to 0.1%. Below it, recoil is negligible.
_FAST_EV = 29 * const.ELECTRON_EV
#: CMB photons above this many kT are too rare to count.
_WIEN_TAIL = 40.0


def cmb_energy_ev_cm3(cmb_ev: float) -> float:
    """The CMB's energy density."""
    return np.pi**2 / 15 * cmb_ev**4 / const.HBAR_C_EV_CM**3


def thomson_loss_ev_s(kinetic_ev: Array, cmb_ev: float) -> Array:
    """dE/dt = (4/3) σ_T c γ²β² u_CMB."""
    momentum2 = kinetic_ev / const.ELECTRON_EV * (kinetic_ev / const.ELECTRON_EV + 2)
    return 4 / 3 * const.THOMSON_CM2 * const.C_CM_S * momentum2 * cmb_energy_ev_cm3(cmb_ev)


def _collisions(energy_ev: Array, cmb_ev: float, least: float = 0) -> tuple[Array, Array]:
    """Nodes in κ = (s − m_projectile²) / m_e² above `least`, and the rate per cm² of σ at each.

    For an ultra-relativistic projectile of energy E in a black body,
    Γ = (c m⁴ / 8E²) ∫ dκ κ σ(κ) (kT / π²ħ³c³) [−ln(1 − exp(−κ m² / 4E kT))].
    """
    thermal = 4 * energy_ev * cmb_ev / const.ELECTRON_EV**2
    log_excess, weight = gauss_legendre(36, np.log(1e-4), np.log(_WIEN_TAIL))
    u = least / thermal + np.exp(log_excess)
    flux = 2 * const.C_CM_S * (cmb_ev / const.HBAR_C_EV_CM) ** 3 / np.pi**2
    return (u * thermal)[..., None], (flux * u * -np.log1p(-np.exp(-u)) * np.exp(log_excess) * weight)[..., None]


def inverse_compton(ledger: Ledger, cmb_ev: float) -> Array:
    """Book the photons that electrons scatter. Return the part of dE/dt that comes in tiny steps."""
    loss = np.zeros_like(ledger.rate)
    # A steady loss is that of the middle of the way down to the next node.
    midway = np.exp(-STEP / 2)

    rows, kinetic = nodes_between(0, _SLOW_EV)
    loss[rows] = thomson_loss_ev_s(midway * kinetic[:, 0], cmb_ev)
    ledger.deposit(rows, "continuum", loss[rows])

    rows, kinetic = nodes_between(_SLOW_EV, _FAST_EV)
    loss[rows] = thomson_loss_ev_s(midway * kinetic[:, 0], cmb_ev)
    x, weight = gauss_legendre(24, 0, _WIEN_TAIL / 1.5)
    targets = (cmb_ev / const.HBAR_C_EV_CM) ** 3 / np.pi**2 * x**2 / np.expm1(x) * weight
    gain, chance = thomson_gain(midway * kinetic)
    rate = const.THOMSON_CM2 * const.C_CM_S * chance[..., None] * targets
    ledger.photons(rows, rate, gain[..., None] * x * cmb_ev)
    ledger.deposit(rows, "continuum", -rate * x * cmb_ev)  # the CMB photon's own energy

    rows, kinetic = nodes_between(_FAST_EV)
    kappa, flux = _collisions(kinetic + const.ELECTRON_EV, cmb_ev)
    # The photon takes the share y. Nodes even in −ln(1 − y) follow the Klein-Nishina peak at y → 1.
    depth, weight = gauss_legendre(32, 0, np.log1p(kappa[..., 0]))
    kept, y = np.exp(-depth), -np.expm1(-depth)
    r = y / (kappa * kept)
    rate = flux * _AREA_CM2 / kappa * (1 / kept + kept - 4 * r * (1 - r)) * kept * weight
    photon = np.minimum(y * (kinetic[..., None] + const.ELECTRON_EV), kinetic[..., None])
    ledger.interact(rows, rate)
    ledger.photons(rows, rate, photon)
    ledger.electrons(rows, rate, kinetic[..., None] - photon)
    return loss


def thomson_gain(kinetic_ev: Array) -> tuple[Array, Array]:
    """The factors t by which an electron of any speed changes a photon's energy, and the chance of each.

    The kernel is Eq. 25 of Enßlin & Kaiser (2000), for isotropic photons in the Thomson limit.
    """
    gamma = 1 + kinetic_ev / const.ELECTRON_EV
    p = np.sqrt(gamma**2 - 1)
    reach = 2 * np.arcsinh(p)
    up, weight = gauss_legendre(40, 0, reach[:, 0])
    t, weight = np.exp(np.hstack([-up, up])), np.hstack([weight, weight])
    first = np.abs(1 - t) / (4 * p * t) * (1 + (10 + 8 * p**2 + 4 * p**4) * t + t**2)
    second = (3 + 3 * p**2 + p**4) / gamma - (3 + 2 * p**2) / (2 * p) * (reach - np.abs(np.log(t)))
    return t, 3 / (8 * p**5) * ((1 + t) * second - first) * t * weight


def breit_wheeler(cmb_ev: float) -> tuple[Array, Array, Array]:
    """γγ → e⁺e⁻: the photon nodes that can, and the rate and the softer lepton's energy share by outcome."""
    rows, energy = nodes_between(const.ELECTRON_EV**2 / (2 * _WIEN_TAIL * cmb_ev))
    kappa, flux = _collisions(energy, cmb_ev, least=4)
    softest = 2 / kappa / (1 + np.sqrt(1 - 4 / kappa))
    log_x, weight = gauss_legendre(24, np.log(softest[..., 0]), np.log(0.5))
    x = np.exp(log_x)
    v = 1 / (kappa * x * (1 - x))
    return rows, 2 * flux * _AREA_CM2 / kappa * (x / (1 - x) + (1 - x) / x + 4 * v * (1 - v)) * x * weight, x


def photon_splitting(ledger: Ledger, cmb_ev: float) -> None:
    """Book γγ → γγ, with σ = (973 / 10125π) α² r₀² (ω / m_e)⁶ for the energy ω in the centre of mass.

    σ stops rising at ω = m_e, where pair production is a hundred thousand times more likely.
    """
    rows, energy = nodes_between(const.ELECTRON_EV)
    kappa, flux = _collisions(energy, cmb_ev)
    area = 973 / (10125 * np.pi) * (const.ALPHA * const.ELECTRON_RADIUS_CM) ** 2 * np.minimum(kappa / 4, 1) ** 3
    x, weight = gauss_legendre(200, 0, 1)
    rate = np.sum(flux * area, axis=1) * 10 / 7 * (1 - x + x**2) ** 2 * weight
    ledger.interact(rows, rate)
    ledger.photons(rows, 2 * rate, x * energy)
