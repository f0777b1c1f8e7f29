"""What happens to photons in the gas and the CMB at one redshift."""

from functools import cache

import numpy as np

from mcmc_driver.arrays import Array, gauss_legendre
from mcmc_driver.injection import constants as const
from mcmc_driver.injection.background import Epoch
from mcmc_driver.injection.cascade import atoms, radiation
from mcmc_driver.injection.cascade.electrons import positronium_photons_ev
from mcmc_driver.injection.cascade.ledger import ENERGY_EV, Ledger, nodes_between


def interactions(epoch: Epoch) -> Ledger:
    """The rates and the products of every process, for a photon at each node."""
    ledger = Ledger()
    _photoionise(ledger, epoch)
    _compton(ledger, float(epoch.hydrogen_cm3 + 2 * epoch.helium_cm3))
    _pairs_on_gas(ledger, epoch)
    _pairs(ledger, *radiation.breit_wheeler(float(epoch.cmb_ev)))
    radiation.photon_splitting(ledger, float(epoch.cmb_ev))
    return ledger


def _photoionise(ledger: Ledger, epoch: Epoch) -> None:
    ionised_helium = epoch.helium_cm3 - epoch.neutral_helium_cm3
    for binding_ev, density, area in (
        (atoms.RYDBERG_EV, epoch.neutral_hydrogen_cm3, atoms.hydrogenic_photoionisation),
        (const.HELIUM_IONISATION_EV, epoch.neutral_helium_cm3, atoms.helium_photoionisation),
        (4 * atoms.RYDBERG_EV, ionised_helium, lambda energy: atoms.hydrogenic_photoionisation(energy, 2)),
    ):
        rows, energy = nodes_between(binding_ev)
        rate = const.C_CM_S * density * area(energy)
        ledger.interact(rows, rate)
        ledger.ionise(rows, rate, binding_ev)
        ledger.electrons(rows, rate, energy - binding_ev)


def klein_nishina(energy_ev: Array) -> tuple[Array, Array]:
    """The electron's recoil energies for a column of photons, and the cross-section in cm² for each."""
    k = energy_ev / const.ELECTRON_EV
    depth, weight = gauss_legendre(160, 0, np.log1p(2 * k[:, 0]))
    kept, versine = np.exp(-depth), np.expm1(depth) / k
    area = np.pi * const.ELECTRON_RADIUS_CM**2 / k * (1 / kept + kept - versine * (2 - versine)) * kept * weight
    return -np.expm1(-depth) * energy_ev, area


def _compton(ledger: Ledger, electrons_cm3: float) -> None:
    """Bound electrons count as free: where their binding matters, photoionisation is far more likely."""
    rows, energy = nodes_between(atoms.RYDBERG_EV)
    recoil, area = klein_nishina(energy)
    rate = const.C_CM_S * electrons_cm3 * area
    ledger.interact(rows, rate)
    ledger.electrons(rows, rate, recoil)
    ledger.photons(rows, rate, energy - recoil)


@cache
def _pair_area_cm2(atom: atoms.Atom, neutral: bool) -> Array:
    return atoms.pair_production(atom, nodes_between(2 * const.ELECTRON_EV)[1], neutral=neutral)


def _pairs_on_gas(ledger: Ledger, epoch: Epoch) -> None:
    opacity = sum(
        neutral * _pair_area_cm2(atom, True) + (total - neutral) * _pair_area_cm2(atom, False)
        for atom, total, neutral in (
            (atoms.HYDROGEN, epoch.hydrogen_cm3, epoch.neutral_hydrogen_cm3),
            (atoms.HELIUM, epoch.helium_cm3, epoch.neutral_helium_cm3),
        )
    )
    rows, energy = nodes_between(2 * const.ELECTRON_EV)
    x, weight = gauss_legendre(100, 0, 0.5)
    rest = const.ELECTRON_EV / energy
    rate = const.C_CM_S * opacity * 18 / 7 * (1 - 4 / 3 * x * (1 - x)) * weight
    _pairs(ledger, rows, rate, rest + x * (1 - 2 * rest))


def _pairs(ledger: Ledger, rows: Array, rate: Array, share: Array) -> None:
    """Book pairs in which one lepton has `share` of the energy. The positron annihilates once it is cold."""
    rate, share = rate.reshape(rows.size, -1), share.reshape(rows.size, -1)
    energy = ENERGY_EV[rows, None]
    ledger.interact(rows, rate)
    for lepton in (share, 1 - share):
        ledger.electrons(rows, rate, lepton * energy - const.ELECTRON_EV)
    ledger.to_photons[rows] += np.outer(rate.sum(axis=1), positronium_photons_ev())
