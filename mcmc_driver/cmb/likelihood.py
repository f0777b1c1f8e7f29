"""Any block of Cobaya likelihoods, as a function of a theory vector and the nuisance parameters."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from cobaya.component import ComponentNotInstalledError
from cobaya.model import get_model
from cobaya.theory import Theory as CobayaTheory
from cobaya.tools import resolve_packages_path

from mcmc_driver.arrays import Array
from mcmc_driver.cmb import planck2018
from mcmc_driver.cmb.theory import Layout, Theory, spectrum_factor
from mcmc_driver.errors import SetupError
from mcmc_driver.injection.constants import C_CM_S


class GivenTheory(CobayaTheory):
    """Stands where Cobaya expects a Boltzmann code: learns what is needed, and serves `current`."""

    layout = Layout(0, ())
    current: Theory

    def must_provide(self, **requirements: Any) -> None:
        redshifts = set(self.layout.redshifts)
        for name in ("angular_diameter_distance", "Hubble"):
            redshifts.update(np.ravel(requirements.get(name, {}).get("z", [])).tolist())
        l_max = max(self.layout.l_max, *requirements.get("Cl", {}).values(), 0)
        self.layout = Layout(int(l_max), tuple(sorted(redshifts)))

    def get_can_provide_params(self) -> list[str]:
        return ["rdrag"]

    def get_param(self, p: str) -> float:
        return self.current.drag_horizon_mpc

    def get_Cl(self, ell_factor: bool = False) -> dict[str, Array]:
        if ell_factor:
            return self.current.spectra
        return {
            name: np.append(0, spectrum[1:] / spectrum_factor(name, self.layout.l_max)[1:])
            for name, spectrum in self.current.spectra.items()
        }

    def get_angular_diameter_distance(self, z: Array) -> Array:
        return self.current.angular_distance_mpc[self._rows(z)]

    def get_Hubble(self, z: Array, units: str = "km/s/Mpc") -> Array:
        return self.current.hubble_km_s_mpc[self._rows(z)] * {"km/s/Mpc": 1, "1/Mpc": 1e5 / C_CM_S}[units]

    def _rows(self, z: Array) -> Array:
        return np.searchsorted(self.layout.redshifts, np.atleast_1d(z))


@contextmanager
def _own_logging() -> Iterator[None]:
    """Take back the root logger and the exception hook, which Cobaya sets for the whole program."""
    before = logging.root.level, logging.root.handlers.copy(), sys.excepthook
    try:
        yield
    finally:
        level, logging.root.handlers, sys.excepthook = before
        logging.root.setLevel(level)


class Likelihood:
    """χ² = −2 ln L of the Cobaya likelihoods in `block`, with the priors on their nuisance parameters."""

    def __init__(self, block: Mapping[str, Any], packages_path: str | None = None) -> None:
        info: Any = {
            "likelihood": dict(block),
            "theory": {"given": {"external": GivenTheory, "input_params": ["unused"]}},
            "params": {"unused": 0},  # Cobaya refuses a theory without a parameter
            "packages_path": packages_path,
            "debug": logging.CRITICAL,
        }
        with _own_logging():
            self._model: Any = get_model(info)
        self._theory = self._model.theory["given"]
        self.layout: Layout = self._theory.layout
        #: The names of the nuisance parameters.
        self.nuisance: tuple[str, ...] = tuple(self._model.parameterization.sampled_params())

    def parts(self, theory: Array, nuisance: Array) -> dict[str, float]:
        """The χ² of each likelihood, and of the prior, which is not normalised to zero at its peak."""
        self._theory.current = self.layout.unpack(theory)
        values = self._model.parameterization.to_input(nuisance)
        parts = {
            name: -2 * float(part.logp(**{key: values[key] for key in part.input_params}))
            for name, part in self._model.likelihood.items()
        }
        return {**parts, "prior": -2 * float(self._model.prior.logp(nuisance))}


def planck2018_likelihood() -> Likelihood:
    """Load `planck2018` from Cobaya's packages path."""
    advice = (
        f"Fetch them with: cobaya-install {' '.join(planck2018.INSTALLABLE)} --packages-path FOLDER "
        "(or set COBAYA_PACKAGES_PATH to a folder that has them)."
    )
    path = resolve_packages_path()
    if not path:
        raise SetupError(f"The Planck and BAO data files are not installed. {advice}")
    try:
        return Likelihood(planck2018.BLOCK, path)
    except ComponentNotInstalledError:
        raise SetupError(f"Some Planck or BAO data files are missing from {path}. {advice}") from None
