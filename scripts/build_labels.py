"""Rebuild datasets/labels.parquet and datasets/calls.npz. Needs the `scan` extra and the Planck files."""

import argparse
from pathlib import Path

from mcmc_driver.scans.plan import shipped_plan
from mcmc_driver.scans.run import run_plan
from mcmc_driver.storage import shipped

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/labels"), help="where a run resumes from")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    outputs = shipped("labels.parquet"), shipped("calls.npz")
    run_plan(shipped_plan(), *outputs, work=options.work, workers=options.workers, script="scripts/build_labels.py")
