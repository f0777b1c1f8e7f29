"""A scan's folder. It is one Parquet data set, since pandas passes over the names that start with ``_`` or ``.``.

A part's name is its first point, and it appears whole or not at all, so no point is ever there twice.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pyarrow.parquet

from mcmc_driver.arrays import Array
from mcmc_driver.errors import InputError
from mcmc_driver.storage import atomic, check_header, header, load_arrays, save_arrays


@dataclass(frozen=True)
class Part:
    """The labels from point `start`, as Parquet, and what their calls of CLASS gave."""

    start: int
    points: int
    parquet: bytes
    #: Whether another try might succeed.
    failed: bool
    calls: dict[str, Array]


@dataclass(frozen=True)
class ScanFolder:
    path: Path

    def _part(self, start: int) -> Path:
        return self.path / f"part-{start:08}.parquet"

    def _failure(self, start: int) -> Path:
        return self.path / f"_failed-{start:08}"

    def has(self, start: int) -> bool:
        """Whether the part from `start` is done, with no failure to try again."""
        return self._part(start).exists() and not self._failure(start).exists()

    def add(self, part: Part) -> None:
        if part.failed:
            self._failure(part.start).touch()
        if part.calls:
            save_arrays(self.path / f"_calls-{part.start:08}.npz", "calls", part.calls, {})
        with atomic(self._part(part.start)) as scratch:
            scratch.write_bytes(part.parquet)
        if not part.failed:
            self._failure(part.start).unlink(missing_ok=True)

    def state(self, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """The engine's state, computed once, so that all labels count from one ΛCDM fit."""
        path = self.path / "_state.npz"
        if not path.exists():
            save_arrays(path, "state", compute(), {})
        return load_arrays(path, "state")[0]

    def problems(self) -> Counter[str]:
        """How many points have each problem. Those that converged are under ``""``."""
        counts: Counter[str] = Counter()
        for path in self.path.glob("part-*.parquet"):
            counts.update(pyarrow.parquet.ParquetFile(path).read(["problem"])["problem"].to_pylist())
        return counts


@contextmanager
def claimed(path: Path, identity: Mapping[str, Any]) -> Iterator[ScanFolder]:
    """The folder `path` for this driver alone, if it is new or holds the scan with this `identity`."""
    record = path / "_scan.json"
    foreign = path.exists() and not record.exists() and (path.is_file() or any(path.glob("[!._]*")))
    if foreign:
        raise InputError(f"{path} exists and is not a scan. Give a new or an empty folder.")
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / "_lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another dmlimits is running the scan in {path}. Wait for it, or give another folder."
        ) from None
    try:
        # Until the engine has started, nothing rests on the settings.
        if record.exists() and any(any(path.glob(name)) for name in ("_state.npz", "part-*")):
            _check_same(record, identity)
        else:
            with atomic(record) as scratch:
                scratch.write_text(json.dumps(header("scan", identity)), encoding="utf-8")
        for name in ("part-*.parquet", "_*.npz", "_scan.json"):
            for leftover in path.glob(f".[0-9]*.{name}"):
                leftover.unlink()
        yield ScanFolder(path)
    finally:
        lock.release()


def _check_same(record: Path, identity: Mapping[str, Any]) -> None:
    try:
        found = json.loads(record.read_text(encoding="utf-8"))
    except ValueError:
        raise InputError(f"{record} is damaged, so the scan cannot resume. Its labels can still be read.") from None
    check_header(record, "scan", found)
    if differing := [key for key in identity if found.get(key) != identity[key]]:
        raise InputError(
            f"The scan in {record.parent} was begun with other settings: its {' and '.join(differing)} differ. "
            f"Restore them (see {record.name} there), or give a new folder."
        )
