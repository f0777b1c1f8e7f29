"""Spectra by channel, at any mass: the shipped ones, and what a table of a user's must offer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.channels import RANGES_GEV, Ratios, channel_named
from mcmc_driver.injection.spectra.grid import LOG10_X, SPECIES
from mcmc_driver.storage import load_arrays, shipped


@dataclass(frozen=True)
class Spectra:
    """`of` gives a channel's spectrum [mass, species, x] at masses within its `ranges_gev`."""

    of: Callable[[str, Array], Array]
    ranges_gev: Mapping[str, tuple[float, float]]
    #: The standard name of a channel as it is typed.
    named: Callable[[str], str] = channel_named


def between_masses(nodes_gev: Array, spectra: Array) -> Callable[[Array], Array]:
    """Interpolation of `spectra` [mass, species, x] in ln m at fixed x. It gives nothing below the first node."""
    total = spectra.sum(axis=(1, 2), dtype=float)
    nodes, log_share, shapes = np.log(nodes_gev), np.log(total), spectra / total[:, None, None]

    def interpolated(mass_gev: Array) -> Array:
        log_mass = np.log(mass_gev)
        position = np.interp(log_mass, nodes, np.arange(nodes.size))
        below = position.astype(int)
        share = np.exp(np.interp(log_mass, nodes, log_share)) * (log_mass > nodes[0] - 1e-9)
        upper, above = share * (position - below), np.minimum(below + 1, nodes.size - 1)
        return (share - upper)[:, None, None] * shapes[below] + upper[:, None, None] * shapes[above]

    return interpolated


@cache
def _shipped(channel: str) -> Callable[[Array], Array]:
    names = [f"{channel}_mass_gev", channel]
    return between_masses(*load_arrays(shipped("spectra.npz"), "spectra", names)[0].values())


SHIPPED = Spectra(lambda channel, mass_gev: _shipped(channel)(mass_gev), RANGES_GEV)


def spectrum(ratios: Ratios, mass_gev: Array, spectra: Spectra = SHIPPED) -> Array:
    """The spectrum [mass, species, x] of a mixture, whose ratios are numbers or have one value for each mass."""
    total = np.zeros((mass_gev.size, len(SPECIES), LOG10_X.size))
    for channel, ratio in ratios.items():
        if channel != "invisible":
            total += np.reshape(ratio, (-1, 1, 1)) * spectra.of(channel, mass_gev)
    return total
