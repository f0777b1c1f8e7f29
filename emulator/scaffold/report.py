"""Storing a figure, and the figure of a fit's losses."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mcmc_driver.storage import atomic


def save_figure(path: Path, figure: Figure) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=200)


def loss_figure(losses: Mapping[str, Sequence[float]]) -> Figure:
    """Each split's loss against the round, as `fit` returns them."""
    figure = Figure(figsize=(5, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="round", ylabel="loss", yscale="log")
    for name, values in losses.items():
        axes.plot(range(1, len(values) + 1), values, marker=".", label=name)
    axes.legend(frameon=False)
    return figure
