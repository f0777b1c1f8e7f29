import doctest
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emulator
from emulator.cmb.curve import Curves
from emulator.cmb.features import BINS, binned
from emulator.cmb.limits import RULES
from emulator.cmb.predictor import shipped_predictor
from emulator.cmb.report import label_errors, limit_errors
from mcmc_driver.injection.channels import THRESHOLD_GEV
from mcmc_driver.injection.history import ONE_PLUS_Z, History

VISIBLE = [name for name in THRESHOLD_GEV if name not in ("invisible", "nunu")]


@st.composite
def models(draw):
    names = draw(st.lists(st.sampled_from(VISIBLE), min_size=1, max_size=4, unique=True))
    weights = np.array([draw(st.floats(0.01, 1)) for _ in names])
    mass = np.exp(draw(st.floats(np.log(max(THRESHOLD_GEV[name] for name in names)), np.log(1e5))))
    return dict(zip(names, weights / weights.sum(), strict=True)), mass


def test_the_example_in_the_docstring():
    assert doctest.testmod(emulator) == (0, 2)


def test_bins_are_averages_over_the_logarithm_of_redshift():
    log = np.log(ONE_PLUS_Z)
    edges = np.linspace(log[0], log[-1], BINS + 1)
    bins = binned(History(ONE_PLUS_Z - 1, log, np.ones_like(log)))
    np.testing.assert_allclose(bins, np.column_stack([(edges[1:] + edges[:-1]) / 2, np.ones(BINS)]))


def test_the_crossing_of_a_curve_that_dips_is_the_upper_one():
    # δχ² = B (−2 + 20 ln(1 + B/4)) is negative up to B = 4 (e^0.1 − 1).
    curves = Curves(np.array(2.0), np.array([-2.0, 20, 0, 0, 0]))
    assert curves.crossing(0.0) == pytest.approx(2 * np.expm1(0.1))
    assert curves.minimum() == pytest.approx(-0.205, abs=0.002)


@given(models(), st.sampled_from(list(RULES)))
def test_delta_chi2_at_the_limit_is_the_rules_level(model, rule):
    assert emulator.delta_chi2(*model, emulator.limit(*model, rule=rule)) == pytest.approx(RULES[rule], abs=1e-8)


@given(models())
def test_delta_chi2_vanishes_with_the_injection_and_rises_past_the_limit(model):
    limit = emulator.limit(*model)
    assert emulator.delta_chi2(*model, 0) == 0
    assert abs(emulator.delta_chi2(*model, 1e-4 * limit)) < 1e-3
    assert (np.diff(emulator.delta_chi2(*model, limit * np.linspace(0.5, 20, 60))) > 0).all()


@given(models(), st.floats(0.01, 1))
def test_an_invisible_share_weakens_the_limit_in_proportion(model, visible):
    ratios, mass = model
    diluted = {name: visible * ratio for name, ratio in ratios.items()} | {"invisible": 1 - visible}
    assert emulator.limit(diluted, mass) * visible / emulator.limit(ratios, mass) == pytest.approx(1)


@pytest.mark.parametrize("channel", VISIBLE)
def test_limits_are_smooth_in_mass(channel):
    """Steps of 1% in mass bend ln(limit) by under 0.3%, so it has no jump or sharp kink."""
    mass = np.exp(np.arange(np.log(THRESHOLD_GEV[channel]), np.log(1e5), 0.01))
    assert np.abs(np.diff(np.log(emulator.limit(channel, mass)), 2)).max() < 0.003


def test_the_neutrino_limit_falls_steadily_until_the_mass_takes_over():
    slope = np.diff(np.log(emulator.limit("nunu", 100 * np.exp(0.05 * np.arange(138))))) / 0.05
    assert slope[0] < -2
    assert 0.6 < slope[-1] < 1
    assert np.diff(slope).min() > -0.5


def test_arrays_broadcast_and_agree_with_single_values():
    mass, sigmav = np.geomspace(1e4, 10, 700)[:, None], np.array([1e-27, 1e-26])
    grid = emulator.delta_chi2("bb", mass, sigmav)
    assert grid.shape == (700, 2)
    assert grid[650, 1] == pytest.approx(emulator.delta_chi2("bb", mass[650, 0], 1e-26))
    assert isinstance(emulator.limit("bb", 100), float)
    assert isinstance(emulator.delta_chi2("bb", 100, 1e-26), float)
    assert emulator.limit("bb", []).shape == (0,)
    with pytest.raises(emulator.InputError, match="do not broadcast"):
        emulator.delta_chi2("bb", [10, 20, 30], sigmav)


def test_closed_channels_and_models_that_deposit_nothing():
    with warnings.catch_warnings(action="error"):
        assert np.isnan(emulator.limit("tt", [100, 200])).tolist() == [True, False]
        assert np.isnan(emulator.delta_chi2("tt", [100, 200], 1e-26)).tolist() == [True, False]
        assert emulator.limit("invisible", 10) == emulator.limit("nunu", 10) == np.inf
        assert emulator.delta_chi2("invisible", 10, 1e-10) == 0


def test_beyond_the_labels_there_is_only_a_bound():
    limit = emulator.limit("ee", 1)
    with pytest.warns(emulator.LowerBoundWarning, match="2 of 3"):
        inside, far, farthest = emulator.delta_chi2("ee", 1, [20 * limit, 100 * limit, 1e300])
    assert 0.9 * inside < far == farthest < 1.5 * inside


def test_an_unknown_rule():
    with pytest.raises(emulator.InputError, match="Unknown rule 'bayesian'"):
        emulator.limit("bb", 100, rule="bayesian")


def test_accuracy_on_models_that_training_never_saw(labels):
    test = labels[labels["split"] == "test"]
    errors = label_errors(shipped_predictor(), test)
    limits = {rule: limit_errors(shipped_predictor(), test, rule)["error"].abs() for rule in RULES}
    print(f"\n{errors.round(4)}")
    for rule, error in limits.items():
        print(f"{rule} limits of {error.size} models: median {error.median():.2%}, worst {error.max():.2%}")
        assert error.max() < 0.02
    assert errors.loc[["below 1", "1 to 10"], "mean"].max() < 0.05
    assert errors.loc["above 10, relative", "max"] < 0.05
