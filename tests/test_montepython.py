"""The readers always run. The real program runs when MONTEPYTHON_DIR names a checkout."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcmc_driver.errors import InputError
from mcmc_driver.injection.models import annihilation_history
from mcmc_driver.montepython.chains import best_in
from mcmc_driver.montepython.engine import MontePython
from mcmc_driver.montepython.inputs import write_inputs
from mcmc_driver.montepython.setup import Setup
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.scans.table import histories, read_labels

LOG_PARAM = """#-----CLASS v3.4.5-----
data.experiments=['hst', 'Planck_lowl_EE']
data.parameters['omega_b'] = [2.2, None, None, 0.01, 0.01, 'cosmo']
data.parameters['fixed'] = [1, None, None, 0, 1, 'nuisance']
data.parameters['z_reio'] = [0, None, None, 0, 1, 'derived']
data.parameters["A_planck"]=[1, 0.9, 1.1, 0.0025, 1, 'nuisance']  # after a derived one
open('was_run', 'w')
"""
HISTORY = annihilation_history("bb", 100, 1.3e-25)


def write_run(folder, least, log_param=LOG_PARAM):
    folder = Path(folder)
    folder.mkdir()
    (folder / "log.param").write_text(log_param)
    steps = f"3  {least + 4}\t2.1 1.001 7\n2  {least}\t2.25 0.999 8\n# Update\n20  {least + 1}\t2.3 1 9\n1  0.1\t2"
    (folder / "2020-01-01_9__1.txt").write_text(steps)
    (folder / "2020-01-01_9__2.txt").write_text("5  1e+30\t2.1 1 0\n")
    return folder


@pytest.fixture
def checkout():
    if not os.environ.get("MONTEPYTHON_DIR"):
        pytest.skip("needs a MontePython checkout in MONTEPYTHON_DIR")
    return Path(os.environ["MONTEPYTHON_DIR"]).resolve()


def test_the_best_step_is_unscaled_and_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    best = best_in(write_run("a", 500), temperature=0.5)
    assert (best.chi2, best.problem) == (500, "")
    assert best.parameters == pytest.approx({"omega_b": 0.0225, "A_planck": 0.999})
    assert not Path("was_run").exists()


def test_code_for_a_value_and_a_chain_of_another_width_are_refused(tmp_path):
    with pytest.raises(InputError, match="not plain numbers"):
        best_in(write_run(tmp_path / "a", 500, LOG_PARAM + "data.parameters['x'] = list(range(6))"))
    with pytest.raises(InputError, match="line 1: expected 6 numbers"):
        best_in(write_run(tmp_path / "b", 500, LOG_PARAM + "data.parameters['x'] = [1, 0, 2, 1, 1, 'cosmo']"))


def test_import(run):
    write_run("lcdm", 500), write_run("good", 501.5), write_run("cold", 5030), write_run("failed", 1e30)
    Path("failed/2020-01-01_9__1.txt").unlink()
    with (write_run("falling", 503) / "2020-01-02_9__1.txt").open("w") as chain:
        chain.write("90 505 2.2 1 7\n1 502 2.2 1 7\n")
    rows = "good;bb;100GeV;1e-25;\n\ncold;ee=0.5,mumu=0.5;1;2e-27;0.1\nfailed;bb;10;1e-26\nfalling;bb;20;1e-26\n"
    Path("runs.csv").write_text(f"My runs\nFolder;BR;Mass;sigmav;temperature\n{rows}")
    run("import runs.csv --lcdm lcdm --output labels.parquet")
    assert pd.read_parquet("labels.parquet")["problem"].str[:7].tolist() == ["", "", "failed:", "the cha"]
    good = read_labels(Path("labels.parquet"))
    assert good["delta_chi2"].tolist() == pytest.approx([3, 6])
    np.testing.assert_allclose(histories(good).dxe_dz[0], annihilation_history("bb", 100, 1e-25).dxe_dz, rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a bb 100 1e-25\na bb 10 1e-26", "listed twice"),
        ("other bb 100 1e-25", "has the likelihoods"),
        ("cold bb 100 1e-25", "temperature (-T)"),
        ("a bb 1 1e-25", "line 2: bb needs a mass"),
        ("absent bb 100 1e-25", "cannot be read"),
    ],
)
def test_bad_imports(run, rows, message):
    write_run("lcdm", 500), write_run("a", 501), write_run("cold", 5010)
    write_run("other", 501, LOG_PARAM.replace("hst", "bao"))
    Path("runs.txt").write_text(f"folder br mass sigmav\n{rows}")
    assert message in run("import runs.txt --lcdm lcdm --output labels.parquet", 2).err
    assert not Path("labels.parquet").exists()


def test_a_users_text_stays_text_in_the_input(tmp_path, packages_path):
    """MontePython runs each line of its input."""
    (tmp_path / "mp/montepython").mkdir(parents=True)
    (tmp_path / "mp/montepython/MontePython.py").touch()
    awkward = {"it's # data.x": "a\n'; raise SystemExit #"}
    write_inputs(tmp_path / "run", Setup(tmp_path / "mp", "data.N = 1"), Profiler(awkward), HISTORY)
    data = type("Data", (), {"cosmo_arguments": {}})
    for line in (tmp_path / "run/run.param").read_text().splitlines():
        exec(line.partition("#")[0], {"data": data})
    assert awkward.items() < data.cosmo_arguments.items()
    with pytest.raises(InputError, match="sets DM_decay_fraction"):
        Setup(tmp_path / "mp", "data.cosmo_arguments['DM_decay_fraction'] = 1")


def test_montepython_has_our_chi2_at_our_best_fit(checkout, profiler, tmp_path):
    label, engine = profiler.label(HISTORY), MontePython(Setup(checkout), profiler, tmp_path)
    theirs = engine.evaluate(engine.prepare(HISTORY), "best", label.best_fit)
    print(f"\nMontePython's χ² less ours: {sum(theirs.values()) - sum(label.chi2.values()):.4f}")
    assert theirs.keys() == label.chi2.keys()
    assert sum(theirs.values()) == pytest.approx(sum(label.chi2.values()), abs=0.02)


def test_chains_started_a_sigma_away_find_our_minimum(checkout, profiler, tmp_path):
    label, basis = profiler.label(HISTORY), profiler.engine.landscape.basis
    start = np.array([*label.best_fit.values()]) + basis.sum(axis=1) / np.sqrt(len(basis))
    engine = MontePython(Setup(checkout, steps=12), profiler, tmp_path)
    cooled = engine.cool(HISTORY, dict(zip(profiler.names, start.tolist(), strict=True)))
    above = sum(cooled.chi2.values()) - sum(label.chi2.values())
    print(f"\n{cooled.class_calls} calls end {above:.3f} above our minimum")
    assert -0.03 < above < 0.5


def test_a_scan_with_the_users_own_likelihoods(checkout, run):
    """H0 alone is fitted, and no spectrum is computed, so the injection changes nothing."""
    Path("own.param").write_text(
        "data.experiments = ['hst']\ndata.parameters['H0'] = [71, 50, 90, 2, 1, 'cosmo']\n"
        "data.cosmo_arguments['omega_cdm'] = 0.12\n"
    )
    Path("own.toml").write_text(
        'engine = "montepython"\n[montepython]\nparam = "own.param"\nsteps = 12\n'
        '[[models]]\nbranching = "bb"\nmass = 100\nsigmav = 1e-25'
    )
    assert json.loads(run("scan own.toml --workers 1 --format json").out)["dataset"] == "montepython_param"
    (row,) = read_labels(Path("scans/own")).itertuples()
    assert (row.delta_chi2, row.chi2_hst) == pytest.approx((0, 0), abs=0.1)
    assert pytest.approx(73.5, abs=1) == row.H0
