"""Random models of each kind, from which calibrations, scans and tests draw their histories."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.injection import shapes
from mcmc_driver.injection.channels import FIRST_NEUTRINO_GEV, MAX_MASS_GEV, MIN_MASS_GEV, THRESHOLD_GEV, ratios_text
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.injection.models import SHORTEST_LIFETIME_S, annihilation_history, decay_history, models

PAPER_CHANNELS = ("ee", "bb", "WW", "mumu")
PAPER_MIXTURE = {"ee": 0.34, "bb": 0.22, "WW": 0.22, "mumu": 0.22}
_LIGHTEST_GEV = {name: mass for name, mass in THRESHOLD_GEV.items() if name != "invisible"} | {
    "nunu": FIRST_NEUTRINO_GEV
}

#: Branching ratios and a mass in GeV.
Particle = tuple[dict[str, float], float]
Random = np.random.Generator


@dataclass(frozen=True)
class Model:
    """A history at unit amplitude, and what describes it in a table of labels."""

    columns: dict[str, Any]
    history: History
    #: The name of the amplitude's column.
    amplitude: str = "scale"


def annihilation(ratios: Mapping[str, float], mass_gev: float) -> Model:
    columns = {"family": "annihilation", "branching": ratios_text(ratios), "mass_GeV": mass_gev}
    return Model(columns, annihilation_history(ratios, mass_gev, 1.0), "sigmav_cm3_s")


def decay(ratios: Mapping[str, float], mass_gev: float, lifetime_s: float) -> Model:
    columns = {"family": "decay", "branching": ratios_text(ratios), "mass_GeV": mass_gev, "lifetime_s": lifetime_s}
    return Model(columns, decay_history(ratios, mass_gev, lifetime_s), "fraction")


def log_uniform(rng: Random, low: float, high: float) -> float:
    """A number of four digits, so that a table's text gives it exactly."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.4g}")


def random_particle(rng: Random) -> Particle:
    kind = rng.choice(["paper", "line", "other", "mixture"], p=(0.32, 0.36, 0.16, 0.16))
    if kind == "paper":
        return random_mass(rng, str(rng.choice(PAPER_CHANNELS)))
    if kind == "line":
        # Every particle's history is a sum of those of lines, which differ most below 100 GeV.
        return random_mass(rng, str(rng.choice(["ee", "gammagamma"])), heaviest_gev=100)
    if kind == "other":
        return random_mass(rng, str(rng.choice([name for name in _LIGHTEST_GEV if name not in PAPER_CHANNELS])))
    return random_mixture(rng)


def random_mass(rng: Random, channel: str, heaviest_gev: float = MAX_MASS_GEV) -> Particle:
    return {channel: 1.0}, log_uniform(rng, _LIGHTEST_GEV[channel], heaviest_gev)


def random_mixture(rng: Random) -> Particle:
    names: list[str] = []
    while len(names) < 2:
        mass = log_uniform(rng, MIN_MASS_GEV, MAX_MASS_GEV)
        names = [name for name, lightest in _LIGHTEST_GEV.items() if lightest <= mass]
    chosen = rng.choice(names, min(len(names), int(rng.integers(2, 5))), replace=False).tolist()
    percent = 1 + rng.multinomial(100 - len(chosen), rng.dirichlet(np.ones(len(chosen))))
    return dict(zip(chosen, (percent / 100).tolist(), strict=True)), mass


def _decay(shortest_s: float, longest_s: float, rng: Random) -> Model:
    ratios, half_mass = random_particle(rng)
    return decay(ratios, 2 * half_mass, log_uniform(rng, shortest_s, longest_s))


def _shape(family: str, history: Callable[..., History], **values: float) -> Model:
    text = ",".join(f"{name}={value:g}" for name, value in values.items())
    return Model({"family": family, "shape": text}, history(**values))


def _burst(rng: Random) -> Model:
    # Half of them fall near recombination, where the CMB's response changes fastest.
    z = log_uniform(rng, 10, 500) if rng.random() < 0.5 else log_uniform(rng, 500, 1350)
    width = log_uniform(rng, 0.04, 0.5 if z < 500 else 0.25)
    return _shape("burst", shapes.burst, z=z, width=width, heat_ratio=log_uniform(rng, 0.05, 20))


def _power_law(rng: Random) -> Model:
    index = round(rng.uniform(-3.5, 4), 3)
    return _shape("power_law", shapes.power_law, index=index, heat_ratio=log_uniform(rng, 0.05, 20))


def _smooth_history(seed: float) -> History:
    rng, log_z = np.random.default_rng(int(seed)), np.log(ONE_PLUS_Z)

    def wiggles(size: float) -> Array:
        waves = rng.normal(size=(12, 1)) / log_uniform(rng, 0.25, 1.5) * log_z + rng.uniform(0, 2 * np.pi, (12, 1))
        return np.exp(size * np.cos(waves).sum(axis=0) / np.sqrt(6))

    dxe_dz = (ONE_PLUS_Z / 600) ** rng.uniform(-3, 2) * wiggles(rng.uniform(0.3, 2))
    return shapes.on_the_spot(dxe_dz, log_uniform(rng, 0.1, 10) * wiggles(rng.uniform(0, 1.2)))


def heat_burst(rng: Random) -> History:
    """Heat alone reaches the limit only while recombination is under way."""
    return shapes.burst(log_uniform(rng, 350, 1250), log_uniform(rng, 0.05, 0.3), log_uniform(rng, 300, 1e5))


def _mixed_history(seed: float) -> History:
    """Two to four histories of like strength, each with its heat raised, lowered or taken away."""
    from mcmc_driver.injection.recombination import sensitivity  # SciPy is slow to import

    rng, total = np.random.default_rng(int(seed)), np.zeros((2, ONE_PLUS_Z.size))
    for share in rng.dirichlet(np.ones(rng.integers(2, 5))):
        kind = rng.choice(["annihilation", "burst", "power_law", "smooth", "heat"], p=(0.1, 0.5, 0.15, 0.15, 0.1))
        part = heat_burst(rng) if kind == "heat" else FAMILIES[kind](rng).history
        warmth = 1 if kind == "heat" else log_uniform(rng, 0.3, 3) * (rng.random() > 0.15)
        terms = np.array([part.dxe_dz, warmth * part.dtg_dz_k])
        total += share * terms / np.vdot(terms, sensitivity())
    return History(ONE_PLUS_Z - 1, *total)


def _with_sigmav(family: str, factor: Callable[..., Array], rng: Random, **values: float) -> Model:
    """A random particle whose ⟨σv⟩ has the `factor` of 1+z and `values`."""
    ratios, mass_gev = random_particle(rng)
    history = models(ratios, mass_gev, sigmav_of_z=lambda z: factor(1 + z, **values)).history(1)
    shaped = _shape(family, lambda **_: history, **values)
    return replace(shaped, columns=annihilation(ratios, mass_gev).columns | shaped.columns)


def _sommerfeld(rng: Random) -> Model:
    """⟨σv⟩ ∝ 1/v or 1/v², with v ∝ 1+z, until it saturates."""
    values = {"index": int(rng.integers(1, 3)), "z": log_uniform(rng, 15, 800)}
    return _with_sigmav("sommerfeld", lambda scale, index, z: np.hypot(scale / z, 1) ** -index, rng, **values)


def _resonance(rng: Random) -> Model:
    """A Breit-Wigner peak in v², which the dark matter passes as it cools."""
    values = {"z": log_uniform(rng, 60, 1200), "width": log_uniform(rng, 0.2, 1)}
    return _with_sigmav("resonance", lambda scale, z, width: np.hypot((scale / z) ** 2 - 1, width) ** -2, rng, **values)


def _haloes(rng: Random) -> Model:
    """A boost that sets in as haloes form."""
    values = {"z": log_uniform(rng, 20, 80), "boost": log_uniform(rng, 1e7, 1e9)}
    return _with_sigmav(
        "haloes", lambda scale, z, boost: 1 + boost * np.exp(-((scale / z) ** 2)) / scale**3, rng, **values
    )


def _switch(rng: Random) -> Model:
    """Injection that is switched on and off abruptly."""
    start = log_uniform(rng, 60, 1500)
    values = {"start": start, "end": round(start / log_uniform(rng, 1.5, 10), 1), "index": round(rng.uniform(-2, 1), 2)}

    def history(start: float, end: float, index: float) -> History:
        return shapes.on_the_spot((ONE_PLUS_Z / start) ** index * (end < ONE_PLUS_Z) * (start > ONE_PLUS_Z), 1)

    return _shape("switch", history, **values)


#: What draws a random model of each family.
FAMILIES: dict[str, Callable[[Random], Model]] = {
    "annihilation": lambda rng: annihilation(*random_particle(rng)),
    "long_lived": partial(_decay, 1e18, 1e26),
    "short_lived": partial(_decay, SHORTEST_LIFETIME_S, 1e18),
    "burst": _burst,
    "power_law": _power_law,
    "smooth": lambda rng: _shape("smooth", _smooth_history, seed=int(rng.integers(10**6))),
    "mixed": lambda rng: _shape("mixed", _mixed_history, seed=int(rng.integers(10**6))),
    "sommerfeld": _sommerfeld,
    "resonance": _resonance,
    "haloes": _haloes,
    "switch": _switch,
}
#: The families that no shipped calibration or network has seen, and the others.
UNSEEN = ("sommerfeld", "resonance", "haloes", "switch")
SEEN = tuple(family for family in FAMILIES if family not in UNSEEN)
