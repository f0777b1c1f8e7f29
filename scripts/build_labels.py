"""Rebuild datasets/labels.parquet and datasets/calls.npz. Needs the `scan` extra and the Planck files."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from mcmc_driver.arrays import Array
from mcmc_driver.scans.run import run_scan
from mcmc_driver.scans.settings import Settings
from mcmc_driver.scans.shipped import shipped_plan
from mcmc_driver.scans.table import write_labels
from mcmc_driver.storage import load_arrays, save_arrays, shipped

#: Enough principal components to give back each call's χ² to about CLASS's own noise.
RANK = 40


def compact(labels: list[dict[str, Array]]) -> dict[str, Array]:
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
        "coefficients": (left * sizes)[:, :RANK].astype(np.float32),
        "components": (right * scale)[:RANK].astype(np.float32),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/labels"), help="where a run resumes from")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    print(run_scan(Settings(shipped_plan(), engine="newton", keep_calls=True), options.work, workers=options.workers))
    table = pd.read_parquet(options.work)
    provenance = {**table.attrs, "script": "scripts/build_labels.py"}
    write_labels(shipped("labels.parquet"), table, provenance)
    calls = [load_arrays(options.work / f"_calls-{point:08}.npz", "calls")[0] for point in table["point"]]
    save_arrays(shipped("calls.npz"), "calls", compact(calls), provenance | {"kind": "calls"})
