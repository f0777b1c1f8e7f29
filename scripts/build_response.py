"""Rebuild datasets/response.npz, the response engine's calibration. Needs the `scan` extra."""

import argparse
from pathlib import Path

from mcmc_driver.profiling.calibration import calibrate
from mcmc_driver.storage import shipped

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/response"), help="where a run resumes from")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    response = calibrate(options.work, workers=options.workers)
    response.save(shipped("response.npz"), {"script": "scripts/build_response.py"})
