"""Rebuild datasets/deposition.npz by running the cascade. Needs SciPy and tqdm (the `spectra` extra)."""

from mcmc_driver.injection.cascade.transfer import transfer_table
from mcmc_driver.injection.deposition import DEPOSITED, LOST
from mcmc_driver.injection.spectra.grid import SPECIES
from mcmc_driver.storage import save_arrays, shipped, versions

if __name__ == "__main__":
    provenance = {
        "script": "scripts/build_deposition.py",
        "versions": versions("numpy", "scipy"),
        "species": SPECIES,
        "deposited": DEPOSITED,
        "lost": LOST,
    }
    save_arrays(shipped("deposition.npz"), "deposition", transfer_table(), provenance)
