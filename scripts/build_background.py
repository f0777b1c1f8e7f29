"""Fit ΛCDM to `planck2018`, and write datasets/background.npz. Needs the `scan` extra and the Planck files.

The fit is also left in the work folder, as the first rung of scripts/build_calibration.py.
"""

import argparse
from pathlib import Path

import numpy as np

from mcmc_driver.cmb.boltzmann import MODEL, PRECISION, Boltzmann, background_table
from mcmc_driver.cmb.likelihood import planck2018_likelihood
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.profiling.calibration import fit_lcdm
from mcmc_driver.profiling.newton import Newton
from mcmc_driver.storage import save_arrays, shipped, versions

#: Planck's published parameters with BAO (arXiv:1807.06209, Table 2), then A_planck.
START = np.array([0.02242, 0.11933, 67.66, 3.047, 0.9665, 7.82, 1.0])
FIRST_STEPS = np.array([1e-4, 2e-4, 0.1, 0.003, 0.002, 0.2, 0.001])

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build"))
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)

    likelihood = planck2018_likelihood()
    lcdm = fit_lcdm(Newton(likelihood, Boltzmann(likelihood.layout), np.diag(FIRST_STEPS)), START)
    provenance = {
        "script": "scripts/build_background.py",
        "dataset": "planck2018",
        "versions": versions("classy", "cobaya"),
        "class_settings": {**MODEL, **PRECISION},
        "best_fit": dict(zip(COSMOLOGY + likelihood.nuisance, lcdm.points[0].tolist(), strict=True)),
    }
    save_arrays(work / "lcdm.npz", "calibration", lcdm.arrays(), provenance)
    table = background_table(lcdm.points[0, : len(COSMOLOGY)])
    save_arrays(shipped("background.npz"), "background", table, provenance)
    print(provenance["best_fit"])
