"""Rebuild datasets/lcdm.npz, the ΛCDM fit to `planck2018`. Needs the `scan` extra and the Planck files."""

import numpy as np

from mcmc_driver.cmb.boltzmann import PRECISION, Boltzmann
from mcmc_driver.cmb.experiments import PLANCK2018
from mcmc_driver.cmb.loading import load_likelihood
from mcmc_driver.profiling.exact import class_setup
from mcmc_driver.profiling.minimise import rough_landscape
from mcmc_driver.profiling.newton import Newton
from mcmc_driver.storage import save_arrays, shipped

#: Planck's published parameters with BAO (arXiv:1807.06209, Table 2).
START = np.array([0.02242, 0.11933, 67.66, 3.047, 0.9665, 7.82])

if __name__ == "__main__":
    likelihood = load_likelihood(PLANCK2018)
    boltzmann = Boltzmann(likelihood.layout, progress=True)
    engine, fit = Newton(likelihood, boltzmann, rough_landscape(START, likelihood)).surveyed()
    call = fit.calls[-1]
    state = {
        "centre": fit.point,
        "basis": engine.landscape.basis,
        "lcdm_cosmology": call.cosmology,
        "lcdm_theory": call.theory,
    }
    provenance = {"script": "scripts/build_lcdm.py", "dataset": PLANCK2018.name, **class_setup(PRECISION)}
    save_arrays(shipped("lcdm.npz"), "state", state, provenance)
