"""Computing the labels of a plan, and keeping what each call of CLASS gave."""

import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint, run_missing
from mcmc_driver.cmb.boltzmann import MODEL, PRECISION
from mcmc_driver.injection.channels import ratios_text
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.scans.plan import Point
from mcmc_driver.scans.table import write_labels
from mcmc_driver.storage import load_arrays, save_arrays, shipped, versions

#: Enough principal components to give back each call's χ² to about CLASS's own noise.
_RANK = 40

_profiler = cache(Profiler)


def _label(path: Path, history: History) -> None:
    started = time.perf_counter()
    label = _profiler().label(history)
    record = {
        "delta_chi2": label.delta_chi2,
        "converged": bool(label.converged),
        "class_calls": len(label.calls),
        "seconds": time.perf_counter() - started,
        **label.details(),
    }
    calls = {name: np.array([getattr(call, name) for call in label.calls]) for name in ("cosmology", "theory", "x_e")}
    save_arrays(path, "label", calls, {"record": record})


def run_plan(plan: list[Point], labels: Path, calls: Path, *, work: Path, workers: int, script: str) -> None:
    """Write the table of `labels` and the file of `calls`. Each label is kept in `work`, so a new run resumes."""
    histories = [point.history() for point in plan]
    engine = fingerprint(MODEL, PRECISION, versions("classy", "cobaya"), shipped("calibration.npz").read_bytes())
    terms = [np.array([history.dxe_dz, history.dtg_dz_k], dtype=np.float32) for history in histories]
    paths = [work / engine / f"{fingerprint(values.tobytes())}.npz" for values in terms]
    _profiler()  # stop here if the likelihood's files are missing
    run_missing(_label, {path: (history,) for path, history in zip(paths, histories, strict=True)}, workers)
    results = [load_arrays(path, "label") for path in paths]
    rows = [
        _row(point, history, found["record"])
        for point, history, (_, found) in zip(plan, histories, results, strict=True)
    ]
    provenance = {
        "script": script,
        "dataset": Profiler.dataset,
        "engine": "newton",
        "class_settings": {**MODEL, **PRECISION},
        "lcdm_chi2": _profiler().lcdm_chi2,
        "versions": versions("classy", "cobaya"),
    }
    write_labels(labels, rows, (ONE_PLUS_Z - 1).tolist(), provenance)
    save_arrays(calls, "calls", _compact([arrays for arrays, _ in results]), provenance)


def _row(point: Point, history: History, record: dict[str, Any]) -> dict[str, Any]:
    return {
        "split": point.split,
        "branching": ratios_text(point.branching),
        "mass_GeV": point.mass_gev,
        "sigmav_cm3_s": point.sigmav_cm3_s,
        **record,
        "dxe_dz": history.dxe_dz.astype(np.float32),
        "dTg_dz": history.dtg_dz_k.astype(np.float32),
    }


def _compact(labels: list[dict[str, Array]]) -> dict[str, Array]:
    """All calls, with theory ≈ mean + coefficients @ components, and the row of the table that made each."""
    joined = {name: np.concatenate([label[name] for label in labels]) for name in labels[0]}
    mean, scale = joined["theory"].mean(axis=0), joined["theory"].std(axis=0)
    standard = (joined["theory"] - mean) / np.where(scale > 0, scale, 1)
    left, sizes, right = np.linalg.svd(standard, full_matrices=False)
    return {
        "row": np.repeat(np.arange(len(labels)), [len(label["theory"]) for label in labels]),
        "cosmology": joined["cosmology"],
        "x_e": joined["x_e"].astype(np.float32),
        "mean": mean,
        "coefficients": (left * sizes)[:, :_RANK].astype(np.float32),
        "components": (right * scale)[:_RANK].astype(np.float32),
    }
