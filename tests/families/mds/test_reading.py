"""Every layout of judgements, and bad input."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayesrank as br
from tests.families.mds.cases import (
    LINEAR,
    NAMES,
    long,
    noisy,
    sites,
)
from tests.helpers import compare, has_note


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
        (lambda d: br.MDS(sites(0)), "from_table"),
        (lambda d: br.MDS(sites(0)[:, :30]), "from_table"),
        (lambda d: br.MDS(pd.DataFrame(sites(0)[:10, :10], NAMES).add_prefix("s")), "from_table"),
        (lambda d: br.MDS.from_table(d.where(d > 0)), "empty or infinite cells in columns 'p'"),
        (lambda d: br.MDS.from_table(d, "crow"), "cannot use `metric`='crow'"),
        (lambda d: br.MDS.from_table(d - 1, "braycurtis"), "is for amounts"),
        (lambda d: br.MDS.from_table(d.mul(d.index > "q", 0), "braycurtis"), "rows 'p' and 'q'"),
        (lambda d: br.MDS(d, subject_weights=True), "at least two subjects"),
        (lambda d: br.MDS([d, d], subject_weights="yes"), "True or False"),
        (lambda d: br.MDS.from_comparisons([[1, 2, 3, 1]], c="a"), "two uses"),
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


@pytest.mark.parametrize("metric", ["euclidean", "braycurtis", lambda a, b: np.abs(a - b).max()])
def test_a_table_gives_the_fit_of_scipys_distances(metric):
    table = pd.DataFrame(sites(0, 10), NAMES)
    fit = br.MDS.from_table(table, metric, response="linear").fit(2)
    assert fit.loglik == pytest.approx(br.MDS(pdist(table, metric), **LINEAR).loglik(2))
    assert list(fit.coordinates.index) == NAMES


def test_comparisons_may_have_other_column_names():
    family = br.MDS.simulated(6, [1], 1.0, 2, design="tetrads", seed=0)
    trials = family.posterior(1).observed().to_dataframe().value_counts().reset_index()
    names = dict(zip(trials, ["S1", "S2", "S3", "S4", "resp", "times"], strict=True))
    renamed = br.MDS.from_comparisons(trials.rename(columns=names), **names)
    assert renamed.loglik(1) == pytest.approx(family.loglik(1), abs=1e-4)


@pytest.mark.parametrize("similarity", [False, True])
def test_copies_count_once_and_are_named(similarity, tmp_path):
    matrix, shown = noisy(0, 15)[1], np.r_[0:4, 0:15]
    labels = [f"o{i}" for i in range(19)]
    table = pd.DataFrame(matrix[np.ix_(shown, shown)], labels, labels)
    result = compare(br.MDS(9 - table if similarity else table, similarity), ["major", "bic"])
    assert result.rank == 2
    assert has_note(result, "copies", "'o0' and 'o4'", "'o3' and 'o7'")
    assert result.fit().loglik == pytest.approx(br.MDS(matrix).loglik(2), abs=1e-4)
    np.testing.assert_array_equal(result.fit().coordinates[:4], result.fit().coordinates[4:8])
    result.save(tmp_path / "run.nc")
    assert list(br.load(tmp_path / "run.nc").store.models.fit(1).coordinates.index) == labels


def test_siblings_in_a_tree_are_not_copies():
    leaves = np.arange(8)
    assert br.MDS(np.ceil(np.log2(1 + (leaves[:, None] ^ leaves))), **LINEAR).n == 28


def test_checked_data_cannot_be_changed_and_leave_the_users_alone(d):
    vector = squareform(d)
    with pytest.raises(ValueError, match="read-only"):
        br.MDS(vector, **LINEAR).law.data.values[0] = 1
    assert vector.flags.writeable
