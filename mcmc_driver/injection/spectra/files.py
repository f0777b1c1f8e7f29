"""Spectra from files: two columns, as MadDM writes them, or the tables of PPPC4DMID and CosmiXs."""

import difflib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.columns import read_block
from mcmc_driver.entries import located
from mcmc_driver.errors import InputError
from mcmc_driver.injection.channels import RANGES_GEV, channel_named
from mcmc_driver.injection.spectra.given import Counted, Spectrum, counted
from mcmc_driver.injection.spectra.table import Spectra, between_masses

#: A header of two columns, without its signs and spaces, by the variable of its density.
_HEADERS = {
    "log10x": r"log10x(ekinmdm)?dnd?log(10)?x((gamma|photon|positron)s?[a-z0-9]*)?",
    "x": r"xdndx((gamma|photon|positron)s?)?",
    "E": r"e(kin|nergy)?(gev)?dnde(1gev|gev1)?",
}
#: The columns that a channel of ours is the mean of, where a table has no column for it.
_MEANS = {"qq": ("u", "d", "s"), "nunu": ("nue", "numu", "nutau")}


def read_spectrum(path: Path | str) -> Counted:
    """One species' continuum, for `Spectrum`. The header says what its two columns are."""
    header, rows = read_block(Path(path))
    with located(path):
        if rows.shape[1] != 2:
            raise InputError(
                f"It has {rows.shape[1]} columns and not 2. For a table of channels, give the channels too."
            )
        plain = re.sub(r"[\W_]", "", header.lower())
        if swapped := re.fullmatch(r"(dnd(log10x|x|e))(\2(gev)?)", plain):
            plain, rows = swapped[3] + swapped[1], rows[:, ::-1]
        variable = next((name for name, pattern in _HEADERS.items() if re.fullmatch(pattern, plain)), None)
        # What Pythia writes for MadDM has no header.
        if variable is None and (plain or rows[:, 0].max() > 0):
            raise InputError(
                "It is not clear what its columns are. Put one of these lines above them: "
                "'log10x dN/dlog10x', 'x dN/dx' or 'E_GeV dN/dE'."
            )
        return counted(rows[:, 0], rows[:, 1], variable or "log10x")


def _key(name: str) -> str:
    """Our name for a table's channel, or else its own without signs: Mathematica's ``\\[Mu]L`` is ``mul``."""
    with suppress(InputError):
        return channel_named(name)
    plain = re.sub(r"[^a-z]", "", re.sub(r"^dnd\w*", "", name.lower()))
    with suppress(InputError):
        return channel_named({"a": "gamma"}.get(plain, plain))
    return plain


def _read_table(path: Path) -> tuple[Array, dict[str, Array]]:
    """The mass and log10 x [row, 2], and each channel's dN/dlog10x."""
    header, rows = read_block(path)
    names = re.split(r"[\s;|]+|,(?![^\[]*\])", re.sub(r"\[\s+|\s+\]", lambda m: m[0].strip(), header).strip("# \t"))
    if len(names) != rows.shape[1] or not re.fullmatch(r"m?dmlog10x", re.sub(r"\W", "", "".join(names[:2]).lower())):
        raise InputError(
            f"{path} is not a table of PPPC4DMID or CosmiXs, whose header names the mass, log10 x and each channel. "
            "A file of two columns goes without channels."
        )
    columns = {_key(name): column for name, column in zip(names[2:], rows[:, 2:].T, strict=True)}
    for channel, parts in _MEANS.items():
        if columns.keys() >= set(parts):
            columns.setdefault(channel, np.mean([columns[part] for part in parts], axis=0))
    return rows[:, :2], columns


def read_spectra(photons: Path | str, positrons: Path | str) -> Spectra:
    """The channels of a pair of PPPC4DMID or CosmiXs tables, to use in place of the shipped ones."""
    tables = {"photons": _read_table(Path(photons)), "positrons": _read_table(Path(positrons))}
    (grid, first), (other_grid, second) = tables.values()
    masses = np.unique(grid[:, 0])
    if first.keys() != second.keys() or not np.array_equal(masses, np.unique(other_grid[:, 0])) or masses[0] <= 0:
        raise InputError(f"{photons} and {positrons} must have the same channels and the same positive masses.")
    # A channel is closed where the tables have zeros.
    nodes = {name: np.union1d(grid[first[name] > 0, 0], other_grid[second[name] > 0, 0]) for name in first}
    ranges = {name: (float(found[0]), float(found[-1])) for name, found in nodes.items() if found.size}

    def shares(channel: str, mass_gev: float) -> Array:
        with located(f"{channel} at {mass_gev:g} GeV in {photons} and {positrons}"):
            parts = {
                species: counted(at[at[:, 0] == mass_gev, 1], columns[channel][at[:, 0] == mass_gev], "log10x")
                for species, (at, columns) in tables.items()
            }
            return Spectrum(photons=parts["photons"], positrons=parts["positrons"]).shares(mass_gev)

    @cache
    def interpolation(channel: str) -> Callable[[Array], Array]:
        return between_masses(nodes[channel], np.array([shares(channel, mass) for mass in nodes[channel]]))

    def named(name: str) -> str:
        if (key := _key(name)) in ranges or key == "invisible":
            return key
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(key, ranges, n=1))
        raise InputError(f"{photons} has no channel {name!r}.{hint} It has {', '.join(ranges)}.")

    return Spectra(
        lambda channel, mass_gev: interpolation(channel)(mass_gev),
        ranges | {"invisible": RANGES_GEV["invisible"]},
        named,
    )
