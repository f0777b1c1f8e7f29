import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcmc_driver.injection.channels import THRESHOLD_GEV
from mcmc_driver.injection.constants import ALPHA, ELECTRON_GEV
from mcmc_driver.injection.spectra import analytic, build, pythia
from mcmc_driver.injection.spectra.grid import LOG10_X, energy_shares
from mcmc_driver.injection.spectra.table import spectrum
from mcmc_driver.storage import load_arrays, shipped


def shares(channel, mass):
    return spectrum({channel: 1}, np.array([mass]))[0]


@given(st.lists(st.floats(1e-12, 10), min_size=1))
def test_binning_keeps_the_energy(energies):
    assert energy_shares("photon", np.array(energies), 1, 10).sum() == pytest.approx(sum(energies) / 20)


def test_a_line_stays_a_line_between_tabulated_masses():
    expected = np.zeros((2, LOG10_X.size))
    expected[1, -1] = 1
    np.testing.assert_allclose(shares("gammagamma", 0.0123), expected, atol=1e-9)


@pytest.mark.parametrize("channel", ["ee", "pi0pi0", "gammagamma"])
@pytest.mark.parametrize("mass", [0.14, 0.9])
def test_channels_without_neutrinos_show_all_their_energy(channel, mass):
    assert shares(channel, mass).sum() == pytest.approx(1, abs=1e-5)


def test_decays_at_rest_give_the_textbook_mean_energies():
    assert shares("mumu", THRESHOLD_GEV["mumu"]).sum() == pytest.approx(0.35, abs=1e-4)
    assert shares("pipi", THRESHOLD_GEV["pipi"]).sum() == pytest.approx(0.265, abs=1e-3)


def test_a_boost_keeps_the_share_of_the_products():
    energy, number = analytic.decay_in_flight(
        (np.array([7.0]), np.array([1.0])), 2.0, (np.array([0.5]), np.array([1.0]))
    )
    assert number.sum() == pytest.approx(1)
    assert (energy * number).sum() == pytest.approx(7 / 4)


def test_radiated_energy_follows_the_leading_logarithm():
    mass = 1.0
    log = np.log(4 * mass**2 / ELECTRON_GEV**2)
    # ∫ (1 + (1 − x)²) (L − 1 + ln(1 − x)) dx = (4/3)(L − 1) − 10/9
    assert shares("ee", mass)[1].sum() == pytest.approx(ALPHA / (2 * np.pi) * (4 / 3 * (log - 1) - 10 / 9), rel=0.01)


@pytest.mark.parametrize("channel", ["ee", "mumu"])
def test_pythia_and_the_formulae_agree_where_they_meet(channel):
    simulated, formula = shares(channel, 5.0), analytic.SPECTRUM[channel](5.0)
    assert simulated.sum() == pytest.approx(formula.sum(), rel=0.01)
    assert simulated[1].sum() == pytest.approx(formula[1].sum(), rel=0.1)


def test_neutrinos_radiate_as_the_tree_level_rate_says():
    """ν → ℓW from a vector current, with the coupling α₂/2. The lepton keeps about 0.8 of its side's energy."""
    log = np.log(4e6 / 80.4**2)
    chance = (0.0338 / 2) / (2 * np.pi) * (log**2 - 3 * log + 5 - np.pi**2 / 3)
    lepton, boson = np.mean([1, 0.36, 0.31]), 0.39
    assert shares("nunu", 1e3).sum() == pytest.approx(chance * (0.8 * lepton + 0.2 * boson) / 2, rel=0.25)
    assert not shares("nunu", 50.0).any()


@pytest.mark.parametrize("channel", sorted(set(THRESHOLD_GEV) - {"invisible"}))
def test_the_table_is_what_the_code_would_build(channel):
    arrays, header = load_arrays(shipped("spectra.npz"), "spectra")
    formula, simulated = build.analytic_masses(channel), build.simulated_masses(channel)
    np.testing.assert_allclose(arrays[f"{channel}_mass_gev"], np.concatenate([formula, simulated]))
    assert arrays[f"{channel}_mass_gev"][[0, -1]] == pytest.approx(
        [100 if channel == "nunu" else THRESHOLD_GEV[channel], 1e5]
    )
    assert len(header["simulations"][channel]) == simulated.size
    assert arrays[channel].min() >= 0
    assert arrays[channel].sum(axis=(1, 2)).max() < 1.0001
    if formula.size:
        np.testing.assert_allclose(arrays[channel][2], analytic.SPECTRUM[channel](formula[2]), atol=1e-6)


def test_a_new_simulation_agrees_with_the_table():
    pytest.importorskip("pythia8mc", reason="Pythia has no wheel for this Python")
    fresh = pythia.simulate("bb", 20.0, seed=1, max_events=1800)
    assert fresh.spectrum.sum() == pytest.approx(shares("bb", 20.0).sum(), rel=4 * fresh.error)
    np.testing.assert_allclose(fresh.spectrum.cumsum(axis=1), shares("bb", 20.0).cumsum(axis=1), atol=0.012)
