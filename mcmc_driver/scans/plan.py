"""The models and cross-sections behind the shipped labels."""

from dataclasses import dataclass

import numpy as np

from mcmc_driver.injection.annihilation import annihilation_history
from mcmc_driver.injection.channels import FIRST_NEUTRINO_GEV, MAX_MASS_GEV, MIN_MASS_GEV, THRESHOLD_GEV
from mcmc_driver.injection.history import STRENGTH_AT_LIMIT, History

PAPER_CHANNELS = ("ee", "bb", "WW", "mumu")
PAPER_MIXTURE = {"ee": 0.34, "bb": 0.22, "WW": 0.22, "mumu": 0.22}
_LIGHTEST_GEV = {name: mass for name, mass in THRESHOLD_GEV.items() if name != "invisible"} | {
    "nunu": FIRST_NEUTRINO_GEV
}

Model = tuple[dict[str, float], float]


@dataclass(frozen=True)
class Point:
    """One label to compute. `split` is ``train``, ``validation`` or ``test``, and no model is in two."""

    split: str
    branching: dict[str, float]
    mass_gev: float
    sigmav_cm3_s: float

    def history(self) -> History:
        return annihilation_history(self.branching, self.mass_gev, self.sigmav_cm3_s)


def shipped_plan() -> list[Point]:
    """The points of ``labels.parquet``."""
    return _test_points() + _corners() + _random_points(432)


def _random_points(count: int) -> list[Point]:
    """One point for each random model. Every eighth validates."""
    rng = np.random.default_rng(2101)
    splits = ["validation" if index % 8 == 7 else "train" for index in range(count)]
    return [_point(split, _random_model(rng), _times_limit(rng)) for split in splits]


def _corners() -> list[Point]:
    """The ends of the mass range, so that no model lies beyond the labels."""
    models = [({name: 1.0}, mass) for name in ("ee", "gammagamma") for mass in (THRESHOLD_GEV[name], MAX_MASS_GEV)]
    return [_point("train", model, times) for model in models for times in (9e-4, 0.5, 1, 1.7, 22)]


def _test_points() -> list[Point]:
    """Five points for each of 28 models, from which their exact limits follow."""
    rng = np.random.default_rng(10360)
    models: list[Model] = [(PAPER_MIXTURE, mass) for mass in (100.0, 1e3, 3e4)]
    models += [({"ee": 1.0}, 0.29), ({"ee": 1.0}, 290.0), ({"bb": 1.0}, 100.0)]
    models += [_pure(rng, channel) for channel in ("ee", "ee", "gammagamma", "gammagamma", "gammagamma", "pipi")]
    models += [_mixture(rng) for _ in range(16)]
    spans = ((0.02, 0.45), (0.7, 0.95), (1.0, 1.15), (1.3, 2.1), (2.5, 20))
    points = [_point("test", model, _log_uniform(rng, *span)) for model in models for span in spans]
    # A close ladder, whose distance from a smooth curve is the labels' scatter.
    return points + [_point("test", models[0], times) for times in np.linspace(0.5, 1.7, 17)]


def _point(split: str, model: Model, times_limit: float) -> Point:
    strength = float(annihilation_history(*model, 1.0).strength)
    return Point(split, *model, float(f"{times_limit * STRENGTH_AT_LIMIT / strength:.4g}"))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.4g}")


def _times_limit(rng: np.random.Generator) -> float:
    """Mostly near the limit, where δχ² matters most."""
    spans = ((8e-4, 0.2), (0.2, 0.6), (0.6, 2.2), (2.2, 15), (15, 22))
    return _log_uniform(rng, *spans[rng.choice(len(spans), p=(0.08, 0.12, 0.58, 0.17, 0.05))])


def _random_model(rng: np.random.Generator) -> Model:
    kind = rng.choice(["paper", "line", "other", "mixture"], p=(0.32, 0.36, 0.16, 0.16))
    if kind == "paper":
        return _pure(rng, str(rng.choice(PAPER_CHANNELS)))
    if kind == "line":
        # Every annihilation history is a sum of those of lines, which differ most below 100 GeV.
        return _pure(rng, str(rng.choice(["ee", "gammagamma"])), heaviest_gev=100)
    if kind == "other":
        return _pure(rng, str(rng.choice([name for name in _LIGHTEST_GEV if name not in PAPER_CHANNELS])))
    return _mixture(rng)


def _pure(rng: np.random.Generator, channel: str, heaviest_gev: float = MAX_MASS_GEV) -> Model:
    return {channel: 1.0}, _log_uniform(rng, _LIGHTEST_GEV[channel], heaviest_gev)


def _mixture(rng: np.random.Generator) -> Model:
    names: list[str] = []
    while len(names) < 2:
        mass = _log_uniform(rng, MIN_MASS_GEV, MAX_MASS_GEV)
        names = [name for name, lightest in _LIGHTEST_GEV.items() if lightest <= mass]
    chosen = rng.choice(names, min(len(names), int(rng.integers(2, 5))), replace=False).tolist()
    percent = 1 + rng.multinomial(100 - len(chosen), rng.dirichlet(np.ones(len(chosen))))
    return dict(zip(chosen, (percent / 100).tolist(), strict=True)), mass
