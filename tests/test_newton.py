import numpy as np
import pytest
from scipy.optimize import least_squares

from mcmc_driver.cmb.boltzmann import Call
from mcmc_driver.errors import InputError
from mcmc_driver.injection.annihilation import annihilation_history
from mcmc_driver.injection.history import History
from mcmc_driver.profiling.calibration import climb, fit_lcdm
from mcmc_driver.profiling.exact import Profiler
from mcmc_driver.profiling.newton import Newton

SHAPE = History(np.geomspace(10, 3000), np.ones(50), np.ones(50))


class Toy:
    """A curved theory of six parameters, with noisy data and a calibration that has a prior."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.slopes, self.signal, self.noise = (rng.normal(size=(6, 60)), rng.normal(size=60), rng.normal(size=60))

    def __call__(self, cosmology, history):
        injected = 0 if history is None else history.dxe_dz[0]
        return Call(cosmology, 200 * np.exp((cosmology @ self.slopes + injected * self.signal) / 200), np.empty(0))

    def residuals(self, theory, nuisance):
        return np.append(theory * nuisance[0] - 200 - self.noise, (nuisance[0] - 1) / 0.001)

    def parts(self, theory, nuisance):
        return {"all": np.sum(self.residuals(theory, nuisance) ** 2)}

    def truth(self, history):
        return least_squares(lambda p: self.residuals(self(p[:6], history).theory, p[6:]), [0] * 6 + [1])


@pytest.fixture(scope="module", params=range(3))
def toy(request):
    toy = Toy(request.param)
    lcdm = fit_lcdm(Newton(toy, toy, np.diag([0.1] * 6 + [0.001])), np.array([1.0] * 6 + [1]))
    engine = Newton(toy, toy, lcdm.basis)
    return toy, engine, climb(engine, lcdm, SHAPE, (1, 2, 4))


def test_the_calibration_finds_the_covariance(toy):
    toy, _, calibration = toy
    slopes = toy.truth(None).jac
    expected = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)))
    np.testing.assert_allclose(np.linalg.norm(calibration.basis, axis=1), expected, rtol=0.02)


@pytest.mark.parametrize("size", [0, 0.3, 1.7, 12])
def test_newton_finds_the_minimum(toy, size):
    toy, engine, calibration = toy
    history = SHAPE.scaled(size)
    fit = engine.fit(history, *calibration.guess(history))
    assert fit.converged
    assert fit.chi2 == pytest.approx(2 * toy.truth(history).cost, abs=0.005, rel=1e-4)
    assert (len(fit.calls) == 1) == (history.strength <= calibration.strengths[-1])


def test_a_theory_too_noisy_to_converge_is_reported():
    toy, rng = Toy(0), np.random.default_rng(0)

    def noisy(cosmology, history):
        return Call(cosmology, toy(cosmology, history).theory + rng.normal(size=60), np.empty(0))

    assert not Newton(toy, noisy, np.diag([0.1] * 6 + [0.001])).fit(None, np.array([0.0] * 6 + [1])).converged


@pytest.fixture(scope="module")
def profiler(packages_path):
    return Profiler()


def test_no_injection_is_lcdm(profiler):
    assert profiler.label(annihilation_history("ee", 1, 0)).delta_chi2 == pytest.approx(0, abs=0.02)


def test_an_injection_far_beyond_the_data_is_refused_at_once(profiler):
    with pytest.raises(InputError, match="over 100 times Planck's limit"):
        profiler.label(annihilation_history("ee", 1, 1e-20))


@pytest.mark.parametrize(("name", "factor"), [("flat", 0.969), ("short_lived", 0.592)])
def test_histories_at_their_independent_limits(profiler, shared, name, factor):
    columns = np.loadtxt(shared / f"reference/limits/history_{name}.csv", delimiter=",", skiprows=1).T
    label = profiler.label(History(*columns).scaled(factor))
    print(f"\n{name}: δχ² = {label.delta_chi2:.3f} in {len(label.calls)} calls")
    assert label.converged
    assert label.delta_chi2 == pytest.approx(2.71, abs=0.1)
