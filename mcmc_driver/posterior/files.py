"""A posterior as chains that GetDist loads, and as a corner plot."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from mcmc_driver.posterior.sampling import Posterior
from mcmc_driver.storage import atomic, header

_SYMBOLS = {
    "omega_b": r"\omega_\mathrm{b}",
    "omega_cdm": r"\omega_\mathrm{c}",
    "H0": "H_0",
    "ln_A_s_1e10": r"\ln(10^{10}A_\mathrm{s})",
    "n_s": r"n_\mathrm{s}",
    "z_reio": r"z_\mathrm{reio}",
    "A_planck": r"A_\mathrm{Planck}",
    "sigmav_cm3_s": r"\langle\sigma v\rangle\,[\mathrm{cm^3/s}]",
    "decay_rate_per_s": r"1/\tau\,[\mathrm{s^{-1}}]",
    "p_ann_cm3_s_GeV": r"p_\mathrm{ann}\,[\mathrm{cm^3/s/GeV}]",
}
#: A corner plot of many nuisance parameters is unreadable.
_MOST_PLOTTED = 9


def save_posterior(folder: Path, posterior: Posterior, amplitude: str, provenance: Mapping[str, Any]) -> None:
    """Write ``chain.*`` and ``corner.pdf`` into `folder`, with the last parameter named `amplitude`."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [*posterior.names[:-1], amplitude]
    plain = {name: "".join(c if c.isalnum() else r"\ " for c in name) for name in names}
    labels = [_SYMBOLS.get(name, rf"\mathrm{{{plain[name]}}}") for name in names]
    ends = np.where(np.isfinite(posterior.bounds), posterior.bounds.astype(str), "N").T
    texts = {
        "chain.paramnames": "".join(f"{name}\t{label}\n" for name, label in zip(names, labels, strict=True)),
        "chain.ranges": "".join(f"{name}\t{low}\t{high}\n" for name, (low, high) in zip(names, ends, strict=True)),
        "chain.json": json.dumps(header("posterior", provenance)),
    }
    for name, text in texts.items():
        with atomic(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    with atomic(folder / "chain.txt") as scratch:
        np.savetxt(scratch, np.column_stack([posterior.weights, posterior.chi2 / 2, posterior.samples]), "%.9g")

    # GetDist draws with pyplot, and prints.
    with matplotlib.rc_context({"backend": "agg"}), redirect_stdout(sys.stderr):
        from getdist import loadMCSamples, plots

        plotter = plots.get_subplot_plotter(subplot_size=1.6)
        shown = names if len(names) <= _MOST_PLOTTED else [*names[:6], amplitude]
        plotter.triangle_plot(loadMCSamples(str(folder / "chain"), no_cache=True), shown, filled=True)
        with atomic(folder / "corner.pdf") as scratch:
            plotter.export(str(scratch))
        plotter.new_plot()
