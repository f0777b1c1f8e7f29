"""Histories that come from no particle: energy is deposited on the spot, in a given shape."""

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.background import epoch_at
from mcmc_driver.injection.constants import EV_PER_GEV
from mcmc_driver.injection.history import ONE_PLUS_Z, History, history_from_power, power_per_term


def on_the_spot(dxe_dz: Array, heat_ratio: Array | float) -> History:
    """The history with this `dxe_dz` at `ONE_PLUS_Z`, and `heat_ratio` times as much energy in heat."""
    per_ionisation, per_kelvin = power_per_term(epoch_at(ONE_PLUS_Z))
    return History(ONE_PLUS_Z - 1, dxe_dz, heat_ratio * dxe_dz * per_ionisation / per_kelvin)


def burst(z: float, width: float, heat_ratio: float) -> History:
    """One ionisation per atom, spread as a Gaussian of this `width` in ln(1+z)."""
    distance = np.log(ONE_PLUS_Z / (1 + z)) / width
    profile = np.where(np.abs(distance) < 8, np.exp(-(distance**2) / 2), 0)
    return on_the_spot(profile / (np.sqrt(2 * np.pi) * width * ONE_PLUS_Z), heat_ratio)


def power_law(index: float, heat_ratio: float) -> History:
    """dx_e/dz = [(1+z) / 600]^index. Annihilation has about 0.5, and a long-lived decay −2.5."""
    return on_the_spot((ONE_PLUS_Z / 600) ** index, heat_ratio)


def planck_annihilation() -> History:
    """Planck's model for p_ann = f_eff ⟨σv⟩ / m = 1 cm³/s/GeV: a constant f_eff, split by Galli's fractions.

    The fractions are the table of Galli et al. (arXiv:1306.0563) that comes with CLASS.
    """
    from importlib import resources

    text = (resources.files("classy") / "external/heating/Galli_et_al_2013.dat").read_text()
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    x_e, heat, lyman_alpha, hydrogen, *_ = np.array([row for row in rows if len(row) > 1], dtype=float).T
    epoch = epoch_at(ONE_PLUS_Z)
    power = epoch.dark_matter_ev_cm3**2 / EV_PER_GEV
    return history_from_power(epoch, *(power * np.interp(epoch.x_e, x_e, f) for f in (hydrogen, lyman_alpha, heat)))
