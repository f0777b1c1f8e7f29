"""The shipped spectra, at any mass."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.spectra.grid import LOG10_X, SPECIES
from mcmc_driver.storage import load_arrays, shipped


@cache
def _nodes(channel: str) -> tuple[Array, Array, Array]:
    """At each tabulated mass: ln m, the logarithm of the electromagnetic share, and the unit spectrum."""
    spectra, mass_gev = load_arrays(shipped("spectra.npz"), "spectra", [channel, f"{channel}_mass_gev"])[0].values()
    share = spectra.sum(axis=(1, 2), dtype=float)
    return np.log(mass_gev), np.log(share), spectra / share[:, None, None]


def spectrum(ratios: Mapping[str, float], mass_gev: Array) -> Array:
    """The spectrum [mass, species, x] of a mixture, interpolated in ln m at fixed x.

    A channel gives nothing below its first tabulated mass.
    """
    total = np.zeros((mass_gev.size, len(SPECIES), LOG10_X.size))
    log_mass = np.log(mass_gev)
    for channel, ratio in ratios.items():
        if channel == "invisible":
            continue
        nodes, log_share, shapes = _nodes(channel)
        position = np.interp(log_mass, nodes, np.arange(nodes.size))
        below = np.minimum(position.astype(int), nodes.size - 2)
        share = ratio * np.exp(np.interp(log_mass, nodes, log_share)) * (log_mass > nodes[0] - 1e-9)
        upper = share * (position - below)
        total += (share - upper)[:, None, None] * shapes[below] + upper[:, None, None] * shapes[below + 1]
    return total
