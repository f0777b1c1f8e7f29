"""The models and amplitudes behind the shipped labels."""

import numpy as np

from mcmc_driver.injection.channels import MAX_MASS_GEV, THRESHOLD_GEV
from mcmc_driver.injection.families import (
    PAPER_MIXTURE,
    SEEN,
    UNSEEN,
    Particle,
    log_uniform,
    random_mass,
    random_mixture,
    random_particle,
)
from mcmc_driver.injection.history import STRENGTH_AT_LIMIT
from mcmc_driver.injection.models import annihilation_history
from mcmc_driver.scans.plan import Group


def shipped_plan() -> tuple[Group, ...]:
    """The points of ``labels.parquet``, one in each group. No model is in two splits."""
    return (*_test_points(), *_corners(), *_random_points(432))


def held_out_plan() -> tuple[Group, ...]:
    """The points of ``held_out.parquet``, each of another random model. The counts are by times the limit."""
    plans = (
        ("test", SEEN, {0.4: 2, 1.0: 5, 1.4: 2, 1.8: 2, 3.0: 1, 6.0: 1}),
        ("test", UNSEEN, {0.5: 1, 1.0: 6}),
        ("validation", SEEN, {0.4: 1, 1.0: 2, 1.6: 1}),
    )
    return tuple(
        Group(family, count, (times,), split=split)
        for split, families, counts in plans
        for family in families
        for times, count in counts.items()
    )


def training_plan() -> tuple[Group, ...]:
    """The scan, on the response engine, that the shipped emulator learns from. Each family has three ladders."""
    counts = {"annihilation": 250, "long_lived": 150, "short_lived": 300, "burst": 1000, "power_law": 150}
    counts |= {"smooth": 1150, "mixed": 3000}
    ladders = ((0.15, 0.8, 1.4, 3, 7, 25), (0.35, 1, 1.8, 4, 11, 25), (0.55, 1.15, 2.3, 5, 16, 25))
    return tuple(Group(family, counts[family], ladder) for ladder in ladders for family in SEEN)


def _random_points(count: int) -> list[Group]:
    """One point for each random model. Every eighth validates."""
    rng = np.random.default_rng(2101)
    splits = ["validation" if index % 8 == 7 else "train" for index in range(count)]
    return [_point(split, random_particle(rng), _times_limit(rng)) for split in splits]


def _corners() -> list[Group]:
    """The ends of the mass range, so that no model lies beyond the labels."""
    models = [({name: 1.0}, mass) for name in ("ee", "gammagamma") for mass in (THRESHOLD_GEV[name], MAX_MASS_GEV)]
    return [_point("train", model, times) for model in models for times in (9e-4, 0.5, 1, 1.7, 22)]


def _test_points() -> list[Group]:
    """Five points for each of 28 models, from which their exact limits follow."""
    rng = np.random.default_rng(10360)
    models: list[Particle] = [(PAPER_MIXTURE, mass) for mass in (100.0, 1e3, 3e4)]
    models += [({"ee": 1.0}, 0.29), ({"ee": 1.0}, 290.0), ({"bb": 1.0}, 100.0)]
    models += [random_mass(rng, channel) for channel in ("ee", "ee", "gammagamma", "gammagamma", "gammagamma", "pipi")]
    models += [random_mixture(rng) for _ in range(16)]
    spans = ((0.02, 0.45), (0.7, 0.95), (1.0, 1.15), (1.3, 2.1), (2.5, 20))
    points = [_point("test", model, log_uniform(rng, *span)) for model in models for span in spans]
    # A close ladder, whose distance from a smooth curve is the labels' scatter.
    return points + [_point("test", models[0], times) for times in np.linspace(0.5, 1.7, 17)]


def _point(split: str, model: Particle, times_limit: float) -> Group:
    sigmav = times_limit * STRENGTH_AT_LIMIT / float(annihilation_history(*model, 1.0).strength)
    return Group("annihilation", 1, (float(f"{sigmav:.4g}"),), False, model[0], (model[1],), split=split)


def _times_limit(rng: np.random.Generator) -> float:
    """Mostly near the limit, where δχ² matters most."""
    spans = ((8e-4, 0.2), (0.2, 0.6), (0.6, 2.2), (2.2, 15), (15, 22))
    return log_uniform(rng, *spans[rng.choice(len(spans), p=(0.08, 0.12, 0.58, 0.17, 0.05))])
