"""From a data set to its likelihood, and fetching the files that it reads."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from cobaya.component import ComponentNotInstalledError
from cobaya.install import install
from cobaya.log import LoggedError
from cobaya.tools import resolve_packages_path

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.experiments import LOW_TEMPERATURE, PRESETS, SIMALL, DataSet
from mcmc_driver.cmb.forecast import forecast_block
from mcmc_driver.cmb.likelihood import Likelihood, own_logging
from mcmc_driver.cmb.planck2018 import LowTemperature, SmoothSimAll
from mcmc_driver.cmb.theory import Layout
from mcmc_driver.errors import InputError, SetupError

_OURS = {LOW_TEMPERATURE: (LOW_TEMPERATURE, LowTemperature), SIMALL: ("lowl_EE", SmoothSimAll)}


def load_likelihood(dataset: DataSet, fiducial: Callable[[Layout], Array] | None = None) -> Likelihood:
    """The likelihood of `dataset`. A forecast observes the theory vector that `fiducial` gives for a layout."""
    block = {}
    for name, options in dataset.likelihood.items():
        if name in _OURS:
            block[_OURS[name][0]] = {**(options or {}), "external": _OURS[name][1]}
        else:
            block[name] = options
    if dataset.surveys:
        assert fiducial
        layout = Layout(max(survey.l_max for survey in dataset.surveys), ())
        block |= forecast_block(dataset.surveys, layout.unpack(fiducial(layout)))
    path = resolve_packages_path()
    option = "" if dataset.name == "planck2018" else f" --dataset {dataset.name if dataset.name in PRESETS else 'FILE'}"
    advice = f"Fetch them with: dmlimits fetch{option} (or set COBAYA_PACKAGES_PATH to a folder that has them)."
    if not path and dataset.likelihood and dataset.name in PRESETS:
        raise SetupError(f"The data files of {dataset.name} are not installed. {advice}")
    try:
        likelihood = Likelihood(block, path, dataset.params, dataset.prior)
    except ComponentNotInstalledError:
        raise SetupError(f"Some data files of {dataset.name} are missing from {path or 'here'}. {advice}") from None
    except LoggedError as error:
        raise InputError(
            f"Cobaya cannot use the data set {dataset.name}: {' '.join(str(error).split())} "
            "A likelihood may read lensed spectra, distances, H0 and rdrag, and params has nuisance parameters only."
        ) from None
    if not likelihood.layout.l_max:
        raise InputError(f"The data set {dataset.name} has no CMB likelihood, so it cannot see an injection.")
    return likelihood


def fetch(dataset: DataSet, folder: Path | None = None) -> Path:
    """Have Cobaya's installer put the files of `dataset` into `folder`, and remember that as its packages path."""
    folder = folder or Path(resolve_packages_path() or Path.home() / "cobaya_packages")
    block = {name: options for name, options in dataset.likelihood.items() if name != LOW_TEMPERATURE}
    if not block:
        raise InputError(f"The data set {dataset.name} needs no files.")
    with own_logging(), redirect_stdout(sys.stderr):
        try:
            install({"likelihood": block}, path=str(folder))
        except LoggedError as error:
            raise SetupError(f"Cobaya's installer failed: {' '.join(str(error).split())}") from None
    return folder
