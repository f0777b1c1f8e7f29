"""Rebuild datasets/spectra.npz with Pythia 8. Needs the `spectra` extra."""

import argparse
from pathlib import Path

from mcmc_driver.injection.spectra.build import build_table
from mcmc_driver.storage import shipped

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/spectra"), help="where a run resumes from")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    build_table(shipped("spectra.npz"), options.work, options.workers)
