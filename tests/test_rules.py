import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from mcmc_driver.rules import RULES, upper_limit

GRID = np.linspace(0, 12, 3000)


def limits(delta_chi2):
    return {rule: upper_limit(GRID, delta_chi2[None], rule)[0] for rule in RULES}


@given(st.floats(-2, 4))
def test_the_rules_on_a_gaussian(best):
    """A positive `best` is a dip, and the limit is the crossing above it."""
    inside = max(best, 0)
    expected = {
        "one-sided": best + np.sqrt(2.71 + best**2),
        "two-sided": best + np.sqrt(3.84 + best**2),
        "feldman-cousins": best + np.sqrt(3.84 + (inside - best) ** 2),
        "bayes": best + norm.isf(0.05 * norm.cdf(best)),
    }
    assert limits((GRID - best) ** 2 - best**2) == pytest.approx(expected, rel=1e-4)


def test_gambits_profile_gives_its_published_bounds():
    """A Gaussian in p_ann / 1e-28 of mean −0.48 and width 2.48 / √2, from GAMBIT's CosmoBit."""
    found = limits(((GRID + 0.48) ** 2 - 0.48**2) * 2 / 2.48**2)
    assert list(found.values()) == pytest.approx([2.45, 2.99, 2.99, 3.14], abs=0.01)


def test_a_curve_that_ends_early_gives_no_limit():
    assert np.isnan(list(limits(np.minimum(GRID**2, 3)).values())).tolist() == [False, True, True, True]
    assert np.isnan(limits(np.minimum(GRID**2, 10))["bayes"])
