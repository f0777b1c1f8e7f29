"""Reading a table of text by the names in its header, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from mcmc_driver.entries import read_text
from mcmc_driver.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")


def _cells(line: str, separator: str) -> list[str]:
    line = line.replace("\t", " ").strip() if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def read_rows(
    path: Path, names: Mapping[str, Sequence[str]], optional: Collection[str] = ()
) -> list[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row. `names` gives each column's other names, in lower case.

    The header is the first line that names all columns but the `optional` ones, and it shows the separator.
    Lines above it, comments, empty rows and other columns are passed over.
    """
    known = {alias: name for name, aliases in names.items() for alias in (name.lower(), *aliases)}
    required, lines = names.keys() - set(optional), read_text(path).splitlines()
    headers = (
        (
            start,
            separator,
            [
                known.get(re.sub(r"[\W_]+", "_", cell.lower()).strip("_"), "")
                for cell in _cells(line.lstrip("# "), separator)
            ],
        )
        for start, line in enumerate(lines[:1000], 1)
        for separator in _SEPARATORS
    )
    start, separator, header = next((found for found in headers if required <= set(found[2])), (0, "", []))
    if not start:
        raise InputError(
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
