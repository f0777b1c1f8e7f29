"""Rebuild datasets/background.npz, at the best fit in datasets/lcdm.npz. Needs the `scan` extra."""

from mcmc_driver.cmb.boltzmann import background_table
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.storage import load_arrays, save_arrays, shipped

if __name__ == "__main__":
    state, header = load_arrays(shipped("lcdm.npz"), "state")
    best_fit = state["centre"][: len(COSMOLOGY)]
    provenance = {
        "script": "scripts/build_background.py",
        **{key: header[key] for key in ("dataset", "versions", "class_settings")},
        "best_fit": dict(zip(COSMOLOGY, best_fit.tolist(), strict=True)),
    }
    save_arrays(shipped("background.npz"), "background", background_table(best_fit), provenance)
