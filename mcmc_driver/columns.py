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
    line = re.split(r"\s#\s", line)[0]
    if separator == " ":
        # A unit in brackets belongs to the name before it, and DarkHistory's names have a space in them.
        line = re.sub(r"\s+(?=[(\[])|(?:(?<=\bH)|(?<=\bHe)) (?=ion)", "_", line.replace("\t", " ").strip(), flags=re.I)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _is_comment(line: str) -> bool:
    """A spreadsheet's #N/A or #REF! is a cell."""
    return line.lstrip().startswith("#") and not re.match(r"#(N/A|[A-Z/0]+[!?])", line.lstrip())


def refuse_grouped_digits(path: Path, cells: Sequence[str]) -> None:
    """Raise `InputError` if a comma in `cells`, or a point beside decimal commas, might mark thousands."""
    marks = ",." if any("," in cell for cell in cells) else ""
    for cell in cells if marks else ():
        if re.fullmatch(rf"[1-9]\d{{0,2}}[{marks}]\d{{3}}", cell):
            raise InputError(f"{path}: {cell} is ambiguous. Write decimals with a point, and thousands with no mark.")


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
    for place, line in enumerate(lines[:1000], 1):
        splits = ((by, [known.get(_plain(cell), "") for cell in _cells(line.lstrip("# "), by)]) for by in _SEPARATORS)
        if found := next((split for split in splits if required <= set(split[1])), None):
            start, (separator, header) = place, found
        elif start and line.strip()[:1] not in "#":
            break
    if not start:
        raise NoHeaderError(
            f"{path} has no header line with the columns {', '.join(name for name in names if name in required)}."
        )
    if twice := [name for name in names if header.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]} twice.")
    rows = []
    for place, line in enumerate(lines[start:], start + 1):
        cells = [] if _is_comment(line) else _cells(line, separator)
        if not any(cells):
            continue
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {place} has more cells than the header. Put text with {separator!r} in quotes."
            )
        if separator == " " and len(cells) < len(header):
            raise InputError(
                f"{path}, line {place} has fewer cells than the header, and spaces do not show which lack."
            )
        if empty := [name for name in names if name in required and not row.get(name)]:
            raise InputError(f"{path}, line {place} has no {empty[0]}.")
        rows.append((place, row))
    if not rows:
        raise InputError(f"{path} has no rows below its header.")
    return rows


def number(cell: str) -> float:
    """Also with a decimal comma, or with Fortran's exponent."""
    return float(cell.replace(",", ".").lower().replace("d", "e"))


def read_numbers(path: Path, names: Mapping[str, Sequence[str]], optional: Collection[str] = ()) -> dict[str, Array]:
    """The columns of `read_rows` that are there, as numbers."""
    rows = read_rows(path, names, optional)
    refuse_grouped_digits(path, [cell for _, cells in rows for cell in cells.values()])
    columns: dict[str, list[float]] = {name: [] for name in rows[0][1]}
    for line, cells in rows:
        for name, column in columns.items():
            cell = cells.get(name, "")
            try:
                column.append(number(cell))
            except ValueError:
                raise InputError(f"{path}, line {line}: {name} must be a number; got {cell!r:.40}.") from None
    return {name: np.array(column) for name, column in columns.items()}


def split_loosely(line: str) -> tuple[str, list[str]]:
    """A line without its comment, and its cells. A comma separates them unless something else does."""
    text = (line.partition("#")[0] if _is_comment(line) or line.lstrip()[:1] != "#" else line).replace('"', " ")
    text = text.strip(" \t,;|")
    return text, re.split(r",?[\s;|]+", text) if re.search(r"[\s;|]", text) else text.split(",")


def read_block(path: Path, skip: int = 0) -> tuple[str, Array]:
    """The last line of words above a block of numbers, and the block [row, column] without its first `skip` rows."""
    header, rows, texts = "", list[list[float]](), list[str]()
    for place, line in enumerate(read_text(path).splitlines(), 1):
        text, cells = split_loosely(line)
        try:
            rows.append([number(cell) for cell in cells])
        except ValueError:
            if text and len(rows) > skip:
                raise InputError(f"{path}, line {place} is not a row of numbers: {text!r:.60}.") from None
            header = line if re.search(r"[a-z]", line, re.IGNORECASE) and not rows else header
            continue
        texts += cells
        if len(rows) > skip + 1 and len(rows[-1]) != len(rows[-2]):
            raise InputError(f"{path}, line {place} has {len(rows[-1])} numbers, and the row above {len(rows[-2])}.")
    if len(rows) <= skip:
        raise InputError(f"{path} has no rows of numbers.")
    refuse_grouped_digits(path, texts)
    return header, np.array(rows[skip:])
