"""The table of labels: Parquet that pandas opens, with one history and its δχ² in a row."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from mcmc_driver.errors import InputError
from mcmc_driver.injection.families import Model
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.profiling.label import Label
from mcmc_driver.storage import atomic, check_header, header

#: Every row has all of these, so that the parts of a scan share one schema.
_MODEL_COLUMNS = {"family": "", "branching": "", "mass_GeV": np.nan, "lifetime_s": np.nan, "shape": ""} | dict.fromkeys(
    ("sigmav_cm3_s", "fraction", "scale"), np.nan
)


def label_row(model: Model, amplitude: float, label: Label, lcdm: Label) -> dict[str, Any]:
    """The columns of `model` at `amplitude`. A label without a fit has those of `lcdm`, empty."""
    history = model.history.scaled(amplitude)
    return {
        **_MODEL_COLUMNS,
        **model.columns,
        model.amplitude: float(amplitude),
        "delta_chi2": float(label.delta_chi2),
        "converged": label.converged,
        "problem": label.problem,
        "class_calls": label.class_calls,
        **dict.fromkeys(lcdm.details(), np.nan),
        **label.details(),
        "dxe_dz": history.dxe_dz.astype(np.float32),
        "dTg_dz": history.dtg_dz_k.astype(np.float32),
    }


def encode_labels(rows: list[dict[str, Any]] | pd.DataFrame, provenance: Mapping[str, Any]) -> bytes:
    """The Parquet file of `rows`."""
    table = pd.DataFrame(rows)
    table.attrs = header("labels", {**json.loads(json.dumps(provenance)), "z": (ONE_PLUS_Z - 1).tolist()})
    return table.to_parquet(compression="zstd", index=False)


def write_labels(path: Path, rows: list[dict[str, Any]] | pd.DataFrame, provenance: Mapping[str, Any]) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(encode_labels(rows, provenance))


def read_labels(path: Path) -> pd.DataFrame:
    """The rows that converged, of a file or of a scan's folder. The header is in ``attrs``."""
    try:
        table = pd.read_parquet(path)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read as a dmlimits labels file: {error}") from None
    check_header(path, "labels", table.attrs)
    return table[table["converged"]]


def histories(table: pd.DataFrame) -> History:
    """The histories of all rows."""
    return History(np.array(table.attrs["z"]), *(np.stack(table[name], dtype=float) for name in ("dxe_dz", "dTg_dz")))
