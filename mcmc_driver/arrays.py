"""The array type, and the two ways in which values move on and off an even grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def gauss_legendre(count: int, low: Array | float, high: Array | float) -> tuple[Array, Array]:
    """Nodes and weights from `low` to `high`, along a new last axis."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    start, width = np.asarray(low)[..., None], np.subtract(high, low)[..., None]
    return start + width * (nodes + 1) / 2, width * weights / 2


def cubic_stencil(position: Array, size: int) -> tuple[Array, Array]:
    """Indices and weights of Catmull-Rom interpolation on the nodes 0 to ``size - 1``.

    Both have the shape of `position` and a last axis of four. The end nodes repeat beyond the grid.
    """
    below = np.floor(position)
    t = position - below
    weights = np.stack(
        [t * (t * (2 - t) - 1), t * t * (3 * t - 5) + 2, t * (t * (4 - 3 * t) + 1), t * t * (t - 1)], axis=-1
    )
    return np.clip(below.astype(int)[..., None] + np.arange(-1, 3), 0, size - 1), weights / 2


def sum_into_columns(columns: Array, weights: Array, size: int) -> Array:
    """Add ``weights[row, ...]`` to the cells ``[row, columns[row, ...]]`` of a matrix with `size` columns."""
    columns, weights = np.broadcast_arrays(columns, weights)
    rows = len(columns)
    cells = columns + size * np.arange(rows).reshape(-1, *[1] * (columns.ndim - 1))
    return np.bincount(cells.ravel(), weights.ravel(), rows * size).reshape(rows, size)
