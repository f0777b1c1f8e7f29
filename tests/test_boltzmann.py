import numpy as np
import pytest

from mcmc_driver.cmb.boltzmann import PRECISION, Boltzmann, background_table, deposition_table
from mcmc_driver.cmb.theory import COSMOLOGY, Layout
from mcmc_driver.errors import ComputationError
from mcmc_driver.injection.families import FAMILIES
from mcmc_driver.injection.history import History
from mcmc_driver.injection.recombination import CENTRES, depth_per_step, evolve, rough_limit, step_sources
from mcmc_driver.injection.shapes import power_law
from mcmc_driver.storage import load_arrays, shipped

BACKGROUND, HEADER = load_arrays(shipped("background.npz"), "background")
BEST_FIT = np.array([HEADER["best_fit"][name] for name in COSMOLOGY])


def test_the_best_fit_is_plancks():
    """arXiv:1807.06209, Table 2, with BAO: each within half a σ."""
    published = [0.02242, 0.11933, 67.66, 3.047, 0.9665, 7.82]
    assert np.abs((BEST_FIT - published) / [0.00014, 0.00091, 0.42, 0.014, 0.0038, 0.71]).max() < 0.5


def test_the_shipped_background_is_that_of_the_best_fit():
    for name, values in background_table(BEST_FIT).items():
        np.testing.assert_allclose(values, BACKGROUND[name], rtol=1e-3)


def test_class_adds_the_electrons_that_a_history_gives():
    """A burst too short for recombination to act raises x_e by ∫ dx_e/dz dz."""
    z = np.linspace(19, 21, 41)
    burst = History(z, 1e-5 * np.cos(np.pi * (z - 20) / 2) ** 2, np.zeros_like(z))
    added = background_table(BEST_FIT, burst)["x_e"] - background_table(BEST_FIT)["x_e"]
    assert np.interp(1 + 18.9, BACKGROUND["one_plus_z"], added) == pytest.approx(1e-5, rel=0.02)
    assert abs(np.interp(1 + 22, BACKGROUND["one_plus_z"], added)) < 1e-8


def test_the_table_for_class_holds_heat_and_ionisation_in_the_same_unit():
    """One ionisation per atom costs 13.6 eV, and one kelvin (3/2) k (1 + f_He) before reionisation."""
    rows = deposition_table(History(np.array([10.0, 100]), np.ones(2), np.ones(2)), 0.12)
    z, heat, lyman_alpha, ionisation, *_ = rows[np.searchsorted(rows[:, 0], 50)]
    assert heat / ionisation == pytest.approx(1.5 * 8.6173e-5 * 1.082 / 13.598, rel=1e-3)
    assert (round(z), lyman_alpha) == (50, 0)


def test_a_call_that_takes_too_long_is_stopped():
    with pytest.raises(ComputationError, match=r"did not return within 0\.3 s"):
        Boltzmann(Layout(2500, ()), time_limit_s=0.3)(BEST_FIT, None)


def test_a_failed_call_gives_classs_reason():
    with pytest.raises(ComputationError, match=r"CLASS failed: .*omega_b"):
        Boltzmann(Layout(2500, ()))(BEST_FIT * [4, 1, 1, 1, 1, 1], None)


def test_partly_ionised_gas_does_not_make_class_miss_reionisation():
    """At its default reionization_sampling, CLASS errs here by several per cent."""
    history = power_law(-3, 3)
    history = history.scaled(1.6 * rough_limit(step_sources(history)[None])[0])
    quick = {"output": "tCl,pCl,lCl", "non_linear": "none", "l_max_scalars": 100, "delta_l_max": 100}
    cosmology, layout = np.append(BEST_FIT[:5], 7.9), Layout(20, ())
    ours, finer = (
        Boltzmann(layout, PRECISION | quick | more)(cosmology, history).theory
        for more in ({}, {"perturbations_sampling_stepsize": 0.03})
    )
    np.testing.assert_allclose(layout.unpack(ours).spectra["ee"], layout.unpack(finer).spectra["ee"], rtol=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_three_level_atom_follows_class(family):
    history = FAMILIES[family](np.random.default_rng(7)).history
    history = history.scaled(2 * rough_limit(step_sources(history)[None])[0])
    theirs = np.interp(
        CENTRES, BACKGROUND["one_plus_z"], background_table(BEST_FIT, history)["x_e"] - BACKGROUND["x_e"]
    )
    ours, weight = evolve(step_sources(history)[None])[0][0], depth_per_step() * (CENTRES > 8) * (CENTRES < 1100)
    assert np.abs(ours - theirs) @ weight < 0.03 * theirs @ weight
