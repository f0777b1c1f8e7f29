"""Rebuild datasets/held_out.parquet: exact labels of every family. Needs the `scan` extra and the Planck files."""

import argparse
from pathlib import Path

import pandas as pd

from mcmc_driver.scans.run import run_scan
from mcmc_driver.scans.settings import Settings
from mcmc_driver.scans.shipped import held_out_plan
from mcmc_driver.scans.table import write_labels
from mcmc_driver.storage import shipped

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/held_out"), help="where a run resumes from")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    print(run_scan(Settings(held_out_plan(), engine="newton", seed=16180), options.work, workers=options.workers))
    table = pd.read_parquet(options.work)
    write_labels(shipped("held_out.parquet"), table, {**table.attrs, "script": "scripts/build_held_out.py"})
