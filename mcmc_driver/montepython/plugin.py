"""A data set of ours as a likelihood of MontePython's. It runs inside MontePython, in the folder of `inputs`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.cmb.experiments import DataSet, Survey
from mcmc_driver.cmb.loading import load_likelihood


class Plugin:
    """Goes before MontePython's ``Likelihood`` among a class's bases."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        found = json.loads(Path("dataset.json").read_text(encoding="utf-8"))
        dataset = DataSet(**found | {"surveys": tuple(Survey(**survey) for survey in found["surveys"])})
        self.likelihood = load_likelihood(dataset, lambda _: np.load("fiducial.npy"))

    def loglkl(self, cosmo: Any, data: Any) -> float:
        nuisance = np.array([data.mcmc_parameters[name]["current"] for name in self.likelihood.nuisance])
        parts = self.likelihood.parts(self.likelihood.layout.read(cosmo), nuisance)
        if data.command_line.display_each_chi2:
            for name, chi2 in parts.items():
                print(f"-> for {name} : chi2eff= {chi2!r}")
        return max(-sum(parts.values()) / 2, data.boundary_loglike)
