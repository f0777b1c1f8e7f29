import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcmc_driver.errors import InputError
from mcmc_driver.injection.families import PAPER_CHANNELS
from mcmc_driver.scans.plan import runs
from mcmc_driver.scans.settings import read_settings, settings_from

MIXED = settings_from(
    {
        "models": [
            {"branching": {"ee": 0.5, "bb": 0.5}, "mass": [10, 100], "sigmav": "1e-26:1e-25:3"},
            {"family": "burst", "count": 4, "times_limit": [1, 2]},
            {"family": "decay", "branching": "ee", "mass": "10MeV,1GeV", "lifetime": [1e14, 1e25], "fraction": 1e-9},
        ]
    }
)


def points(start, stop):
    return [
        (run.number, run.model.columns, size) for run in runs(MIXED.groups, 0, start, stop) for size in run.amplitudes
    ]


@given(st.integers(0, 18), st.integers(0, 18))
def test_any_range_gives_the_same_points(start, stop):
    assert len(points(0, 100)) == MIXED.points == 18
    assert points(min(start, stop), max(start, stop)) == points(0, 18)[min(start, stop) : max(start, stop)]


def test_the_paper_preset():
    paper = read_settings("paper")
    assert (paper.points, paper.dataset.name, paper.engine) == (39_421, "planck2018", "response")
    assert tuple(name for group in paper.groups for name in group.branching) == PAPER_CHANNELS
    np.testing.assert_allclose([(min(g.amplitudes), max(g.amplitudes)) for g in paper.groups], [(1e-3, 20)] * 4)


def test_a_file_as_typed(tmp_path):
    text = '\ufeffEngine = "Newton"\r\n\r\n[Models]\r\nBranching = "B"\r\nmass = 100\r\ntimes-limit = [1, 2]\r\n'
    (tmp_path / "a.toml").write_bytes(text.encode())
    clean = {"engine": "newton", "models": [{"branching": "bb", "mass": "100GeV", "times_limit": "1,2"}]}
    assert read_settings(tmp_path / "a.toml") == settings_from(clean)


BB = '[[models]]\nbranching = "bb"\nmass = 100\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1 to 10,000,000 points; these give 0"),
        ("[[models]]\nmass = 100GeV", "not valid TOML.* needs quotes"),
        (f"engin = 'newton'\n{BB}", "Did you mean engine"),
        (f"seed = 1.5\n{BB}", "seed must be a whole number"),
        (f"{BB}engine = 'newton'", "models 1: Unknown setting 'engine'"),
        (f"{BB}sigmav = 1e-26\ntimes_limit = 1", "not both"),
        (f"{BB}sigmav = -1e-26", "sigmav must be finite and at least 0"),
        (f"{BB}times_limit = nan", "times_limit must be finite"),
        (f"{BB}lifetime = 1e25", "lifetime does not apply to annihilation"),
        (f"{BB}count = 3", "branching does not apply to random models"),
        (f"{BB}family = 'decay'\nlifetime = 1e10", "lifetime must be finite and at least 1e\\+13"),
        ("[[models]]\nbranching = 'bb'\nmass = '1:100:5'", "bb needs a mass of at least 9 GeV"),
        ("[[models]]\nfamily = 'decay'\nbranching = 'bb'\nmass = 12\nlifetime = 1e25", "18 GeV in a decay"),
        ("[[models]]\nfamily = 'burst'", "count is missing"),
        ("[[models]]\nfamily = 'burst'\ncount = 9_000_000", "these give 180,000,000"),
        (f"{BB}[precision]\nl_linstep = 10", "dmlimits calibrate --precision"),
        (f"{BB}[montepython]\nsteps = 10", 'needs engine = "montepython"'),
        (f"engine = 'montepython'\n{BB}[montepython]\ncheckout = '.'", "not a MontePython checkout"),
    ],
)
def test_bad_settings(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.toml.*{message}"):
        read_settings(tmp_path / "a.toml")
