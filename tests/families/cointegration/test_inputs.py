"""Series as people have them, and the notes on them."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesrank as br
from bayesrank.core.options import DETERMINISTIC
from tests.helpers import compare, has_note

QUARTERS = pd.period_range("1970Q1", periods=160, freq="Q")


def frame(speeds=(0.5,), seed=3, **settings):
    values = br.Cointegration.simulated(160, 3, speeds, seed=seed, **settings).to_dataset()["Y"]
    return pd.DataFrame(values.values, QUARTERS, list("abc"))


def noted(table, **options):
    return compare(br.Cointegration(table, **options), ["major"], resamples=199)


def test_sound_series_get_no_note():
    assert noted(frame()).notes == []


@pytest.mark.parametrize(
    "index",
    [
        QUARTERS,
        QUARTERS.to_timestamp(),
        QUARTERS.to_timestamp().tz_localize("Europe/Paris"),
        QUARTERS.astype(str),
        QUARTERS.strftime("%Y-%m-%d"),
        pd.Index(range(1850, 2010)),
        pd.bdate_range("2020-01-01", periods=160),
    ],
    ids=range(7),
)
def test_rows_with_the_newest_first_are_put_in_order(index):
    table, exog = frame().set_axis(index), pd.Series(np.sin(np.arange(160)), index)
    forward, backward = noted(table, exog=exog), noted(table[::-1], exog=exog)
    pd.testing.assert_frame_equal(forward.table, backward.table)
    assert forward.notes == []
    assert has_note(backward, "order of their dates")


@pytest.mark.parametrize("index", [QUARTERS.year, QUARTERS.strftime("%d/%m/%Y"), range(160, 0, -1)])
def test_labels_that_do_not_give_the_order_leave_it_alone(index):
    pd.testing.assert_frame_equal(noted(frame().set_axis(index)).table, noted(frame()).table)


def test_a_gap_in_the_dates_is_named():
    assert has_note(noted(frame().drop(QUARTERS[40:43])), "1 gap", "after 1979Q4")


def test_a_slip_is_named_and_a_dummy_for_it_is_accepted():
    table = frame()
    table.loc["1990Q1":, "b"] += 15
    assert has_note(noted(table), "'b' jumps", "1990Q1")
    result = noted(table, exog=pd.Series(QUARTERS == "1990Q1", QUARTERS))
    assert not has_note(result, "jumps")


def test_a_dummy_for_an_early_row_does_not_upset_the_choice_of_lag():
    assert br.Cointegration(frame(short_run=0.5), exog=np.arange(160) == 5).lags == 2


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda t: frame(short_run=0.6), {"lags": 1}, "residuals still depend"),
        (lambda t: t + np.c_[np.arange(160) % 4 * 9], {}, "give `seasons`"),
        (lambda t: t.diff().dropna(), {}, "every series is stationary"),
        (lambda t: t.assign(a=frame(())["a"].cumsum()), {}, "further root near 1"),
        (lambda t: t.assign(a=t["a"] + 1.05 ** np.arange(160)), {}, "explosive"),
    ],
)
def test_a_broken_assumption_is_noted(change, options, words):
    assert has_note(noted(change(frame()), **options), words)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(d=t["a"] - 2 * t["b"] + 1), {}, "'d' is a linear combination of 'a'"),
        (lambda t: t.assign(d=np.linspace(0, 1, 160)), {}, "'d' is a straight line"),
        (lambda t: t.assign(d=t["a"].shift()).dropna(), {}, "a lag or a change of another"),
        (lambda t: t.assign(d=1.0), {}, "constant in column 'd'"),
        (lambda t: t.assign(a=t["a"].shift(2)), {}, "1970Q1 and 1970Q2.*span of time"),
        (lambda t: pd.concat([t, t]), {}, "more than one row for 1970Q1"),
        (lambda t: t.values.T, {}, "transposed"),
        (lambda t: t, {"lags": 50}, "`lags` of at most 39"),
        (lambda t: t, {"lags": 0}, "`lags` must be a whole number of at least 1"),
        (lambda t: t, {"deterministic": "co"}, "`deterministic` must be one of"),
        (lambda t: t, {"seasons": "quarterly"}, "`seasons` must be a whole number"),
        (lambda t: t, {"exog": np.ones(159)}, "160 rows and exog has 159"),
        (
            lambda t: t,
            {"exog": np.arange(160) % 4 == 0, "seasons": 4},
            "repeats a series, a season",
        ),
        (lambda t: t, {"exog": np.arange(160) == 0}, "always zero"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, options, message):
    with pytest.raises(br.InputError, match=message):
        br.Cointegration(change(frame()), **options)


@given(
    st.integers(2, 30),
    st.integers(1, 3),
    st.sampled_from([None, 1, 2]),
    st.sampled_from(DETERMINISTIC),
    st.sampled_from([None, 4]),
    st.booleans(),
)
def test_any_short_series_gets_an_answer_or_a_refusal(n, width, lags, terms, seasons, pegged):
    steps = np.random.default_rng(n).standard_normal((n, width))
    steps[: n // 2 * pegged] = 0
    try:
        family = br.Cointegration(steps.cumsum(axis=0), lags, terms, seasons)
    except br.InputError as refusal:
        assert re.search("too few|constant in|linear combination|always zero", str(refusal))
        return
    result = compare(family, ["major", "lrt"], resamples=31, cores=1)
    assert result.table["major_prob"].sum() == pytest.approx(1)
    assert np.isfinite(result.fit(width).values("adjustment_se")).all()
