from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from bayesrank.frequentist.ratio_tests import RatioTests
from tests.helpers import assert_level, compare, has_note

LINEAR = {"response": "linear", "subject_scales": False}
NAMES = list("pqrstuvwxy")


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    values = np.abs(pdist(rng.standard_normal((10, 2))) + rng.normal(0, 0.1, 45))
    return pd.DataFrame(squareform(values), NAMES, NAMES)


def long(matrix):
    return matrix.rename_axis(index="a", columns="b").stack().rename("dissimilarity").reset_index()


def real_map(real, name, **options):
    table, answers = real(f"mds_{name}.csv")
    make = br.MDS.from_pairs if "long" in name else br.MDS
    return make(table, similarity="similarity" in name, **options), table, answers


@pytest.mark.parametrize(
    "name",
    [
        "ekman_similarity",
        "wish_similarity",
        "eurodist",
        "uscities",
        "morse_asymmetric",
        "kinship",
        "rectangles",
        "helm_long",
    ],
)
def test_stress_is_at_most_the_best_known(real, name):
    family, table, answers = real_map(real, name, **LINEAR)
    if "long" in name:
        table = table.pivot_table("dissimilarity", "a", "b").reindex(
            index=(o := family.fit(1).coordinates.index), columns=o
        )
        table = table.fillna(table.T).fillna(0)
    values = table.values.max() - table.values if "similarity" in name else table.values
    target, peers = squareform((values + values.T) / 2, checks=False), answers["stress"]
    best = np.minimum(peers["sklearn"], peers["scipy"])
    best[0] = peers["exact_1d"] or best[0]
    stress = [np.sum((pdist(family.fit(rank).coordinates) - target) ** 2) for rank in range(1, 6)]
    assert np.all(stress <= best * (1 + 1e-6))


@pytest.mark.parametrize("name", ["tetrads", "tetrads_autumnlab", "triads"])
def test_comparisons_reach_the_best_known_likelihood(real, name):
    table, answers = real(f"mds_mlds_{name}.csv")
    family = br.MDS.from_comparisons(table)
    for rank, best in enumerate(answers["derived_distance_probit"]["loglik"][:2], 1):
        fit = family.fit(rank)
        assert round(fit.loglik, 3) >= best
        pairs = ["ab", "cd" if "d" in table else "bc"]
        first, second = (fit.distances.values[table[a] - 1, table[b] - 1] for a, b in pairs)
        assert stats.norm.logcdf(
            (second - first) * (2 * table["response"] - 1)
        ).sum() == pytest.approx(fit.loglik)


def test_ekmans_colours_form_their_circle(real):
    result = compare(real_map(real, "ekman_similarity")[0], ranks=[1, 2, 3])
    assert result.rank == 2
    x = result.fit().coordinates.values @ [1, 1j]
    turns = np.angle(x[1:] / x[:-1])
    assert abs(np.sign(turns).sum()) == 13
    assert abs(turns.sum()) > 1.5 * np.pi


def test_us_cities_have_two_dimensions_or_a_note_says_why_not(real):
    result = compare(real_map(real, "uscities")[0])
    assert result.rank == 2 or has_note(result, "rank 2 explains")


@pytest.mark.parametrize("name", ["helm_long", "wish_similarity"])
def test_ratings_do_not_run_to_the_largest_dimension(real, name):
    assert compare(real_map(real, name)[0], ranks=range(1, 5)).rank == 2


@given(st.integers(0, 10**6))
def test_the_fit_on_a_line_is_the_best_of_all_orders(seed):
    matrix = squareform(np.random.default_rng(seed).uniform(1, 2, 21))
    orders = np.array(list(permutations(range(7))))
    t = (matrix * np.sign(orders[:, :, None] - orders[:, None, :])).sum(axis=2)
    least = (matrix**2).sum() / 2 - (t**2).sum(axis=1).max() / 7
    assert br.MDS(matrix, **LINEAR).fit(1).raw_stress == pytest.approx(least)


@pytest.mark.parametrize("errors", ["normal", "lognormal"])
def test_the_reported_likelihood_and_stress_are_those_of_the_coordinates(d, errors):
    fit, values = br.MDS(d, errors=errors, **LINEAR).fit(2), squareform(d)
    fitted = pdist(fit.coordinates)
    law = (
        stats.norm(fitted, fit.noise_sd)
        if errors == "normal"
        else stats.lognorm(fit.noise_sd, scale=fitted)
    )
    assert law.logpdf(values).sum() == pytest.approx(fit.loglik)
    assert fit.raw_stress == pytest.approx(np.sum((values - fitted) ** 2))


@pytest.mark.parametrize("errors", ["normal", "lognormal"])
@pytest.mark.parametrize("response", ["power", "spline"])
def test_a_response_curve_keeps_its_jacobian(d, errors, response):
    """The slope in the likelihood is the derivative of the curve, so units only shift it."""
    family = br.MDS(d**0.6, errors=errors, response=response)
    data, v = family.judgements, family.solution(2).v
    g, slope = data.transformed(v)
    order = np.argsort(data.y)
    grid, h = data.curve(v)
    np.testing.assert_allclose(
        np.interp(data.y, grid, np.gradient(h, grid))[order[1:-1]], slope[order[1:-1]], rtol=0.02
    )
    scaled = br.MDS(1000 * d**0.6, errors=errors, response=response)
    assert scaled.loglik(2) + 45 * np.log(1000) == pytest.approx(family.loglik(2), abs=1e-4)
    assert family.loglik(2) > br.MDS(d**0.6, errors=errors, response="linear").loglik(2)
    assert np.all(np.diff(g[order]) >= 0)


def test_the_default_response_is_a_curve_only_where_the_data_bend():
    def response(bend, seed):
        rng = np.random.default_rng(seed)
        values = np.abs(pdist(rng.standard_normal((15, 2))) + rng.normal(0, 0.1, 105))
        return br.MDS(bend(values)).settings()["response"]

    assert [response(np.abs, seed) for seed in range(20)].count("linear") >= 18
    assert {response(lambda d: 1 - np.exp(-d), seed) for seed in range(20)} == {"spline"}


def test_the_power_and_the_subjects_scales_are_recovered():
    rng = np.random.default_rng(0)
    true, scales = pdist(rng.standard_normal((14, 2)) * 3), {"ann": 0.5, "bo": 1.0, "cy": 2.0}
    matrices = {
        name: squareform(scale * true * rng.lognormal(0, 0.03, 91))
        for name, scale in scales.items()
    }
    np.testing.assert_allclose(
        br.MDS(matrices, errors="lognormal", response="linear").fit(2).subject_scale,
        [0.5, 1, 2],
        rtol=0.02,
    )
    assert br.MDS(squareform(np.abs(true + rng.normal(0, 0.05, 91))) ** 0.5, response="power").fit(
        2
    ).power == pytest.approx(2, abs=0.05)


def test_every_layout_of_the_same_judgements_gives_the_same_fit(d):
    expected, upper = br.MDS(d, **LINEAR), np.triu(np.ones((10, 10), bool), 1)
    layouts = [
        squareform(d),
        np.tril(d),
        d.where(upper),
        d.iloc[::-1],
        d + 1e-9 * upper,
        d.values[None],
        [d],
    ]
    families = [br.MDS(layout, **LINEAR) for layout in layouts]
    families.append(br.MDS(9 - d, similarity=True, **LINEAR))
    for table in (
        long(d),
        long(d.where(upper)),
        long(d).rename(columns=str.upper).sample(frac=1, random_state=0),
    ):
        families.append(br.MDS.from_pairs(table, **LINEAR))
    for family in families:
        assert family.n == 45
        assert family.loglik(2) == pytest.approx(expected.loglik(2), abs=1e-4)


def test_triangles_that_differ_are_two_judgements_and_have_a_saturated_test(d):
    noisy = d + np.triu(np.random.default_rng(1).uniform(0, 0.3, (10, 10)), 1)
    rounded = (100 * d).round() + np.eye(10, k=1)
    assert (br.MDS(noisy).n, br.MDS(rounded).n) == (90, 45)
    assert compare(br.MDS(noisy, **LINEAR), ranks=[2]).table.loc[2, "df_saturated"] == 45 - 17
    single = compare(br.MDS(d), ranks=[2])
    assert single.table["p_saturated"].isna().all()
    assert "lrt_saturated" not in single.best
    assert has_note(single, "no saturated test")


def test_zero_is_a_value_and_empty_is_missing(d):
    d.loc["p", "q"] = d.loc["q", "p"] = 0
    assert br.MDS(d, response="power").n == 45
    assert np.isfinite(br.MDS(d, response="power").loglik(2))
    d.loc["p", "q"] = d.loc["q", "p"] = np.nan
    assert br.MDS(d).n == 44


def test_stimuli_are_labels_and_counts_equal_trials():
    trials = (
        br.MDS.simulated(6, [1, 1], 1.0, 3, design="tetrads", seed=0)
        .posterior(1)
        .observed()
        .to_dataframe()
    )
    expected, stimuli = br.MDS.from_comparisons(trials).loglik(2), list("abcd")
    tables = [
        trials.assign(**{name: trials[name] + 1 for name in stimuli}),
        trials.assign(**{name: "s" + trials[name].astype(str) for name in stimuli}),
        trials.value_counts().reset_index(),
        trials.groupby(stimuli)["response"].agg(response="sum", trials="size").reset_index(),
        trials.rename(columns=dict(zip("abcd", "cdab", strict=True))).assign(
            response=1 - trials["response"]
        ),
    ]
    assert [br.MDS.from_comparisons(table).loglik(2) for table in tables] == pytest.approx(
        [expected] * 5, abs=1e-4
    )


@pytest.mark.parametrize("response", ["auto", "linear"])
def test_exact_distances_have_their_rank_and_a_note(response):
    result = compare(
        br.MDS(pdist(np.random.default_rng(0).standard_normal((10, 2))), response=response),
        None,
        ranks=range(1, 5),
        draws=50,
    )
    assert set(result.best.values()) == {2}
    assert has_note(result, "exact")


@pytest.mark.parametrize("sds", [[1], [1, 1]])
def test_separable_comparisons_have_their_rank_and_a_note(sds):
    result = compare(br.MDS.simulated(7, sds, 1e-9, design="tetrads", seed=0), None, draws=100)
    assert result.rank == len(sds)
    assert has_note(result, "separable")
    assert np.isfinite(result.table[["loglik", "wbic"]]).all(axis=None)


def test_the_saturated_statistic_of_takanes_design_is_chi2_at_large_replication():
    x = np.random.default_rng(0).standard_normal((10, 2))
    families = [
        br.MDS.simulated(coordinates=x, noise_sd=2, replicates=2000, design="tetrads", seed=s)
        for s in range(30)
    ]
    tests = [family.saturated_test(2) for family in families]
    assert tests[0].df == 990 - 17
    assert stats.kstest([test.statistic for test in tests], "chi2", [973]).pvalue > 0.01


@pytest.mark.parametrize(
    "simulate",
    [
        lambda rng: br.MDS.simulated(9, [1, 1], 0.15, response="linear", seed=rng),
        lambda rng: br.MDS.simulated(6, [1, 1], 1.0, 20, design="triads", seed=rng),
    ],
)
def test_the_bootstrap_holds_its_level(simulate):
    rng = np.random.default_rng(0)
    assert_level(
        [
            RatioTests(simulate(rng), "auto", 0.05, 39, seed)._next(2).get("p_next", 1)
            for seed in range(150)
        ]
    )


def test_a_ceiling_on_the_ratings_is_not_taken_for_a_dimension():
    rng, p_values = np.random.default_rng(0), []
    for seed in range(20):
        d = pdist(rng.standard_normal((12, 2)))
        ratings = np.round(1 + rng.normal(d, 0.3, (5, 66)) * 6 / np.quantile(d, 0.75)).clip(1, 7)
        family = br.MDS([squareform(row) for row in ratings])
        p_values.append(RatioTests(family, "auto", 0.05, 19, seed)._next(2)["p_next"])
    assert_level(p_values)


def test_sampling_estimates_the_learning_coefficient():
    family = br.MDS.simulated(8, [1, 1], 0.2, 3000, response="linear", seed=0)
    estimates = compare(family, ["wbic"], ranks=[2, 4], draws=6000).diagnostics[
        "learning_coefficient"
    ]
    np.testing.assert_allclose(estimates - 0.5, [6.5, 9], atol=0.6)


def apart(d):
    side = d.index < "t"
    return d.where(side[:, None] == side)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: br.MDS(9 - d), "similarity=True"),
        (lambda d: br.MDS(d.replace(d.loc["p", "r"], -1)), "'p' and 'r' is negative"),
        (lambda d: br.MDS(d.replace(d.loc["p", "r"], np.inf)), "'p' and 'r' is infinite"),
        (
            lambda d: br.MDS(d.replace(d.loc["p", "r"], 0), errors="lognormal"),
            "positive .* 'p' and 'r'",
        ),
        (lambda d: br.MDS(apart(d)), "No pair connects objects 'p', 'q', 'r' and 's'"),
        (lambda d: br.MDS(d.rename(index={"p": "Paris"})), "same labels.*'Paris'"),
        (
            lambda d: br.MDS([d, d.rename(index={"p": "o"}, columns={"p": "o"})]),
            "same objects.*'o' and 'p'",
        ),
        (lambda d: br.MDS(d.iloc[:4]), "square"),
        (lambda d: br.MDS(np.ones(11)), "condensed"),
        (lambda d: br.MDS(1 - np.eye(5)), "Every pair has the value 1"),
        (lambda d: br.MDS(long(d)), "from_pairs"),
        (lambda d: br.MDS(np.broadcast_to(1.0, (3000, 3000))), "limit is 2,000"),
        (lambda d: br.MDS.from_pairs(long(d).drop(columns="b")), "no column 'b'"),
        (lambda d: br.MDS.from_comparisons([[1, 2, 3, 2]]), "response is not valid in row 0"),
        (
            lambda d: br.MDS.from_comparisons([[1, 2, 3, 1], [1, 1, 3, 0]]),
            "row 1, a stimulus is paired with itself",
        ),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(d, make, message):
    with pytest.raises(br.InputError, match=message):
        make(d)


def test_a_series_of_pairs_keeps_its_labels():
    table = br.MDS.simulated(7, errors="lognormal", seed=0).posterior(2).observed().to_dataframe()
    pairs = table.sample(frac=1, random_state=0).set_index(["b", "a"])["dissimilarity"]
    assert br.MDS(pairs).loglik(2) == pytest.approx(br.MDS.from_pairs(table).loglik(2), abs=1e-4)


def test_only_the_documented_columns_weight_a_comparison():
    family = br.MDS.simulated(6, [1], 1.0, 2, design="triads", seed=0)
    trials = family.posterior(1).observed().to_dataframe()
    assert br.MDS.from_comparisons(trials.assign(N=range(len(trials)))).n == family.n
    with pytest.raises(br.InputError, match="call it 'count'"):
        br.MDS.from_comparisons(trials.assign(frequency=440))


def test_subjects_that_differ_in_where_a_separator_stands_are_two():
    table = br.MDS.simulated(6, replicates=2, errors="lognormal", seed=0).posterior(2).observed()
    table = table.to_dataframe().assign(subject=np.repeat(["P1_11", "P11_1"], 15))
    assert list(br.MDS.from_pairs(table).fit(2).subject_scale.index) == ["P1_11", "P11_1"]
