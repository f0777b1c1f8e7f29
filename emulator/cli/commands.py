"""The commands of the emulator: the same calls that a Python user would make, laid out as a `Result`."""

from argparse import Namespace
from typing import Any

import numpy as np

import emulator
from emulator.cli import options as add
from emulator.cli.output import Result
from emulator.cmb.limits import rule_level
from mcmc_driver import values
from mcmc_driver.arrays import Array
from mcmc_driver.errors import InputError
from mcmc_driver.injection.channels import (
    FIRST_NEUTRINO_GEV,
    NEUTRINO_EMISSION_GEV,
    THRESHOLD_GEV,
    heaviest_channel,
    ratios_text,
)
from mcmc_driver.injection.history import History

_DARK_MATTER = "s-wave annihilation of self-conjugate dark matter"


def _model_line(ratios: dict[str, float]) -> str:
    return f"{_DARK_MATTER} to {ratios_text(ratios)}"


def inference(what: str, ratios: dict[str, float], rule: str, engine: str, dataset: str) -> dict[str, Any]:
    """The title and the context of a result that rests on the likelihood."""
    level = rule_level(rule)
    return {
        "title": f"{what} for {_model_line(ratios)}\n"
        f"data set {dataset}, {engine}; 95% rule: {rule} (delta_chi2 = {level} above LCDM)",
        "context": {
            "dataset": dataset,
            "rule": rule,
            "rule_delta_chi2": level,
            "engine": engine,
            "model": _DARK_MATTER,
            "branching": ratios_text(ratios),
        },
    }


def _notes(ratios: dict[str, float], masses: Array, closed: Array, marked: Array, mark: str) -> Array:
    channel = heaviest_channel(ratios)
    shut = f"closed: {channel} needs {THRESHOLD_GEV[channel]:g} GeV"
    faint = f"no limit: nunu's emission of W and Z is left out below {FIRST_NEUTRINO_GEV:g} GeV"
    only_neutrinos = ratios.keys() - {"invisible"} == {"nunu"}
    left_out = only_neutrinos & (masses > NEUTRINO_EMISSION_GEV) & (masses < FIRST_NEUTRINO_GEV)
    return np.array(["", mark, faint, shut], dtype=object)[np.where(closed, 3, np.where(left_out, 2, marked))]


def add_limit(command: add.Parser) -> None:
    add.add_particle(command, series=True)
    add.add_rule(command)
    add.add_table(command, plot=True)


def limit(options: Namespace) -> Result:
    """Planck's 95 per cent upper limit on the annihilation cross-section"""
    ratios, masses = values.branching(options.br), values.masses_gev(options.mass)
    curves = emulator.likelihoods(ratios, masses)
    sigmav = curves.limit(options.rule)
    if options.plot:
        from emulator.cmb.plot import save_limit_plot  # Matplotlib is slow to import

        save_limit_plot(options.plot, ratios, masses, sigmav, options.rule)
    columns = {
        "mass_GeV": masses,
        "sigmav_cm3_s": sigmav,
        "min_delta_chi2": curves.dip(),
        "note": _notes(ratios, masses, np.isnan(sigmav), np.isinf(sigmav), "no limit: nothing is deposited"),
    }
    return Result(
        columns=columns, **inference("Upper limit on <sigma v>", ratios, options.rule, "emulator", curves.dataset)
    )


def add_chi2(command: add.Parser) -> None:
    add.add_particle(command, series=True, sigmav=True)
    add.add_rule(command)
    add.add_table(command)


def chi2(options: Namespace) -> Result:
    """delta chi^2 of a model against LCDM, from the emulator"""
    ratios, masses = values.branching(options.br), values.masses_gev(options.mass)
    sigmav = values.sigmavs_cm3_s(options.sigmav)
    if masses.size * sigmav.size > values.MAX_ROWS:
        raise InputError(
            f"{masses.size:,} masses by {sigmav.size:,} cross-sections is more than {values.MAX_ROWS:,} rows. "
            "Ask for fewer, or call emulator.delta_chi2 in Python."
        )
    masses = masses[:, None] if masses.ndim else masses
    curves = emulator.likelihoods(ratios, masses)
    value, beyond = curves.delta_chi2(sigmav)
    closed = np.isnan(value)
    columns = {
        "mass_GeV": masses,
        "sigmav_cm3_s": sigmav,
        "delta_chi2": value,
        "excluded": np.where(closed, np.array(None), value > rule_level(options.rule)),
        "note": _notes(ratios, masses, closed, beyond, "beyond the labels: delta_chi2 is a lower bound"),
    }
    about = inference("delta_chi2", ratios, options.rule, "emulator", curves.dataset)
    return Result(columns=columns, details={"lower_bound": beyond}, **about)


def one_history(options: Namespace) -> tuple[dict[str, float], dict[str, Any], History]:
    """The ratios, the mass and the cross-section of a command that takes one model, and its history."""
    ratios, mass = values.branching(options.br), values.masses_gev(options.mass)
    sigmav = values.sigmavs_cm3_s(options.sigmav)
    if mass.ndim or sigmav.ndim:
        raise InputError(f"dmlimits {options.command} takes one mass and one cross-section, not a list or a range.")
    return (ratios, {"mass_GeV": float(mass), "sigmav_cm3_s": float(sigmav)}, emulator.history(ratios, mass, sigmav))


def add_history(command: add.Parser) -> None:
    add.add_particle(command, sigmav=True)
    add.add_table(command)


def history(options: Namespace) -> Result:
    """the dx_e/dz and dT_g/dz that a model causes"""
    ratios, point, terms = one_history(options)
    return Result(
        f"dx_e/dz and dT_g/dz (K) for {_model_line(ratios)}\n"
        f"mass {point['mass_GeV']:g} GeV, <sigma v> = {point['sigmav_cm3_s']:g} cm^3/s",
        {"z": terms.z, "dxe_dz": terms.dxe_dz, "dTg_dz": terms.dtg_dz_k},
        {"model": _DARK_MATTER, "branching": ratios_text(ratios), **point},
        repeated=(),
    )
