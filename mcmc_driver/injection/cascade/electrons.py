"""What an electron leaves behind as it cools, which takes far less than a Hubble time."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import solve_triangular

from mcmc_driver.arrays import Array, gauss_legendre
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch
from mcmc_driver.injection.cascade import atoms, radiation
from mcmc_driver.injection.cascade.ledger import ENERGY_EV, STEP, Ledger, nodes_between, spread
from mcmc_driver.injection.deposition import CHANNELS

_TOP_LEVEL = 10
#: The share of cascades from n ≥ 4 that end in Lyα rather than in 2s (Pritchard & Furlanetto 2006).
#: From 3p none does.
_LYMAN_ALPHA_FROM_HIGH_LEVELS = 0.3
#: Above this the CMB takes all but a millionth of the energy, and collisions are left out.
_LAST_COLLISION_EV = 1e11


@dataclass(frozen=True)
class Yields:
    """The shares of an electron's kinetic energy [node] that end in each channel and in photons [node]."""

    channels: Array
    photons: Array


def _speed_cm_s(kinetic_ev: Array) -> Array:
    return const.C_CM_S * np.sqrt(atoms.beta_squared(kinetic_ev))


def _ionise(ledger: Ledger, atom: atoms.Atom) -> None:
    rows, kinetic = nodes_between(atom.binding_ev, _LAST_COLLISION_EV)
    # The secondary is the slower of the two electrons.
    log_loss, weight = gauss_legendre(200, 0, np.log((kinetic[:, 0] / atom.binding_ev + 1) / 2))
    loss = atom.binding_ev * np.exp(log_loss)
    secondary = loss - atom.binding_ev
    rate = _speed_cm_s(kinetic) * atoms.ionisation(atom, kinetic, secondary) * loss * weight
    ledger.interact(rows, rate)
    ledger.ionise(rows, rate, atom.binding_ev)
    ledger.electrons(rows, rate, secondary)
    ledger.electrons(rows, rate, kinetic - loss)


def _excite(ledger: Ledger, rows: Array, area_cm2: Array, level_ev: float, lyman_alphas: float) -> None:
    kinetic = ENERGY_EV[rows, None]
    rate = _speed_cm_s(kinetic) * area_cm2
    ledger.interact(rows, rate)
    ledger.deposit(rows, "lya", rate * lyman_alphas * const.LYMAN_ALPHA_EV)
    ledger.deposit(rows, "continuum", rate * (level_ev - lyman_alphas * const.LYMAN_ALPHA_EV))
    ledger.electrons(rows, rate, kinetic - level_ev)


@cache
def _collisions() -> tuple[Ledger, Ledger]:
    """The ledgers of one atom per cm³, of hydrogen and of helium."""
    hydrogen, helium = Ledger(), Ledger()
    _ionise(hydrogen, atoms.HYDROGEN)
    _ionise(helium, atoms.HELIUM)
    for n in range(2, _TOP_LEVEL + 1):
        rows, kinetic = nodes_between(atoms.level_ev(n), _LAST_COLLISION_EV)
        area = atoms.hydrogen_excitation(kinetic, n)
        if n == 2:
            to_2p = atoms.hydrogen_excitation(kinetic, n, p_only=True)
            _excite(hydrogen, rows, to_2p, atoms.level_ev(n), 1)
            area = area - to_2p
        _excite(hydrogen, rows, area, atoms.level_ev(n), _LYMAN_ALPHA_FROM_HIGH_LEVELS if n > 3 else 0)
    rows, kinetic = nodes_between(atoms.HELIUM_EXCITATION_EV, _LAST_COLLISION_EV)
    _excite(helium, rows, atoms.helium_excitation(kinetic), atoms.HELIUM_EXCITATION_EV, 0)
    return hydrogen, helium


def coulomb_loss_ev_s(kinetic_ev: Array, electrons_cm3: float) -> Array:
    """dE/dt = 4π e⁴ n_e ln Λ / m v, with Λ = 2E / ħω_p."""
    charge2 = const.ALPHA * const.HBAR_C_EV_CM
    plasma_ev = const.HBAR_C_EV_CM * np.sqrt(4 * np.pi * electrons_cm3 * const.ELECTRON_RADIUS_CM)
    per_cm = 4 * np.pi * charge2**2 * electrons_cm3 / (const.ELECTRON_EV * atoms.beta_squared(kinetic_ev))
    return per_cm * np.log(2 * kinetic_ev / plasma_ev) * _speed_cm_s(kinetic_ev)


def cooling_yields(epoch: Epoch) -> Yields:
    """Follow an electron from each node down to 10.2 eV, below which it only heats."""
    ledger, rows = Ledger(), np.arange(ENERGY_EV.size)
    for gas, density in zip(_collisions(), (epoch.neutral_hydrogen_cm3, epoch.neutral_helium_cm3), strict=True):
        ledger.rate += density * gas.rate
        ledger.to_electrons += density * gas.to_electrons
        ledger.to_channels += density * gas.to_channels

    heating = coulomb_loss_ev_s(ENERGY_EV, float(epoch.free_electrons_cm3))
    ledger.deposit(rows, "heat", heating)
    # A steady loss moves the electron down one node at a time.
    lower = ENERGY_EV * np.exp(-STEP)
    steps = (heating + radiation.inverse_compton(ledger, float(epoch.cmb_ev))) / (ENERGY_EV - lower)
    ledger.interact(rows, steps)
    ledger.electrons(rows, steps, lower)

    # An electron only loses energy, so the yields of each node follow from those below it.
    balance = np.diag(ledger.rate * ENERGY_EV) - ledger.to_electrons
    shares = solve_triangular(balance, np.hstack([ledger.to_channels, ledger.to_photons]), lower=True)
    return Yields(*np.hsplit(shares, [len(CHANNELS)]))


@cache
def positronium_photons_ev() -> Array:
    """The energy at each photon node when a positron annihilates at rest.

    A quarter gives two photons, and the rest three, with the spectrum of Ore & Powell (1949).
    """
    x, weight = gauss_legendre(400, 1e-3, 1)
    log = np.log1p(-x)
    shape = x * (1 - x) / (2 - x) ** 2 - 2 * (1 - x) ** 2 / (2 - x) ** 3 * log + (2 - x) / x + 2 * (1 - x) / x**2 * log
    number = np.append(0.75 * 6 / (np.pi**2 - 9) * shape * weight, 0.25 * 2)
    return spread(number[None], const.ELECTRON_EV * np.append(x, 1)[None])[0]
