"""Reading a table of text, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from mcmc_driver.arrays import Array
from mcmc_driver.entries import read_text
from mcmc_driver.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")


class NoHeaderError(InputError):
    """No line names the columns that are needed."""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def read_rows(
    path: Path, names: Mapping[str, Sequence[str]], optional: Collection[str] = ()
) -> list[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row. `names` gives each column's other names.

    The header names all columns but the `optional` ones, and it shows the separator. A title may name them too, so
    it is the last such line above the rows. Lines above it, comments, empty rows and other columns are passed over.
    """
    known = {_plain(alias): name for name, aliases in names.items() for alias in (name, *aliases)}
    required, lines = names.keys() - set(optional), read_text(path).splitlines()
    start, separator, header = 0, "", list[str]()
    for number, line in enumerate(lines[:1000], 1):
        splits = ((by, [known.get(_plain(cell), "") for cell in _cells(line.lstrip("# "), by)]) for by in _SEPARATORS)
        if found := next((split for split in splits if required <= set(split[1])), None):
            start, (separator, header) = number, found
        elif start and line.strip()[:1] not in "#":
            break
    if not start:
        raise NoHeaderError(
            f"{path} has no header line with the columns {', '.join(name for name in names if name in required)}."
        )
    if twice := [name for name in names if header.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]} twice.")
    rows = []
    for number, line in enumerate(lines[start:], start + 1):
        cells = [] if line.lstrip().startswith("#") else _cells(line, separator)
        if not any(cells):
            continue
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {number} has more cells than the header. Put text with {separator!r} in quotes."
            )
        if empty := [name for name in names if name in required and not row.get(name)]:
            raise InputError(f"{path}, line {number} has no {empty[0]}.")
        rows.append((number, row))
    if not rows:
        raise InputError(f"{path} has no rows below its header.")
    return rows


def number(cell: str) -> float:
    """Also with a decimal comma, or with Fortran's exponent."""
    return float(cell.replace(",", ".").lower().replace("d", "e"))


def read_numbers(path: Path, names: Mapping[str, Sequence[str]], optional: Collection[str] = ()) -> dict[str, Array]:
    """The columns of `read_rows` that are there, as numbers."""
    rows = read_rows(path, names, optional)
    columns: dict[str, list[float]] = {name: [] for name in rows[0][1]}
    for line, cells in rows:
        for name, column in columns.items():
            cell = cells.get(name, "")
            if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
                raise InputError(f"{path}, line {line}: the comma in {cell} is ambiguous. Write decimals with a point.")
            try:
                column.append(number(cell))
            except ValueError:
                raise InputError(f"{path}, line {line}: {name} must be a number; got {cell!r:.40}.") from None
    return {name: np.array(column) for name, column in columns.items()}


def read_block(path: Path, skip: int = 0) -> tuple[str, Array]:
    """The last line of words above a block of numbers, and the block [row, column] without its first `skip` rows."""
    header, rows = "", list[list[float]]()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.partition("#")[0].replace('"', " ").strip(" \t,;|")
        try:
            # A comma separates cells unless something else does.
            cells = re.split(r",?[\s;|]+", text) if re.search(r"[\s;|]", text) else text.split(",")
            rows.append([number(cell) for cell in cells])
        except ValueError:
            if text and len(rows) > skip:
                raise InputError(f"{path}, line {number} is not a row of numbers: {text!r:.60}.") from None
            header = line if re.search(r"[a-z]", line, re.IGNORECASE) and not rows else header
            continue
        if len(rows) > skip + 1 and len(rows[-1]) != len(rows[-2]):
            raise InputError(f"{path}, line {number} has {len(rows[-1])} numbers, and the row above {len(rows[-2])}.")
    if len(rows) <= skip:
        raise InputError(f"{path} has no rows of numbers.")
    return header, np.array(rows[skip:])
