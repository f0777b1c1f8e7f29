import hashlib

import numpy as np
import pytest

import emulator
from emulator.cli.values import branching
from emulator.cmb.predictor import shipped_predictor
from mcmc_driver.cmb.boltzmann import Call
from mcmc_driver.injection.history import History
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.scans.plan import PAPER_CHANNELS, shipped_plan
from mcmc_driver.scans.run import run_plan
from mcmc_driver.scans.table import histories, read_labels
from mcmc_driver.storage import load_arrays, shipped


def test_the_labels_are_those_of_the_plan_and_of_todays_tables(labels):
    plan = shipped_plan()
    assert len(labels) == len(plan) >= 600
    np.testing.assert_allclose(labels["sigmav_cm3_s"], [point.sigmav_cm3_s for point in plan], rtol=1e-3)
    np.testing.assert_allclose(histories(labels).dxe_dz, [point.history().dxe_dz for point in plan], rtol=1e-3)


def test_the_weights_were_trained_on_these_labels():
    digest = hashlib.sha256(shipped("labels.parquet").read_bytes()).hexdigest()
    assert shipped_predictor().header["labels_sha256"] == digest


def test_no_model_is_in_two_splits(labels):
    assert labels.groupby(["branching", "mass_GeV"])["split"].nunique().max() == 1


def test_labels_span_the_papers_channels_and_range(labels):
    train = labels[labels["split"] == "train"]
    assert {f"{name}=1" for name in PAPER_CHANNELS} < set(train["branching"])
    times = [row.sigmav_cm3_s / emulator.limit(branching(row.branching), row.mass_GeV) for row in train.itertuples()]
    assert min(times) < 1e-3
    assert max(times) > 20


def test_scatter_and_cost_near_the_limit(labels):
    near = labels[labels["delta_chi2"].between(0.3, 10)]
    ladder = max((points for _, points in near.groupby(["branching", "mass_GeV"])), key=len)
    cubic = np.polynomial.Polynomial.fit(ladder["sigmav_cm3_s"], ladder["delta_chi2"], 3)
    scatter = np.std(ladder["delta_chi2"] - cubic(ladder["sigmav_cm3_s"]), ddof=4)
    print(f"\nscatter {scatter:.4f} over {len(ladder)} labels; {near['class_calls'].mean():.3f} calls and")
    print(
        f"{near['seconds'].median():.1f} s for each of {len(near)} near the limit; {labels['class_calls'].sum()} in all"
    )
    assert len(ladder) > 15
    assert scatter < 0.02
    assert near["class_calls"].mean() <= 2


def test_the_kept_calls_give_back_their_labels(labels, packages_path):
    calls, profiler = load_arrays(shipped("calls.npz"), "calls")[0], Profiler()
    assert np.bincount(calls["row"]).tolist() == labels["class_calls"].tolist()
    for row in np.flatnonzero(labels["delta_chi2"] < 10)[::100]:
        last = np.flatnonzero(calls["row"] == row)[-1]
        theory = calls["mean"] + calls["coefficients"][last].astype(float) @ calls["components"]
        call = Call(calls["cosmology"][last], theory, calls["x_e"][last])
        _, jacobian = profiler.calibration.guess(
            History(np.array(labels.attrs["z"]), *labels.loc[row, ["dxe_dz", "dTg_dz"]])
        )
        chi2 = sum(profiler.engine.minimise(call, jacobian, np.ones(1))[1].values())
        assert chi2 - profiler.lcdm_chi2 == pytest.approx(labels["delta_chi2"][row], abs=0.02)


def test_labels_can_be_made_again_and_resume(labels, packages_path, tmp_path):
    rows = np.flatnonzero(labels["delta_chi2"].between(1, 10))[:2]
    plan, work = [shipped_plan()[row] for row in rows], tmp_path / "work"
    files = tmp_path / "labels.parquet", tmp_path / "calls.npz"
    run_plan(plan, *files, work=work, workers=2, script="test")
    first = read_labels(files[0])
    np.testing.assert_allclose(first["delta_chi2"], labels["delta_chi2"][rows], atol=0.04)
    run_plan(plan, *files, work=work, workers=2, script="test")
    assert read_labels(files[0])["seconds"].tolist() == first["seconds"].tolist()
