"""The wild bootstrap, its level, and the number that it recommends."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import macrodata

import bayesrank as br
from bayesrank.core.options import DETERMINISTIC, Options
from bayesrank.families.cointegration.paths import LANES, wild_statistics
from bayesrank.families.cointegration.vecm import Vecm
from tests.helpers import assert_level, compare, has_note

simulated = br.Cointegration.simulated


def major(family, resamples=79):
    return compare(family, ["major"], resamples=resamples, cores=1, ranks=None)


@pytest.mark.parametrize("terms", DETERMINISTIC)
@pytest.mark.parametrize("lags", [1, 3])
def test_the_compiled_samples_are_those_of_a_plain_loop(terms, lags):
    rng = np.random.default_rng(0)
    y, exog = simulated(70, 3, [0.5], seed=1).to_dataset()["Y"].values + 3, rng.normal(size=70)
    family = br.Cointegration(y, lags, terms, 4, exog)
    model = Vecm(family._model.series, rng.uniform(0.5, 2, family.n))
    signs = rng.integers(2**LANES, size=(2, family.n))
    drawn = wild_statistics(model, model, 1, signs)
    coefficients = model.in_units(model.solution(1)[0])
    for sample in (0, LANES + 5):
        flips = 1 - 2 * (signs[sample // LANES] >> sample % LANES & 1)
        path = y.copy()
        for t, shock in enumerate(flips[:, None] * model.shocks(1) @ model.spread):
            regressors = model.series._replace(values=path).columns()[t, :-3]
            path[lags + t] = path[lags + t - 1] + regressors @ coefficients + shock
        refit = Vecm(model.series._replace(values=path), model.weights)
        assert drawn[:, sample] == pytest.approx([refit.gains[1], refit.trace(1)])


@pytest.mark.parametrize(
    ("settings", "trace", "root"),
    [
        ({"deterministic": "none"}, 24.28, 17.80),
        ({"deterministic": "constant", "drift": 1}, 29.80, 21.13),
        ({"deterministic": "restricted_constant"}, 34.91, 22.00),
        ({"deterministic": "restricted_trend", "drift": 1}, 42.44, 25.54),
    ],
)
def test_the_critical_values_of_long_series_are_the_published_ones(settings, trace, root):
    # For three common trends: the first two as statsmodels tabulates them, the others as urca does.
    table = major(simulated(1000, 3, [], lags=1, seed=0, **settings), 2999).tables
    first = table["statistics and their critical values"].iloc[0]
    assert first[["trace at 5%", "largest root at 5%"]].tolist() == pytest.approx(
        [trace, root], rel=0.05
    )


def null_p_values(count, n_series, speeds=(), **settings):
    options, rank = Options(resamples=79), len(speeds)
    families = (simulated(200, n_series, speeds, seed=seed, **settings) for seed in range(count))
    return [family.count(rank, options, None).p_values[rank] for family in families]


def test_the_level_holds_when_volatility_breaks():
    assert_level(null_p_values(150, 3, volatility_ratio=3))


def test_weighting_finds_relations_that_a_break_in_volatility_hides():
    results = [
        compare(
            simulated(200, 5, [0.3], volatility_ratio=3, seed=s),
            ["major", "lrt"],
            ranks=[0, 1],
            resamples=79,
        )
        for s in range(20)
    ]
    assert sum(r.rank for r in results) > 1.4 * sum(r.best["lrt_saturated"] for r in results)
    assert has_note(results[0], "Volatility changes")


def test_many_series_with_lags_and_a_break_get_few_false_relations():
    options = Options(resamples=47)
    families = (simulated(200, 15, [], volatility_ratio=3, lags=2, seed=s) for s in range(30))
    assert sum(family._counter.steps(options).rank > 0 for family in families) <= 5


@pytest.mark.slow
@pytest.mark.parametrize("speeds", [(), (0.5,)])
@pytest.mark.parametrize(
    "settings",
    [
        {"deterministic": "none"},
        {"short_run": 0.4, "noise_df": 4},
        {"deterministic": "constant"},
        {"deterministic": "constant", "drift": 0.3},
        {"deterministic": "restricted_trend", "drift": 0.3},
        {"deterministic": "trend", "drift": 0.3},
    ],
)
def test_the_level_holds_under_all_the_terms(speeds, settings):
    assert_level(null_p_values(600, 3, speeds, **settings))


@pytest.mark.parametrize("speeds", [[], [0.5], [0.5, 0.4], [0.6, 0.5, 0.4]])
def test_the_default_finds_a_clear_rank_and_calls_it_the_likeliest(speeds):
    result = compare(simulated(400, 3, speeds, seed=2), None)
    assert result.rank == result.best["robust"] == result.best["lrt"] == len(speeds)
    assert result.table["major_prob"].idxmax() == result.plausible[0] == result.rank
    assert result.table["major_prob"].sum() == pytest.approx(1)


def test_a_drift_is_not_counted_as_a_relation_under_the_default_terms():
    y = simulated(200, 3, [0.5], drift=0.5, seed=0).to_dataset()["Y"].values
    result = compare(br.Cointegration(y), None)
    assert (result.rank, result.best["lrt"]) == (1, 2)
    assert 'deterministic="constant"' in result.notes[0]
    assert has_note(compare(br.Cointegration(y), ["lrt"]), "drift", "the rank is 1")
    assert not has_note(compare(br.Cointegration(y, deterministic="constant"), None), "drift")


def test_the_rank_that_allows_for_a_drift_is_the_one_that_a_free_constant_gives():
    accounts = np.log(macrodata.load_pandas().data[["realcons", "realinv", "realgdp"]])
    default, free = (
        compare(br.Cointegration(accounts, 2, terms), ["major"])
        for terms in ("restricted_constant", "constant")
    )
    pd.testing.assert_frame_equal(default.table, free.table)
    # With a drift and one common trend, the limit law is χ² with one degree of freedom.
    assert free.tables["statistics and their critical values"].loc[2, "trace at 5%"] < 6


def test_the_p_values_depend_on_neither_seed_cores_nor_other_criteria():
    first = compare(simulated(seed=0), None, seed=1, cores=2).table
    second = compare(simulated(seed=0), ["lrt"], seed=2, cores=1).table
    pd.testing.assert_frame_equal(first[second.columns], second, check_exact=True)


def test_more_samples_are_drawn_only_near_alpha_and_if_the_user_set_no_number():
    family = simulated(seed=0)
    p = compare(family, ["lrt"]).table.loc[2, "p_next"]
    assert compare(family, ["lrt"]).details.loc[2, "null_draws"] == 399
    assert compare(family, ["lrt"], alpha=p).details.loc[2, "null_draws"] > 399
    assert compare(family, ["lrt"], alpha=p, resamples=99).details.loc[2, "null_draws"] == 99


@pytest.mark.parametrize("test", ["bootstrap", "permutation"])
def test_the_generic_calibrations_agree_with_the_compiled_one(test):
    family = simulated(150, 3, [0.5], seed=0)
    wild, other = (
        compare(family, ["lrt"], ranks=[0, 1], test=t, resamples=99) for t in ("auto", test)
    )
    assert other.rank == wild.rank == 1
    assert other.table.loc[1, "p_next"] == pytest.approx(wild.table.loc[1, "p_next"], abs=0.3)
