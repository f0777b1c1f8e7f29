"""Long computations that run in parallel, show progress and resume."""

import hashlib
import multiprocessing
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from tqdm import tqdm

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def fingerprint(*parts: bytes | object) -> str:
    """A short name for all that decides a result, so that a resumed run never takes a stale one for it."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:20]


def run_missing(job: Callable[..., None], tasks: Mapping[Path, tuple[Any, ...]], workers: int) -> None:
    """Call ``job(path, *arguments)`` for each task whose `path` does not exist. `job` writes it atomically."""
    missing = {path: arguments for path, arguments in tasks.items() if not path.exists()}
    for folder in {path.parent for path in missing}:
        folder.mkdir(parents=True, exist_ok=True)
    os.environ.update(ONE_THREAD)
    pool = ProcessPoolExecutor(workers, mp_context=multiprocessing.get_context("spawn"))
    try:
        futures = [pool.submit(job, path, *arguments) for path, arguments in missing.items()]
        for future in tqdm(as_completed(futures), initial=len(tasks) - len(missing), total=len(tasks)):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
