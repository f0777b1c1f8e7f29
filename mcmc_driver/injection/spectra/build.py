"""Which masses the table of spectra holds, and which method fills each."""

import zlib
from pathlib import Path

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint, run_missing
from mcmc_driver.injection.channels import FIRST_NEUTRINO_GEV, MAX_MASS_GEV, THRESHOLD_GEV
from mcmc_driver.injection.spectra import analytic, pythia
from mcmc_driver.storage import load_arrays, save_arrays, versions

#: A channel with both methods is analytic up to the first mass and simulated from the second.
_LAST_ANALYTIC_GEV, _FIRST_SIMULATED_GEV = 1.0, 5.0
#: The neutrinos' share rises steeply at first, so its first nodes are close together.
_FIRST_NEUTRINO_STEPS = np.array([1, 1.14, 1.33, 1.6, 2, 2.6, 3.5, 4.8, 6.8])
#: Channels whose threshold is the mass of the product, near which the boost changes fast.
_AT_REST = ("mumu", "tautau", "tt", "WW", "ZZ", "hh", "pipi", "pi0pi0")


def _ladder(low: float, high: float, per_decade: float) -> Array:
    return np.geomspace(low, high, round(per_decade * np.log10(high / low)) + 1)


def analytic_masses(channel: str) -> Array:
    """The masses at which `channel` is tabulated from formulae."""
    if channel not in analytic.SPECTRUM:
        return np.empty(0)
    low = THRESHOLD_GEV[channel]
    high = _LAST_ANALYTIC_GEV if channel in pythia.PAIRS else MAX_MASS_GEV
    if channel in _AT_REST:
        return np.concatenate([_ladder(low, 2 * low, 40)[:-1], _ladder(2 * low, high, 6)])
    return _ladder(low, high, 3)


def simulated_masses(channel: str) -> Array:
    """The masses at which `channel` is tabulated from Pythia."""
    if channel not in pythia.PAIRS:
        return np.empty(0)
    if channel == "nunu":
        return np.concatenate([_FIRST_NEUTRINO_STEPS * FIRST_NEUTRINO_GEV, _ladder(1e3, MAX_MASS_GEV, 3)])
    low = _FIRST_SIMULATED_GEV if channel in analytic.SPECTRUM else THRESHOLD_GEV[channel]
    if channel in _AT_REST and channel not in analytic.SPECTRUM:
        return np.concatenate([low * np.array([1, 1.15, 1.5]), _ladder(2.5 * low, MAX_MASS_GEV, 2)])
    return _ladder(low, MAX_MASS_GEV, 2.5)


def _target_error(channel: str, mass_gev: float) -> float:
    if channel == "nunu":
        return 0.01  # the weak shower itself is less accurate than this
    # The nodes near a heavy particle's threshold are close together, so their noise would show as kinks.
    return 0.0015 if THRESHOLD_GEV[channel] > 50 and mass_gev < 2 * THRESHOLD_GEV[channel] else 0.003


def _simulate_node(path: Path, channel: str, mass_gev: float) -> None:
    seed = 1 + zlib.crc32(path.stem.encode()) % 899_999_999
    result = pythia.simulate(channel, mass_gev, seed=seed, target_error=_target_error(channel, mass_gev))
    record = {"mass_gev": mass_gev, "seed": seed, "events": result.events, "relative_error": result.error}
    save_arrays(path, "spectrum", {"spectrum": result.spectrum}, record)


def build_table(output: Path, work: Path, workers: int) -> None:
    """Write the table of all spectra to `output`. Simulations are kept in `work`, so a new run resumes."""
    method = fingerprint(versions("pythia8mc"), Path(pythia.__file__).read_bytes(), Path(__file__).read_bytes())
    tasks = {
        work / method / f"{channel}_{mass:.6g}.npz": (channel, float(mass))
        for channel in pythia.PAIRS
        for mass in simulated_masses(channel)
    }
    run_missing(_simulate_node, tasks, workers)
    arrays, records = {}, {}
    for channel in {**pythia.PAIRS, **analytic.SPECTRUM}:
        simulated = [load_arrays(path, "spectrum") for path, task in tasks.items() if task[0] == channel]
        spectra = [analytic.SPECTRUM[channel](mass) for mass in analytic_masses(channel)]
        arrays[channel] = np.array(spectra + [node["spectrum"] for node, _ in simulated], dtype=np.float32)
        arrays[f"{channel}_mass_gev"] = np.concatenate([analytic_masses(channel), simulated_masses(channel)])
        records[channel] = [record for _, record in simulated]
    provenance = {
        "script": "scripts/build_spectra.py",
        "versions": versions("pythia8mc", "numpy"),
        "pythia_settings": pythia.SETTINGS,
        "simulations": records,
    }
    save_arrays(output, "spectra", arrays, provenance)
