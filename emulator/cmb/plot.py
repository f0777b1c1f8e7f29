"""The figure of a limit against mass."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from emulator.cmb.limits import rule_level
from mcmc_driver.arrays import Array
from mcmc_driver.errors import InputError
from mcmc_driver.injection.relic import LIGHTEST_TABULATED_GEV, thermal_sigmav_cm3_s
from mcmc_driver.storage import atomic

_SYMBOLS = {
    "ee": "e^+e^-",
    "mumu": r"\mu^+\mu^-",
    "tautau": r"\tau^+\tau^-",
    "qq": r"q\bar{q}",
    "cc": r"c\bar{c}",
    "bb": r"b\bar{b}",
    "tt": r"t\bar{t}",
    "WW": "W^+W^-",
    "gammagamma": r"\gamma\gamma",
    "nunu": r"\nu\bar{\nu}",
    "pipi": r"\pi^+\pi^-",
    "pi0pi0": r"\pi^0\pi^0",
    "invisible": r"\mathrm{invisible}",
}


def _legend_entry(ratios: Mapping[str, float]) -> str:
    terms = [f"{100 * ratio:.4g}% " * (ratio < 1) + f"${_SYMBOLS.get(name, name)}$" for name, ratio in ratios.items()]
    return " +\n".join(" + ".join(terms[start : start + 4]) for start in range(0, len(terms), 4))


def limit_figure(ratios: Mapping[str, float], mass_gev: Array, sigmav_cm3_s: Array, rule: str) -> Figure:
    """The limits, the region that they exclude, and the thermal cross-section."""
    shown = np.isfinite(sigmav_cm3_s)
    if not shown.any():
        raise InputError("There is no limit to plot at these masses: a channel is closed, or nothing is deposited.")
    mass, first = np.unique(mass_gev[shown], return_index=True)
    sigmav = sigmav_cm3_s[shown][first]
    span = np.geomspace(mass[0], mass[-1], 120) if mass.size > 1 else mass[0] * np.geomspace(0.3, 3, 20)
    thermal = thermal_sigmav_cm3_s(span)
    bottom, top = min(sigmav.min(), thermal.min()) / 3, max(sigmav.max(), thermal.max()) * 10

    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlim=(span[0], span[-1]), ylim=(bottom, top))
    axes.plot(mass, sigmav, marker="v" if mass.size < 8 else "", label=_legend_entry(ratios), clip_on=False)
    axes.fill_between(mass, sigmav, top, alpha=0.12, linewidth=0)
    tabulated = span >= LIGHTEST_TABULATED_GEV
    for part, style, label in ((tabulated, "--", "thermal relic"), (~tabulated, ":", "thermal relic, rough")):
        if part.any():
            axes.plot(span[part], thermal[part], style, color="0.3", linewidth=1.2, label=label)
    axes.set(xlabel=r"$m_\chi$ [GeV]", ylabel=r"$\langle\sigma v\rangle$ [cm$^3$ s$^{-1}$]")
    axes.set_title(rf"Planck 2018 + BAO, 95% {rule} ($\delta\chi^2 = {rule_level(rule)}$)", fontsize="medium")
    axes.tick_params(which="both", direction="in", top=True, right=True)
    axes.legend(frameon=False, fontsize="small")
    return figure


def save_limit_plot(path: Path, ratios: Mapping[str, float], mass_gev: Array, sigmav_cm3_s: Array, rule: str) -> None:
    """Write `limit_figure` to `path`."""
    figure = limit_figure(ratios, np.ravel(mass_gev), np.ravel(sigmav_cm3_s), rule)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=200)
