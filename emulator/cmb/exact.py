"""Limits on an array of models from CLASS, in place of the emulator."""

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.cmb.choosing import dataset_named
from mcmc_driver.errors import InputError, require_extra
from mcmc_driver.injection.models import Models
from mcmc_driver.rules import checked_rule

#: More would take hours, with nothing kept on the way. A scan keeps each label.
_MOST = 300


def exact_limits(models: Models, rule: str, dataset: str) -> tuple[Array, Array, str]:
    """The limit of each model, the calls of CLASS behind it, and the name of the data set."""
    rule, data = checked_rule(rule), dataset_named(dataset)
    wanted = np.unique(models.where[models.factor > 0])
    if wanted.size > _MOST:
        raise InputError(f"Exact limits take seconds each, so ask for at most {_MOST}, or use dmlimits scan.")
    histories = {row: models.distinct(slice(row, row + 1))[(0,)] for row in wanted}
    require_extra("scan", "classy", "cobaya")
    from mcmc_driver.profiling.exact import Profiler
    from mcmc_driver.profiling.limit import exact_limit

    profiler, factors, calls = Profiler(dataset=data, progress=True), np.ones(models.count), np.zeros(models.count, int)
    for row, history in histories.items():
        factors[row], calls[row] = exact_limit(profiler, history, rule)
    with np.errstate(divide="ignore"):
        return models.limit_at(factors[models.where] / models.factor), calls[models.where], data.name
