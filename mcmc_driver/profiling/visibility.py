"""What the response sees of a cosmology and a history: the change in the visibility function, above all.

The spectra are nearly a quadratic form in the visibility g = dτ/dz exp(−τ), whatever caused it, so reionisation
and injection are features of one kind. Each feature is of order 1 near Planck's limit.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.recombination import CENTRES, STEP, depth_per_step, epochs, evolve

#: A step in each cosmological parameter but z_reio, about Planck's error.
_STEPS = np.array([1.4e-4, 1e-3, 0.45, 0.015, 0.004])
#: Scattering below this redshift dims all small scales alike.
_SCREEN = int(np.searchsorted(CENTRES, 200))


def _bumps(position: Array) -> Array:
    """[step, bump]: Gaussians one unit of `position` apart that sum to 1."""
    bumps = np.exp(-0.5 * ((position[:, None] - np.arange(position[0], position[-1] - 1)) / 0.8) ** 2)
    return bumps / bumps.sum(axis=1, keepdims=True)


_VISIBILITY_BUMPS = _bumps(np.log(CENTRES) / 0.4 + CENTRES / 110) / 0.004
_HEAT_BUMPS = _bumps(np.log(CENTRES) / 1.5 + CENTRES / 300) / 0.004
#: Diffusion damping depends on x_e where the visibility is still nil.
_DAMPING_BUMPS = np.exp(-0.5 * ((CENTRES[:, None] - np.arange(900, 1650, 100)) / 80) ** 2) * STEP * CENTRES[:, None]


@dataclass(frozen=True)
class Gas:
    """The change in x_e [history, step], and the features [history, feature] that no cosmological parameter moves."""

    extra: Array
    fixed: Array

    @classmethod
    def heated_by(cls, sources: Array) -> "Gas":
        """From `recombination.step_sources` [history, term, step]."""
        extra, unheated = np.split(evolve(np.concatenate([sources, sources * [[1], [0]]]))[0], 2)
        # Heat acts through the recombination coefficient, which the three-level atom has to a few per cent only.
        visible = depth_per_step() * np.exp(-np.cumsum(depth_per_step() * epochs().x_e))
        return cls(
            extra, np.hstack([extra / epochs().x_e @ _DAMPING_BUMPS, (extra - unheated) * visible @ _HEAT_BUMPS])
        )

    def __getitem__(self, rows: Array) -> "Gas":
        return Gas(self.extra[rows], self.fixed[rows])

    def saturates(self, z_reio: Array) -> Array:
        """Whether the injection ionises all hydrogen that would be neutral. CLASS would go on beyond x_e = 1."""
        neutral = epochs().neutral_hydrogen_cm3 / epochs().hydrogen_cm3
        counts = (neutral > 0.05) & (z_reio[:, None] < CENTRES - 1)
        return np.max(counts * self.extra / neutral, axis=1) > 0.99


def _transmission(z_reio: Array, extra: Array | float) -> Array:
    """exp(−τ) from z = 2 to the far edge of each step, with CLASS's tanh for reionisation."""
    scale = 1 + z_reio[..., None]
    ionised = np.tanh((scale - CENTRES**1.5 / np.sqrt(scale)) / 0.75) + 1
    x_e = epochs().x_e + extra
    ionised *= (x_e - 1 - epochs().helium_per_hydrogen) * depth_per_step() / 2
    ionised -= x_e * depth_per_step()
    return np.exp(np.cumsum(ionised, axis=-1))


@cache
def _reference(z_reio: float) -> Array:
    return _transmission(np.array(z_reio), 0.0)


def features(cosmology: Array, gas: Gas, centre: Array) -> tuple[Array, Array, Array]:
    """For `cosmology` [history, trial, parameter], as changes from ΛCDM at `centre`: the features, the same with
    the late screen of electrons taken out of the visibility, and what that screen lets through.
    """
    transmission, reference = _transmission(cosmology[..., 5], gas.extra[:, None]), _reference(float(centre[5]))
    screen = transmission[..., _SCREEN, None] / reference[_SCREEN]
    # Summed by parts, the visibility's bumps are those of the transmission.
    by_parts = np.diff(_VISIBILITY_BUMPS, axis=0, append=0)
    seen, usual = transmission @ by_parts + _VISIBILITY_BUMPS[0], reference @ by_parts + _VISIBILITY_BUMPS[0]
    fixed = np.broadcast_to(gas.fixed[:, None], (*cosmology.shape[:-1], gas.fixed.shape[-1]))
    rest = np.concatenate([(cosmology[..., :5] - centre[:5]) / _STEPS, np.log(screen) / 0.007, fixed], axis=-1)
    return np.concatenate([rest, seen - usual], -1), np.concatenate([rest, seen / screen - usual], -1), screen[..., 0]
