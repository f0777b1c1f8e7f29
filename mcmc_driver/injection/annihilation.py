"""Smooth, self-conjugate dark matter that annihilates in s-wave, with the power ρ² ⟨σv⟩ / m."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from mcmc_driver.arrays import Array, cubic_stencil, sum_into_columns
from mcmc_driver.errors import InputError
from mcmc_driver.injection import channels
from mcmc_driver.injection.constants import EV_PER_GEV
from mcmc_driver.injection.deposition import deposition_arrays, steady_terms
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.injection.spectra import grid
from mcmc_driver.injection.spectra.table import spectrum


@cache
def _energy_ev() -> Array:
    return deposition_arrays("energy_ev")[0]


def source_weights(ratios: Mapping[str, float], mass_gev: Array) -> Array:
    """[mass, species and energy]: how much of each of `steady_terms` makes the history of ⟨σv⟩ = 1 cm³/s."""
    shares, energy_ev = spectrum(ratios, mass_gev) / (EV_PER_GEV * mass_gev[:, None, None]), _energy_ev()
    # Electrons are absent wherever the mass is below theirs.
    top_ev = np.maximum((mass_gev[:, None] - grid.REST_MASS_GEV) * EV_PER_GEV, energy_ev[0])
    top = np.log10(top_ev / energy_ev[0]) * grid.NODES_PER_DECADE
    # x and the table have the same spacing, so all nodes of a spectrum share one stencil.
    _, taps = cubic_stencil(top, energy_ev.size)
    size = grid.LOG10_X.size
    smeared = np.zeros((*top.shape, size + 3))
    for tap in range(4):
        smeared[..., tap : tap + size] += taps[..., tap, None] * shares
    nodes = np.maximum(top.astype(int)[..., None] + np.arange(-size, 3), 0)
    first_of_species = energy_ev.size * np.arange(len(grid.SPECIES))[:, None]
    return sum_into_columns(nodes + first_of_species, smeared, len(grid.SPECIES) * energy_ev.size)


def checked_sigmav(sigmav_cm3_s: ArrayLike, mass_shape: tuple[int, ...]) -> Array:
    """`sigmav_cm3_s` as an array, which broadcasts with masses of `mass_shape`."""
    sigmav = channels.as_numbers(sigmav_cm3_s, "The cross-section in cm³/s")
    bad = sigmav[~((sigmav >= 0) & np.isfinite(sigmav))]
    if bad.size:
        raise InputError(f"The cross-section must be finite and not negative, such as 3e-26; got {bad[0]:g} cm³/s.")
    try:
        np.broadcast_shapes(mass_shape, sigmav.shape)
    except ValueError:
        raise InputError(
            f"Masses of shape {mass_shape} and cross-sections of shape {sigmav.shape} do not broadcast. "
            "For a grid, give mass[:, None]."
        ) from None
    return sigmav


def annihilation_history(branching: channels.Branching, mass: ArrayLike, sigmav: ArrayLike) -> History:
    """dx_e/dz and dT_g/dz for a `mass` in GeV and a `sigmav` in cm³/s, which broadcast.

    The terms are NaN at masses where a channel is closed.
    """
    ratios, masses = channels.checked_ratios(branching), channels.checked_masses(mass)
    sigmav = checked_sigmav(sigmav, masses.shape)
    if sigmav.max(initial=0) > 1e200:
        raise InputError(
            f"The history of a cross-section of {sigmav.max():g} cm³/s would overflow. Check its exponent."
        )
    rate = np.where(channels.open_masses(ratios, masses), sigmav, np.nan)[..., None]
    terms = np.tensordot(source_weights(ratios, masses.ravel()), steady_terms("annihilation"), 1)
    dxe_dz, dtg_dz = np.moveaxis(terms.reshape(*masses.shape, 2, ONE_PLUS_Z.size), -2, 0)
    return History(ONE_PLUS_Z - 1, rate * dxe_dz, rate * dtg_dz)
