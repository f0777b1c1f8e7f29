"""Where a calibration of the response calls CLASS: first around ΛCDM, then at best fits where it errs most."""

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection.families import FAMILIES, heat_burst, log_uniform
from mcmc_driver.injection.history import History
from mcmc_driver.injection.recombination import CENTRES, depth_per_step, evolve, rough_limit, step_sources
from mcmc_driver.profiling.bulk import ResponseEngine
from mcmc_driver.profiling.visibility import Gas

#: Bursts are drawn most, since they tell the redshifts apart.
_SHARES = dict(annihilation=0.05, long_lived=0.1, short_lived=0.13, burst=0.35, power_law=0.08, smooth=0.13, mixed=0.16)
_CANDIDATES_PER_CALL = 4


def _random_history(rng: np.random.Generator) -> History:
    return FAMILIES[rng.choice(list(_SHARES), p=list(_SHARES.values()))](rng).history


def opening_call(index: int, centre: Array, basis: Array) -> tuple[Array, History]:
    """A cosmology within a few σ of ΛCDM's `centre`, and a history near the limit. Every eighth has no injection."""
    rng = np.random.default_rng([2101, index])
    history = _random_history(rng)
    history = history.scaled(rough_limit(step_sources(history)[None])[0])
    history = history.scaled(log_uniform(rng, 0.4, 3) if index % 8 else 0)
    cosmology = centre + basis @ rng.normal(size=centre.size) * rng.choice([0.7, 1.3, 2.0]) if index else centre.copy()
    earlier = rng.uniform(-3, 0) * (index % 2)
    # A_s makes up for the optical depth, which is 0.01 for each unit of z_reio.
    added = evolve(step_sources(history)[None])[0][0] @ (depth_per_step() * (CENTRES > 8) * (CENTRES < 500))
    cosmology[[3, 5]] += 1.5 * added + 0.018 * earlier, earlier
    return cosmology, history


def refining_calls(engine: ResponseEngine, count: int, highest: float, seed: int) -> list[tuple[Array, History]]:
    """`count` histories with δχ² up to `highest`, each with a cosmology near its best fit on `engine`."""
    rng, size = np.random.default_rng([10360, seed]), _CANDIDATES_PER_CALL * count
    histories = History.stack([heat_burst(rng) if i % 20 == 0 else _random_history(rng) for i in range(size)])
    levels = np.array([log_uniform(rng, *((1.5, 15) if i % 3 else (15, highest))) for i in range(size)])
    factors = engine.limits(histories, levels)
    histories = histories.scaled(np.nan_to_num(factors))
    gas = Gas.heated_by(step_sources(histories))
    # Another data set has other best fits, so the calls scatter by about 1σ, and by more for strong injection.
    scatter = rng.normal(size=(size, 6)) @ engine.landscape.basis.T * (1 + levels[:, None] / 400)
    cosmology = np.clip(engine.search(gas, quick=True)[0] + scatter, *engine.landscape.bounds)
    shortfall = engine.response.error(cosmology, gas) / np.maximum(1, np.sqrt(levels) / 2.5)
    usable = np.isfinite(shortfall * factors)
    weights = np.where(usable, np.minimum(shortfall, np.percentile(shortfall[usable], 85)), 0) ** 2
    candidates = list(histories)
    return [(cosmology[i], candidates[i]) for i in rng.choice(size, count, replace=False, p=weights / weights.sum())]
