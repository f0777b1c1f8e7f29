import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcmc_driver.errors import InputError
from mcmc_driver.injection import shapes
from mcmc_driver.injection.background import age_s
from mcmc_driver.injection.deposition import changing_terms, source_weights, steady_terms
from mcmc_driver.injection.families import FAMILIES
from mcmc_driver.injection.history import ONE_PLUS_Z, History
from mcmc_driver.injection.models import decay_history
from mcmc_driver.injection.recombination import CENTRES, evolve, step_sources
from mcmc_driver.injection.spectra.table import spectrum

YEAR_S = 3.15576e7


def test_the_age_of_the_universe():
    """Planck 2018 has 13.787 Gyr today, and 373,000 years at the last scattering."""
    np.testing.assert_allclose(age_s(np.array([1, 1090.8])) / YEAR_S, [13.787e9, 3.73e5], rtol=3e-3)


@pytest.mark.parametrize("process", ["annihilation", "decay"])
def test_a_rate_that_does_not_change(process):
    weights = source_weights(spectrum({"bb": 1}, np.array([100.0])), np.array([100.0]))[0]
    changing, steady = (
        np.tensordot(weights, terms, 1) for terms in (changing_terms(process, np.ones_like), steady_terms(process))
    )
    np.testing.assert_allclose(changing[:, ONE_PLUS_Z < 2000], steady[:, ONE_PLUS_Z < 2000], rtol=0.01)


def test_a_peak_in_the_rate_keeps_its_energy_unless_it_is_too_narrow():
    """Photons of 100 eV are absorbed on the spot, so the history is the steady one times the rate."""

    def peak(scale, width=0.15):
        return np.exp(-(np.log(scale / 500) ** 2) / (2 * width**2))

    row = 159 + 12
    expected = steady_terms("decay")[row] * peak(ONE_PLUS_Z)
    np.testing.assert_allclose(changing_terms("decay", peak)[row].sum(axis=1), expected.sum(axis=1), rtol=0.005)
    with pytest.raises(InputError, match="narrower than"):
        changing_terms("decay", lambda scale: peak(scale, 0.01))


def test_a_long_life_enters_as_a_rate_and_a_short_one_ends():
    slow, slower = (decay_history({"ee": 1}, 0.1, lifetime) for lifetime in (1e24, 1e25))
    np.testing.assert_allclose(slow.dxe_dz, 10 * slower.dxe_dz, rtol=1e-4)
    # Pairs of 50 MeV are absorbed at once at these redshifts.
    short, early = decay_history({"ee": 1}, 0.1, 1e14), (slow.z > 400) & (slow.z < 1000)
    np.testing.assert_allclose(
        (short.dxe_dz / slow.dxe_dz / 1e10)[early], np.exp(-age_s(1 + slow.z[early]) / 1e14), rtol=0.03
    )


@given(st.floats(12, 1300), st.floats(1e-4, 0.05))
def test_a_burst_keeps_its_electrons_however_narrow(centre, width):
    z = centre * np.exp(width * np.linspace(-4, 4, 81))
    dxe_dz = np.exp(-(np.linspace(-4, 4, 81) ** 2))
    assert step_sources(History(z, dxe_dz, 0 * z))[0].sum() == pytest.approx(np.trapezoid(dxe_dz, z), rel=1e-3)


def test_late_gas_keeps_its_electrons_and_cools_adiabatically():
    burst = shapes.burst(15, 0.04, 5).scaled(1e-4)
    (_, extra, _), (kelvin, _, usual) = evolve(step_sources(burst) * np.array([[1, 1], [1, 0], [0, 0]])[..., None])
    late = CENTRES < 12
    assert extra[late][-1] == pytest.approx(1e-4, rel=0.07)
    heat_k = 5 * 1e-4 * 13.598 / (1.5 * 8.6173e-5 * 1.082)
    np.testing.assert_allclose((kelvin - usual)[late], heat_k * (CENTRES[late] / 16) ** 2, rtol=0.02)


@given(st.sampled_from(list(FAMILIES)), st.integers(0, 10**6))
def test_random_histories_are_finite_and_not_negative(family, seed):
    history = FAMILIES[family](np.random.default_rng(seed)).history
    terms = np.array([history.dxe_dz, history.dtg_dz_k])
    assert (np.isfinite(terms) & (terms >= 0)).all()
    assert terms[0].max() > 0
