"""Tables of labels as the network's examples: one shape of history with the labels at several of its sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emulator.cmb.features import Encoder
from mcmc_driver.arrays import Array
from mcmc_driver.cmb.theory import COSMOLOGY
from mcmc_driver.errors import InputError
from mcmc_driver.injection.history import History
from mcmc_driver.scans.table import histories, read_labels

#: A target is [point, column]. `LARGEST` is the greatest size at which its model has a label, or 0 if that is unknown.
SIZE, DELTA_CHI2, WEIGHT, LARGEST, SHIFTS = 0, 1, 2, 3, slice(4, None)
_POINTS = 6
#: An exact label counts as this many of the response engine's, so that it corrects them.
_EXACT_WEIGHT = 4.0
_HIGHEST_DELTA_CHI2 = 2000.0
#: The labels of a model show how far they reach only if there are this many.
_LADDER = 4
_MODEL = ["family", "branching", "mass_GeV", "lifetime_s", "shape"]


@dataclass(frozen=True)
class Labels:
    """The converged `rows` of one data set. Each is at the history ``shapes[row.model]`` times ``row.multiple``."""

    rows: pd.DataFrame
    shapes: History
    dataset: str
    #: ΛCDM's best fit, if the labels have one with our parameters.
    lcdm: dict[str, float]

    def split(self, name: str) -> "Labels":
        rows = self.rows[self.rows["split"] == name]
        used, model = np.unique(rows["model"], return_inverse=True)
        return Labels(rows.assign(model=model), self.shapes[used], self.dataset, self.lcdm)


def gather(paths: Sequence[Path]) -> Labels:
    """The labels of scans and files, with one history for each model."""
    parts, shapes, headers = list[pd.DataFrame](), list[History](), list[dict[str, Any]]()
    for path in paths:
        table = read_labels(path)
        headers.append(table.attrs)
        table.attrs = {}
        amplitude = table.reindex(columns=["sigmav_cm3_s", "fraction", "scale"]).max(axis=1)
        kept = (
            (amplitude > 0)
            & (table["delta_chi2"] < _HIGHEST_DELTA_CHI2)
            & table["dxe_dz"].combine(table["dTg_dz"], _any)
        )
        rows = table[kept].reindex(columns=[*_MODEL, "split", "engine", "delta_chi2", *COSMOLOGY])
        if rows.empty:
            raise InputError(f"{path} has no converged label with an injection.")
        model = rows.groupby([*_MODEL, "split"], dropna=False).ngroup()
        by_model = amplitude[kept].groupby(model)
        strongest = table.loc[by_model.idxmax()]
        strongest.attrs = headers[-1]
        multiple, exact = amplitude[kept] / by_model.transform("max"), rows["engine"] != "response"
        parts.append(rows.assign(model=model + len(shapes), multiple=multiple, exact=exact))
        shapes += histories(strongest)
    if len(names := {header["dataset"] for header in headers}) > 1:
        raise InputError(f"The labels are of different data sets, {' and '.join(sorted(names))}. Give those of one.")
    fits = [header["lcdm"] for header in headers if header.get("lcdm", {}).keys() >= set(COSMOLOGY)]
    lcdm = {name: fit[name] for fit in fits[:1] for name in COSMOLOGY}
    return Labels(pd.concat(parts, ignore_index=True), History.stack(shapes), names.pop(), lcdm)


def _any(*terms: Array) -> bool:
    return any(term.any() for term in terms)


def shifts(labels: Labels) -> Array:
    """Each row's best fit less ΛCDM's. It is NaN where either is unknown."""
    return labels.rows[list(COSMOLOGY)].to_numpy(float) - [labels.lcdm.get(name, np.nan) for name in COSMOLOGY]


def examples(labels: Labels, encoder: Encoder, shift_units: Array) -> tuple[Array, Array]:
    """Features and targets. A model with many labels gives several examples, each across its whole range."""
    size, features, _ = encoder(labels.shapes)
    rows, model = labels.rows, labels.rows["model"].to_numpy()
    by_model = rows.groupby("model")["multiple"]
    count, rank = by_model.transform("size").to_numpy(), by_model.rank(method="first").to_numpy(int) - 1
    point, piece = np.divmod(rank, -(-count // _POINTS))
    pieces, example = np.unique(np.column_stack([model, piece]), axis=0, return_inverse=True)
    targets = np.zeros((len(pieces), _POINTS, SHIFTS.start + len(COSMOLOGY)), dtype=np.float32)
    weight = np.where(rows["exact"], _EXACT_WEIGHT, 1)
    columns = [size[model] * rows["multiple"], rows["delta_chi2"], weight, size[model] * (count >= _LADDER)]
    targets[example.ravel(), point] = np.column_stack([*columns, shifts(labels) / shift_units])
    return features[pieces[:, 0]], targets
