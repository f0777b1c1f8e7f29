import numpy as np
import pytest

from mcmc_driver.errors import InputError
from mcmc_driver.injection.channels import THRESHOLD_GEV, channel_named, checked_masses, checked_ratios, closed_notes


@pytest.mark.parametrize("name", THRESHOLD_GEV)
def test_any_letter_case_names_a_channel(name):
    assert channel_named(name.upper()) == channel_named(name.lower()) == name


@pytest.mark.parametrize(
    ("alias", "name"), [("e+e-", "ee"), ("b", "bb"), ("bbar", "bb"), (" W+W- ", "WW"), ("g", "gg")]
)
def test_aliases(alias, name):
    assert channel_named(alias) == name


@pytest.mark.parametrize(
    ("branching", "message"),
    [
        ({"muumu": 1}, "Did you mean mumu"),
        ({"ee": 0.5, "bb": 0.4}, "sum to 0.9. Add invisible=0.1"),
        ({"ee": 0.7, "bb": 0.4}, "sum to 1.1"),
        ({"ee": 1.5, "bb": -0.5}, "ee must be a number from 0 to 1"),
        ({"ee": np.nan}, "from 0 to 1; got nan"),
        ({"ee": "all"}, "got 'all'"),
        ({"b": 0.5, "bbar": 0.5}, "second time"),
        ({}, "sum to 0"),
        (["ee", "bb"], "a channel's name or a mapping"),
        (None, "a channel's name or a mapping"),
    ],
)
def test_bad_ratios(branching, message):
    with pytest.raises(InputError, match=message):
        checked_ratios(branching)


def test_ratios_are_not_rescaled_and_zeros_do_not_close_a_mixture():
    assert checked_ratios({"ee": 0.5, "mumu": 0.49995, "tt": 0}) == {"ee": 0.5, "mumu": 0.49995}


@pytest.mark.parametrize("mass", [-1, 0, np.nan, np.inf, 9e-6, 1.01e5, [10, np.nan]])
def test_masses_out_of_range(mass):
    with pytest.raises(InputError, match="from 10 keV to 100 TeV"):
        checked_masses(mass)


def test_a_quantity_is_not_stripped_of_its_unit():
    class Quantity(float):
        unit = "MeV"

    with pytest.raises(InputError, match="plain numbers"):
        checked_masses(Quantity(100))


def test_a_closed_channel_is_an_error_only_for_one_mass():
    ratios = {"ee": 0.5, "WW": 0.5}
    assert closed_notes(ratios, np.array([50, 80.4, 100])).tolist() == ["closed: WW needs 80.4 GeV", "", ""]
    with pytest.raises(InputError, match=r"WW needs a mass of at least 80\.4 GeV; got 50 GeV"):
        closed_notes(ratios, np.array(50.0))
