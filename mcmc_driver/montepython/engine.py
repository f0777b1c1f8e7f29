"""The MontePython engine: Metropolis chains, cooled step by step towards the minimum."""

import json
import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.batch import fingerprint
from mcmc_driver.cmb.boltzmann import run_guarded
from mcmc_driver.errors import ComputationError, InputError
from mcmc_driver.injection.history import NO_INJECTION, History
from mcmc_driver.montepython.chains import Best, best_in, least
from mcmc_driver.montepython.inputs import OMEGA_CDM, named_rows, write_inputs
from mcmc_driver.montepython.setup import Setup
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.profiling.label import Label

#: At a temperature T a chain in d parameters stays about d T above the minimum of χ², and jumps by 2.4 √T σ.
TEMPERATURES = (0.2, 0.07, 0.025, 0.01, 0.004)


class MontePython:
    """Runs the chains of `setup` in folders under `work`, on its own likelihoods or on that of `profiler`."""

    def __init__(self, setup: Setup, profiler: Profiler, work: Path, state: Mapping[str, Array] | None = None) -> None:
        self.setup, self.profiler, self.work, self._state = setup, profiler, work, state or {}

    @cached_property
    def lcdm(self) -> Label:
        if "montepython_lcdm" in self._state:
            return Label(**json.loads(str(self._state["montepython_lcdm"])))
        label = self.cool(NO_INJECTION, {} if self.setup.param else self._guess(NO_INJECTION))
        if label.problem:
            raise ComputationError(f"ΛCDM could not be fitted: {label.problem}.")
        return replace(label, delta_chi2=0.0)

    def state(self) -> dict[str, Array]:
        shared = self.profiler.guide.state() if self.setup.param else self.profiler.state()
        return shared | {"montepython_lcdm": np.array(json.dumps(asdict(self.lcdm)))}

    def limits(self, histories: History) -> Array:
        return self.profiler.limits(histories)

    def labels(self, histories: History) -> list[Label]:
        found = (self.cool(one, self.lcdm.best_fit if self.setup.param else self._guess(one)) for one in histories)
        return [replace(label, delta_chi2=sum(label.chi2.values()) - sum(self.lcdm.chi2.values())) for label in found]

    def _guess(self, history: History) -> dict[str, float]:
        return dict(zip(self.profiler.names, self.profiler.start(history)[0].tolist(), strict=True))

    def prepare(self, history: History) -> Path:
        """A new folder with the input for `history`. An old ``log.param`` would override it."""
        self.work.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{fingerprint(history.dxe_dz.tobytes())[:8]}-", dir=self.work))
        write_inputs(folder, self.setup, self.profiler, history)
        return folder

    def evaluate(self, folder: Path, name: str, point: Mapping[str, float]) -> dict[str, float]:
        """The χ² of each likelihood at `point`, with all its digits, from a run called `name`."""
        output = self._run(folder, name, point, "-N", "1", "-f", "0", "--display-each-chi2")
        parts = {match[1]: float(match[2]) for match in re.finditer(r"-> for +(\S+) :.*chi2eff= *(\S+)", output)}
        if not self.setup.param:
            parts.pop("dmlimits", None)
        if not parts:
            raise ComputationError(f"CLASS failed in MontePython. See {folder / name}.log")
        return parts

    def cool(self, history: History, start: Mapping[str, float]) -> Label:
        """The best fit that chains from `start` find. Its `delta_chi2` is left empty."""
        folder = self.prepare(history)
        # A chain leaves its start without looking at it.
        searches = [Best(sum(self.evaluate(folder, "start", start).values()), dict(start), np.inf)] if start else []
        # The user's own parameters start farther from the best fit, so their chains begin unchilled.
        temperatures = (1.0, *TEMPERATURES) if self.setup.param else TEMPERATURES
        for temperature in temperatures:
            name, jump = f"T{temperature:g}", f"{2.4 * np.sqrt(temperature):.3g}"
            options = "-N", str(self.setup.steps), "-T", str(temperature), "-f", jump, "--silent"
            self._run(folder, name, least(searches).parameters if searches else {}, *options)
            try:
                searches.append(best_in(folder / name, temperature))
            except InputError as error:
                raise ComputationError(str(error)) from None
        best = replace(least(searches), earlier_chi2=least(searches[:-1]).chi2)
        calls = len(temperatures) * (self.setup.steps + 1) + 1 + bool(start)
        return Label(np.nan, self.evaluate(folder, "best", best.parameters), best.parameters, best.problem, calls)

    def _run(self, folder: Path, name: str, start: Mapping[str, float], *options: str) -> str:
        if start:
            (folder / f"{name}.bestfit").write_text(named_rows(list(start), np.array([list(start.values())])))
            options += "-b", f"{name}.bestfit"
        if (folder / "run.covmat").exists():
            options += "-c", "run.covmat"
        limit_s = self.profiler.boltzmann.time_limit_s
        command = [
            sys.executable,
            "-m",
            "mcmc_driver.montepython.launch",
            str(limit_s),
            str(OMEGA_CDM),
            str(self.setup.program),
        ]
        command += ["run", "--conf", "run.conf", "-p", "run.param", "-o", name, "--update", "0", *options]
        # Fast steps pay off for the many nuisance parameters of the user's own likelihoods.
        command += ["-j", "fast" if self.setup.param else "global"]
        output = run_guarded("MontePython", command, folder, limit_s, self.setup.steps + 1)
        (folder / f"{name}.log").write_text(output, encoding="utf-8")
        return output
