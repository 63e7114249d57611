"""Work goes only where it can change an answer."""

import numpy as np
import pytest

import bayesrank as br
from bayesrank.bayes.evidence import Evidence
from bayesrank.bayes.trace import refine
from bayesrank.core import compat
from bayesrank.core.threads import Workers
from bayesrank.frequentist.monte_carlo import resampled_p
from bayesrank.selection.checks import leave_one_out
from tests.helpers import compare, has_note


@pytest.mark.parametrize(
    ("family", "beside_major", "alone"),
    [
        (br.FactorAnalysis.simulated(400, 12, [0.8], seed=0), 7, 7),
        (br.FactorAnalysis.simulated(400, 20, [0.8], seed=0), 4, 10),
        (br.PPCA.simulated(400, 20, [9, 5], seed=0), 19, 19),
        (br.PPCA.simulated(400, 40, [9, 5], seed=0), 5, 11),
        (br.RRR.simulated(400, 30, 30, [3, 2], seed=0), 5, 24),
    ],
)
def test_of_many_ranks_the_table_ends_three_past_the_major_number(family, beside_major, alone):
    assert compare(family, ["major", "bic"]).table.index[-1] == beside_major
    assert compare(family, ["bic"]).table.index[-1] == alone


def test_a_criterion_that_would_take_long_is_left_out_of_the_defaults_and_runs_if_named():
    family = br.RRR.simulated(seed=0)
    family.seconds = lambda criterion: 100.0 * (criterion == "wbic")
    result = compare(family, None)
    assert "wbic" not in result.best
    assert has_note(result, "Left out: WBIC. On data of this size the wait would be long")
    assert "wbic" in compare(family, ["major", "wbic"]).best


def test_large_maps_with_subjects_weights_keep_only_their_fitted_criteria():
    small, large = (
        br.MDS.simulated(m, replicates=s, weight_sd=0.5, seed=0) for m, s in ((14, 10), (40, 60))
    )
    for name in ("lrt", "wbic", "evidence"):
        assert large.discouraged(name)
        assert not small.discouraged(name)
    assert not large.discouraged("bic")


@pytest.mark.parametrize("law", ["chi2", "exponential", "jumps"])
def test_a_brief_test_keeps_its_level_even_where_the_law_has_a_long_tail(law):
    rng = np.random.default_rng(0)
    draw = {
        "chi2": lambda: rng.chisquare(30),
        "exponential": lambda: rng.exponential(6),
        "jumps": lambda: rng.chisquare(10) + 15 * (rng.random() < 0.05),
    }[law]
    found = [resampled_p(draw(), draw, 0.05, brief=True) for _ in range(2000)]
    assert np.mean([p.value <= 0.05 for p in found]) == pytest.approx(0.05, abs=0.015)
    assert max(p.draws for p in found) == 199


class Shrinking:
    """An estimate whose error halves as often as its share of the work allows."""

    def __init__(self, value):
        self.value, self.mcse = value, 1.6

    def improve(self, target, share):
        if allowed := self.mcse > 0.1 / share:
            self.mcse /= 2
        return allowed


@pytest.mark.parametrize(
    ("effort", "gap", "error"), [(1.0, 4.0, 0.2), (0.9, 4.0, 0.4), (0.9, 0.5, 0.2)]
)
def test_a_side_race_ends_as_soon_as_its_winner_is_clear(effort, gap, error):
    race = [Shrinking(0.0), Shrinking(-gap + 0.5 * (effort == 1))]
    refine(race, 0.2, effort, Workers())
    assert [each.mcse for each in race] == [error, error]


def test_an_estimate_that_failed_does_not_win_by_its_error(monkeypatch):
    made = Evidence.__init__

    def failing(self, sampler, rng, draws):
        made(self, sampler, rng, draws)
        if sampler.posterior._rank == 5:
            self.method.value, self.method.mcse = self.value + 1000, 3000.0

    monkeypatch.setattr(Evidence, "__init__", failing)
    family = br.PPCA.simulated(400, 10, [9, 5], seed=0)
    result = compare(family, ["evidence"], ranks=range(6), draws=20)
    assert result.table["evidence"].idxmax() == 5
    assert result.rank == result.plausible[0] == 2
    assert result.table.loc[5, "evidence_prob"] == 0


def test_leaving_out_many_calm_observations_agrees_with_arviz():
    rng = np.random.default_rng(0)
    x = np.r_[40, rng.standard_normal(2100)]
    loglik = -((x - rng.normal(x.mean(), len(x) ** -0.5, (4, 100, 1))) ** 2) / 2
    (ours, shapes), (theirs, expected) = leave_one_out(loglik), compat.loo(loglik)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert list(np.flatnonzero(shapes)) == [0]
    assert shapes[0] == pytest.approx(expected[0], abs=0.2)
