"""MontePython's input files. It runs their lines as Python, so none holds a path or any other text of a user's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.boltzmann import MODEL, spectra_settings, stage_injection
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import InputError
from mcmc_driver.injection.history import History
from mcmc_driver.montepython.setup import Setup
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.storage import versions

#: The ω_cdm for which the table of deposition is written. `launch` makes up for the chain's own.
OMEGA_CDM = 0.12
_PLUGIN = """from montepython.likelihood_class import Likelihood

from mcmc_driver.montepython.plugin import Plugin


class dmlimits(Plugin, Likelihood):
    pass
"""


def write_inputs(folder: Path, setup: Setup, profiler: Profiler, history: History) -> None:
    """Make the empty `folder` a place to start MontePython in, with ``run.conf`` and ``run.param``."""
    # MontePython wants to see a CLASS folder, though it uses the classy that is installed.
    files = {"main/class.c": "", "include/common.h": f'#define _VERSION_ "v{versions("classy")["classy"]}"\n'}
    (folder / "python" / "build").mkdir(parents=True)
    injection = stage_injection(folder, history, OMEGA_CDM)
    files["run.conf"] = f"{setup.conf}\npath['cosmo'] = '.'\n"
    precision = profiler.boltzmann.precision
    if setup.param:
        defaults = "".join(
            f"data.cosmo_arguments.setdefault({_literal(k)}, {_literal(v)})\n" for k, v in precision.items()
        )
        files["run.param"] = f"{setup.param}\n{defaults}{_arguments(injection)}"
        if setup.covmat:
            files["run.covmat"] = setup.covmat
    else:
        in_class = MODEL | spectra_settings(profiler.likelihood.layout.l_max) | dict(precision) | injection
        files |= _own_likelihood(folder, profiler, _arguments(in_class))
        files["run.conf"] += "path['MontePython'] = 'plugin'\n"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _own_likelihood(folder: Path, profiler: Profiler, arguments: str) -> dict[str, str]:
    landscape, lines = profiler.engine.landscape, ["data.experiments = ['dmlimits']\n"]
    errors = np.linalg.norm(landscape.basis, axis=1)
    for index, name in enumerate(profiler.names):
        if not name.isidentifier():
            raise InputError(f"MontePython cannot take the parameter name {name!r}.")
        bounds = [float(bound) if np.isfinite(bound) else None for bound in landscape.bounds[:, index]]
        entry = [
            float(landscape.centre[index]),
            *bounds,
            float(errors[index]),
            1,
            "cosmo" if name in COSMOLOGY else "nuisance",
        ]
        lines.append(f"data.parameters[{name!r}] = {entry!r}\n")
    if profiler.dataset.surveys:
        np.save(folder / "fiducial.npy", profiler.fiducial(profiler.likelihood.layout))
    return {
        "run.param": "".join(lines) + arguments + "data.write_step = 1\n",
        "run.covmat": named_rows(profiler.names, landscape.basis @ landscape.basis.T),
        "dataset.json": json.dumps(asdict(profiler.dataset)),
        "plugin/likelihoods/__init__.py": "",
        "plugin/likelihoods/dmlimits/__init__.py": _PLUGIN,
        "plugin/likelihoods/dmlimits/dmlimits.data": f"dmlimits.use_nuisance = {[*profiler.likelihood.nuisance]}\n",
    }


def named_rows(names: Sequence[str], rows: Array) -> str:
    """MontePython's form for a covariance and for a best fit."""
    return f"# {', '.join(names)}\n" + "".join(" ".join(map(repr, row)) + "\n" for row in rows.tolist())


def _arguments(settings: Mapping[str, Any]) -> str:
    return "".join(f"data.cosmo_arguments[{_literal(key)}] = {_literal(value)}\n" for key, value in settings.items())


def _literal(value: Any) -> str:
    """MontePython cuts a line at ``#`` and looks for ``data.`` outside single quotes, so text has only plain signs."""
    if isinstance(value, str):
        return "'" + "".join(c if c.isalnum() or c in "_./, " else f"\\U{ord(c):08x}" for c in value) + "'"
    return repr(value)
