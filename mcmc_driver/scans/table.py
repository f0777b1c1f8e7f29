"""The table of labels: a Parquet file that pandas opens, with one history and its δχ² in a row."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcmc_driver.injection.history import History
from mcmc_driver.storage import atomic, check_header, header


def write_labels(path: Path, rows: list[dict[str, Any]], z: list[float], provenance: Mapping[str, Any]) -> None:
    """Store `rows`, whose histories are given at the redshifts `z`."""
    table = pd.DataFrame(rows)
    table.attrs = header("labels", {**json.loads(json.dumps(provenance)), "z": z})
    with atomic(path) as scratch:
        table.to_parquet(scratch, compression="zstd")


def read_labels(path: Path) -> pd.DataFrame:
    """The rows that converged. The header is in ``attrs``."""
    table = pd.read_parquet(path)
    check_header(path, "labels", table.attrs)
    return table[table["converged"]]


def histories(table: pd.DataFrame) -> History:
    """The histories of all rows."""
    return History(np.array(table.attrs["z"]), *(np.stack(table[name], dtype=float) for name in ("dxe_dz", "dTg_dz")))
