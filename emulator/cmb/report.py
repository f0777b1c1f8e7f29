"""How well an emulator does on labels, and the size of its error estimate."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emulator.cmb import curve
from emulator.cmb.examples import Labels
from emulator.cmb.likelihoods import emulate
from emulator.cmb.predictor import Predictor
from mcmc_driver.arrays import Array
from mcmc_driver.injection.models import histories_as_models
from mcmc_driver.rules import LEVELS, crossing

_COVERAGE = 0.95
#: The response engine's usual error in squashed δχ², for an emulator with too few exact labels to measure it.
_LABEL_ERROR = 0.01
_FEWEST_EXACT = 20
#: A label this near the limit tells how far off the limit is.
_NEAR_LIMIT = (2.0, 3.6)


def compared(predictor: Predictor, labels: Labels) -> pd.DataFrame:
    """The rows of `labels` with the emulator's δχ² and error estimate, which are NaN where it gives none.

    ``limit_error`` is the amplitude at which the emulator has the row's δχ² over the row's own, less 1. It is given
    for each model's label that is nearest to the one-sided limit.
    """
    rows, shapes = labels.rows, histories_as_models(labels.shapes)
    model, multiple, truth = (rows[name].to_numpy() for name in ("model", "multiple", "delta_chi2"))
    found = emulate(replace(shapes, where=model, factor=np.ones(model.size)), predictor)
    values, beyond = found.delta_chi2(multiple)
    distance = (rows["delta_chi2"] - LEVELS["one-sided"]).abs()
    near = (
        (distance == distance.groupby(model).transform("min")) & rows["delta_chi2"].between(*_NEAR_LIMIT)
    ).to_numpy()
    limit_error, table = np.full(model.size, np.nan), curve.tabulated(found.curves.outputs[model[near], curve.CURVE])
    limit_error[near] = crossing(curve.GRID, table, truth[near]) / (multiple * found.curves.gain[model])[near] - 1
    fits = {f"emulated_{name}": column for name, column in found.best_fit(multiple).items()}
    emulated, estimate = np.where(beyond, np.nan, values), found.delta_chi2_error(multiple)
    return rows.assign(emulated=emulated, estimate=estimate, limit_error=limit_error, **fits)


def with_calibrated_errors(predictor: Predictor, validation: Labels) -> Predictor:
    """`predictor` with the least error estimate that covers `_COVERAGE` of the bulk labels, and of the exact ones."""

    def with_errors(factor: float, powers: list[float], label_error: float) -> Predictor:
        errors = {"error_factor": factor, "error_powers": powers, "label_error": label_error}
        return replace(predictor, header=predictor.header | errors)

    # An estimate this small turns no model away.
    tiny, trials = 1e-15, ([0.0, 0.0], [1.0, 0.0], [0.0, 1.0])
    rows, *others = (compared(with_errors(tiny, powers, 0), validation).dropna(subset="emulated") for powers in trials)
    bulk = ~rows["exact"] | rows["exact"].all()
    if not bulk.any():
        return with_errors(100.0, [1.0, 1.0], _LABEL_ERROR)
    slope = np.hypot(4, rows["emulated"])
    misfit, own = (rows["emulated"] - rows["delta_chi2"]).abs() / slope, rows["estimate"] / tiny / slope
    signs = np.log(np.column_stack([other["estimate"] / rows["estimate"] for other in others]))
    powers = _powers(signs[bulk], np.log(misfit / own + 1e-3)[bulk].to_numpy())
    own *= np.exp(signs @ powers)
    factor = float((misfit / own)[bulk].quantile(_COVERAGE))
    if rows["exact"].sum() < _FEWEST_EXACT:
        return with_errors(factor, powers, _LABEL_ERROR)
    unexplained = np.sqrt((misfit**2 - (factor * own) ** 2).clip(lower=0))[rows["exact"]]
    return with_errors(factor, powers, max(float(unexplained.quantile(_COVERAGE)), _LABEL_ERROR / 4))


def _powers(signs: Array, log_misfit: Array) -> list[float]:
    """The slopes of `log_misfit` against the logarithms of two `signs` of error. Few labels leave them near ½."""
    centred = signs - signs.mean(axis=0)
    return np.linalg.solve(centred.T @ centred + 20 * np.eye(2), centred.T @ log_misfit + 10).clip(0, 1.5).tolist()


def error_table(rows: pd.DataFrame) -> pd.DataFrame:
    """For `compared` rows, by kind of label and range of δχ²: how many there are and how many were answered, the
    mean, median and worst |error|, the share that the estimate covers, and how many times too wide the estimate is
    for covering nine in ten. Errors above δχ² = 10, and those of limits, are relative.
    """
    miss, truth = (rows["emulated"] - rows["delta_chi2"]).abs(), rows["delta_chi2"]
    ranges = pd.cut(truth, [-np.inf, 1, 10, np.inf], labels=["below 1", "1 to 10", "above 10, relative"]).astype(str)
    parts = pd.DataFrame({"labels": np.where(rows["exact"], "exact", "response"), "ratio": miss / rows["estimate"]})
    of_labels = parts.assign(range=ranges, error=miss / truth.where(truth > 10, 1))
    of_limits = parts.assign(range="limits, relative", error=rows["limit_error"].abs()).dropna()
    return (
        pd.concat([of_labels, of_limits])
        .groupby(["labels", "range"])
        .agg(
            count=("error", "size"),
            answered=("error", "count"),
            mean=("error", "mean"),
            median=("error", "median"),
            worst=("error", "max"),
            covered=("ratio", lambda ratio: (ratio.dropna() <= 1).mean()),
            width=("ratio", lambda ratio: 1 / ratio.quantile(0.9)),
        )
    )
