"""The driver of a scan: it hands out the parts that are missing, and stores those that come back."""

import sys
import uuid
from collections import Counter
from pathlib import Path

from distributed import Client
from tqdm import tqdm

from mcmc_driver.cmb.boltzmann import MODEL, PRECISION
from mcmc_driver.profiling.response import load_response
from mcmc_driver.scans.cluster import connected, results
from mcmc_driver.scans.folder import ScanFolder, claimed
from mcmc_driver.scans.settings import Settings
from mcmc_driver.scans.worker import Job, ingredients, label_part, make_engine
from mcmc_driver.storage import versions

#: The points in one part. A slow engine stores each label as soon as it has it.
_PART = {"response": 400, "newton": 1, "montepython": 1}


def run_scan(
    settings: Settings,
    path: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    batch: str | None = None,
) -> Counter[str]:
    """Fill the folder `path`, or resume there, and count the points by problem (``""`` for none).

    The work goes to the Dask `scheduler` at an address, to `workers` on a `batch` system, or to local ones.
    """
    size, total = _PART[settings.engine], settings.points
    made_from = {**ingredients(settings), "points_per_part": size}
    with claimed(path, settings.decisive() | made_from) as folder:
        missing = [start for start in range(0, total, size) if not folder.has(start)]
        if missing:
            print(f"Starting the {settings.engine} engine on {settings.dataset_name}", file=sys.stderr)
            state = folder.state(lambda: make_engine(settings, path).state())
            in_class = MODEL | PRECISION | settings.precision
            provenance = {
                "dataset": settings.dataset_name,
                "engine": settings.engine,
                "seed": settings.seed,
                "class_settings": load_response(settings.response).header["class_settings"] if size > 1 else in_class,
                "versions": versions("numpy", *made_from["packages"]),
                **made_from,
            }
            job = Job(uuid.uuid4().hex, settings, path.resolve(), state, provenance)
            with connected(workers, scheduler, batch, settings.cluster) as client:
                _fill(client, folder, job, [(start, min(start + size, total)) for start in missing])
        return folder.problems()


def _fill(client: Client, folder: ScanFolder, job: Job, ranges: list[tuple[int, int]]) -> None:
    total = job.settings.points
    # As a task's result, the job reaches each worker once, and is made again if all that hold it die.
    shared = client.submit(_itself, job, key=f"job-{job.key}")
    done = total - sum(stop - start for start, stop in ranges)
    with tqdm(total=total, initial=done, unit="point", smoothing=0.05) as progress:
        for part in results(client, label_part, ((shared, start, stop) for start, stop in ranges)):
            folder.add(part)
            progress.update(part.points)


def _itself(job: Job) -> Job:
    return job
