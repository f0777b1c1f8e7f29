import os
from pathlib import Path

import pytest
from hypothesis import settings

from mcmc_driver.scans.table import read_labels
from mcmc_driver.storage import shipped

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def pytest_sessionfinish(session):
    """In CI, a skipped test is a failure."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("DMLIMITS_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared():
    """Other people's data, in a folder beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs the Planck files and the published tables in ../shared")
    return folder


@pytest.fixture(scope="session")
def packages_path(shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COBAYA_PACKAGES_PATH", str(shared / "likelihoods"))
        yield shared / "likelihoods"


@pytest.fixture(scope="session")
def labels():
    return read_labels(shipped("labels.parquet"))
