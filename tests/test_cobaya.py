import numpy as np
import pytest
from cobaya.likelihood import Likelihood
from cobaya.log import LoggedError
from cobaya.model import get_model

import emulator
from mcmc_driver.cmb.likelihood import own_logging


def model(params, options=None, **others):
    with own_logging():
        return get_model({"likelihood": {"emulator.cobaya.EnergyInjection": options, **others}, "params": params})


def test_annihilation_beside_another_likelihood():
    ratios = {"br_bb": {"prior": {"min": 0, "max": 1}}, "br_WW": "lambda br_bb: 1 - br_bb"}
    params = {"dm_mass": {"prior": {"min": 10, "max": 1e3}}, "dm_sigmav": 1e-25, "other": 3, **ratios}
    fit = model(params, relic=lambda dm_mass, other: -other)
    expected = -emulator.delta_chi2({"bb": 0.4, "WW": 0.6}, 100, 1e-25) / 2
    assert fit.loglikes({"dm_mass": 100, "br_bb": 0.4})[0].tolist() == pytest.approx([expected, -3])
    assert fit.loglike({"dm_mass": 50, "br_bb": 0.4})[0] == -np.inf


def test_a_model_that_has_no_value_stops_the_fit():
    with pytest.raises(emulator.InputError, match="sum to"):
        model({"dm_mass": 100, "dm_sigmav": 1e-25, "br_bb": {"prior": {"min": 0, "max": 1}}}).loglike([0.4])


def test_an_open_channel_without_spectra_is_not_taken_for_excluded():
    fit = model({"dm_mass": {"prior": {"min": 1, "max": 20}}, "dm_sigmav": 1e-30}, {"branching": "bb"})
    assert fit.loglike([4])[0] == -np.inf
    with pytest.raises(emulator.InputError, match="at least 9 GeV"):
        fit.loglike([7])


def test_a_decay():
    fit = model({"dm_mass": 0.1, "dm_lifetime": {"prior": {"min": 1e20, "max": 1e27}}}, {"branching": "ee"})
    assert fit.loglike([emulator.limit("ee", 0.1, decay=True)])[0] == pytest.approx(-2.71 / 2, abs=0.002)


class Sky(Likelihood):
    type = "CMB"
    input_params = ("dm_mass",)


@pytest.mark.parametrize("other", [{"mine": Sky}, {"my_planck": lambda dm_mass: 0}])
def test_it_refuses_the_data_that_it_holds(other):
    with pytest.raises(LoggedError, match="holds the CMB and BAO data already"):
        model({"dm_mass": 100, "dm_sigmav": 1e-25}, {"branching": "bb"}, **other)
