"""What every engine gives for a history, and what a scan asks of an engine."""

from dataclasses import dataclass, field
from typing import Protocol

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.boltzmann import Call
from mcmc_driver.injection.history import History


@dataclass(frozen=True)
class Label:
    """δχ² = χ²(history, profiled) − χ²(ΛCDM, profiled), and how it came about."""

    delta_chi2: float
    #: The χ² of each likelihood and of the nuisance prior, at the best fit.
    chi2: dict[str, float]
    best_fit: dict[str, float]
    #: Why the label cannot be used, if it cannot.
    problem: str = ""
    class_calls: int = 0
    calls: list[Call] = field(default_factory=list)

    @property
    def converged(self) -> bool:
        return not self.problem

    def details(self) -> dict[str, float]:
        """The best fit and the parts of χ², under the names of their columns."""
        return {**self.best_fit, **{f"chi2_{name}": value for name, value in self.chi2.items()}}


class Engine(Protocol):
    """Profiles one data set. Each engine takes the `state` of another like it, and is then ready at once."""

    @property
    def lcdm(self) -> Label:
        """The fit without injection."""

    def state(self) -> dict[str, Array]:
        """All that the engine computes before its first label."""

    def limits(self, histories: History) -> Array:
        """The factor on each of `histories` at its limit, closely enough to place points. NaN if it has none."""

    def labels(self, histories: History) -> list[Label]:
        """One label for each of `histories`, which have one leading axis."""
