"""Rebuild datasets/calibration.npz, the Newton engine's starting points. Run build_background.py first."""

import argparse
from pathlib import Path

from mcmc_driver.cmb.boltzmann import PRECISION, Boltzmann
from mcmc_driver.cmb.likelihood import planck2018_likelihood
from mcmc_driver.injection.annihilation import unit_histories
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.profiling.calibration import Calibration, climb, tilt
from mcmc_driver.profiling.newton import Newton
from mcmc_driver.storage import load_arrays, save_arrays, shipped, versions

#: About 3, 10 and 25 times Planck's limit.
STRENGTHS = (3e-6, 1e-5, 2.6e-5)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build"))
    lcdm = Calibration(**load_arrays(parser.parse_args().work / "lcdm.npz", "calibration")[0])

    likelihood = planck2018_likelihood()
    engine = Newton(likelihood, Boltzmann(likelihood.layout), lcdm.basis)
    shape = History(ONE_PLUS_Z - 1, *unit_histories()[-1])
    calibration = tilt(engine, climb(engine, lcdm, shape, STRENGTHS), shape)
    provenance = {
        "script": "scripts/build_calibration.py",
        "dataset": "planck2018",
        "versions": versions("classy", "cobaya"),
        "precision": PRECISION,
        "shape": "annihilation to photons of the highest energy in the transfer table",
    }
    save_arrays(shipped("calibration.npz"), "calibration", calibration.arrays(), provenance)
