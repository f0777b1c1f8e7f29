"""Reading a MontePython output folder. Its ``log.param`` is Python, and is never run."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.entries import read_text
from mcmc_driver.errors import InputError

#: A step at which CLASS failed has −ln L = 1e30 over the temperature.
_FAILED = 1e20
#: A search has converged if its last fifth gained less than this in χ².
_SETTLED_GAIN = 0.5


class NoStepsError(InputError):
    """A folder has no step to take the best of."""


@dataclass(frozen=True)
class Best:
    """The best step of a search, and the least χ² before its last fifth."""

    chi2: float
    parameters: dict[str, float]
    earlier_chi2: float

    @property
    def problem(self) -> str:
        gain = self.earlier_chi2 - self.chi2
        return "" if gain < _SETTLED_GAIN else "the chains were still improving: run more steps"


def _assignments(folder: Path, target: str) -> Iterator[tuple[str, object]]:
    """The key and the value of each line ``data.TARGET[key] = value`` or ``data.TARGET = value``."""
    path = folder / "log.param"
    for match in re.finditer(rf"^\s*data\.{target}\s*(?:\[\s*['\"](.*?)['\"]\s*\])?\s*=(.*)", read_text(path), re.M):
        try:
            yield match[1], ast.literal_eval(match[2].strip())
        except (ValueError, SyntaxError):
            raise InputError(f"{path} has a value that is not plain numbers and text: {match[0].strip()}") from None


def experiments(folder: Path) -> list[str]:
    """The names of the likelihoods."""
    names = [value for _, value in _assignments(folder, "experiments")]
    if not names or not isinstance(names[-1], list):
        raise InputError(f"{folder / 'log.param'} has no list data.experiments.")
    return sorted(map(str, names[-1]))


def _columns(folder: Path) -> tuple[dict[str, float], int]:
    """The scale of each varying parameter, in the chains' order, and the number of derived ones that follow."""
    scales, derived = {}, 0
    for name, value in _assignments(folder, "parameters"):
        if not isinstance(value, list | tuple) or len(value) < 6:
            raise InputError(f"{folder / 'log.param'}: the parameter {name} does not have MontePython's six entries.")
        if str(value[5]).startswith("derived"):
            derived += 1
        elif value[3] != 0:
            scales[name] = float(value[4])
    return scales, derived


def _steps(path: Path, width: int) -> Array:
    """[step, column] without comments, failed steps, and a last line that was cut short."""
    rows = []
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            if line.endswith("\n") and (cells := line.partition("#")[0].split()):
                try:
                    rows.append(np.array(cells, dtype=float).reshape(width))
                except ValueError:
                    raise InputError(f"{path}, line {number}: expected {width} numbers, as log.param has it.") from None
    steps = np.reshape(rows, (-1, width))
    return steps[np.abs(steps[:, 1]) < _FAILED]


def best_in(folder: Path, temperature: float = 1) -> Best:
    """The best step of the chains in `folder`. They hold −ln L over the `temperature`, which they do not record."""
    scales, derived = _columns(folder)
    found = []
    for path in sorted(folder.glob("*__*.txt")):
        steps = _steps(path, 2 + len(scales) + derived)
        if len(steps):
            chi2, point = 2 * temperature * steps[:, 1], steps[steps[:, 1].argmin(), 2:]
            # The first column counts the steps that the chain stayed for.
            early = np.cumsum(steps[:, 0]) - steps[:, 0] < 0.8 * steps[:, 0].sum()
            parameters = {
                name: value * scale for (name, scale), value in zip(scales.items(), point.tolist(), strict=False)
            }
            found.append(Best(float(chi2.min()), parameters, float(chi2[early].min())))
    if not found:
        raise NoStepsError(f"{folder} has no chain with a step at which CLASS succeeded.")
    best = least(found)
    return Best(best.chi2, best.parameters, min(one.earlier_chi2 for one in found))


def least(searches: Sequence[Best]) -> Best:
    return min(searches, key=lambda search: search.chi2)
