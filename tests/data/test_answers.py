import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesrank as br
from bayesrank.data.inputs import as_table, with_columns
from tests.data.surveys import AGREE, CODES, PLATFORM, in_words

SEVEN = [*AGREE[:2], "Somewhat disagree", AGREE[2], "Somewhat agree", *AGREE[3:]]
SCALES = [
    AGREE,
    SEVEN,
    *(
        scale.split(",")
        for scale in [
            "Strongly Disagree,Disagree,Agree,Strongly Agree",
            "Disagree strongly,Disagree a little,Neutral; no opinion,Agree a little,Agree strongly",
            "Very Inaccurate,Moderately Inaccurate,Neither,Moderately Accurate,Very Accurate",
            "Extremely dissatisfied,Somewhat dissatisfied,Somewhat satisfied,Extremely satisfied",
            "Very uncomfortable,Uncomfortable,Neutral,Comfortable,Very comfortable",
            "Not at all important,Slightly important,Moderately important,Important,Very important",
            "Not at all likely,Slightly likely,Very likely",
            "Not like me at all,Not much like me,Somewhat like me,Mostly like me,Very much like me",
            "Very slightly or not at all,A little,Moderately,Quite a bit,Extremely",
            "None at all,A little,A moderate amount,A lot,A great deal",
            "Not True,Somewhat True,Certainly True",
            "Definitely false,Probably false,Neither true nor false,Probably true,Definitely true",
            "Never,Rarely,Sometimes,Often,Always",
            "Never,Almost never,Sometimes,Fairly often,Very often",
            "Not at all,Several days,More than half the days,Nearly every day",
            "None,Mild,Moderate,Severe",
            "Poor,Fair,Good,Very good,Excellent",
            "Pas du tout d’accord,Pas d'accord,D'accord,Tout à fait d'accord",
            "1 - Cold,2,3,4,5 - Hot",
            "Cold (1),Mild (2),Hot (3)",
            "Strongly disagree 1,2,3,Strongly agree 4",
            "Strongly disagree,2,3,Neutral,5,6,Strongly agree",
        ]
    ),
]


def values(data):
    return as_table("X", data).values


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale[0])
def test_the_words_of_a_usual_scale_become_its_numbers(scale):
    codes = np.random.default_rng(0).integers(1, len(scale) + 1, (60, 3))
    np.testing.assert_array_equal(values(in_words(pd.DataFrame(codes), scale)), codes)


@given(st.sampled_from(SCALES[:-4]), st.data())
def test_any_of_a_scales_words_keep_their_order_or_are_refused(scale, data):
    places = sorted(data.draw(st.sets(st.integers(0, len(scale) - 1), min_size=2)))
    spell = data.draw(st.sampled_from([str.upper, str.lower, " {} ".format]))
    try:
        codes = values(pd.Series([spell(scale[place]) for place in places] * 2))[: len(places), 0]
    except br.InputError as error:
        assert "order" in str(error)
    else:
        assert (np.diff(codes) > 0).all()


@pytest.mark.parametrize("unused", [1, 2, 3])
def test_an_answer_that_one_item_lacks_leaves_its_gap(unused):
    codes = CODES.assign(q1=CODES["q1"].replace(unused, 4))
    np.testing.assert_array_equal(values(in_words(codes)), codes)


def test_five_points_and_seven_points_each_keep_their_own():
    seven = pd.DataFrame(np.random.default_rng(0).integers(1, 8, (len(CODES), 3)))
    words = in_words(CODES).join(in_words(seven, SEVEN))
    np.testing.assert_array_equal(values(words), CODES.join(seven))


def test_yes_and_no_are_one_and_zero_and_a_refusal_is_empty():
    found = values(pd.Series(["Yes", "no", "Prefer not to say", "N/A", "", "YES"]))
    np.testing.assert_array_equal(found[:, 0], [1, 0, np.nan, np.nan, np.nan, 1])


def test_categoricals_are_read_in_their_own_order_or_that_of_their_words():
    metals = ["tin", "bronze", "silver", "gold", "platinum"]
    declared = pd.CategoricalDtype([*metals, "Don't know"], ordered=True)
    np.testing.assert_array_equal(values(in_words(CODES, metals).astype(declared)), CODES)
    np.testing.assert_array_equal(values(in_words(CODES).astype("category")), CODES)
    numbers = (2 * CODES).astype(pd.CategoricalDtype(ordered=True))
    np.testing.assert_array_equal(values(numbers), 2 * CODES)
    with pytest.raises(br.InputError, match="alphabetical"):
        values(in_words(CODES).astype(pd.CategoricalDtype(ordered=True)))


@pytest.mark.parametrize(
    "words",
    [
        ["tin", "bronze", "silver"],
        ["Never", "Occasionally", "Sometimes"],
        ["Disagree", "Moderately agree", "Agree"],
        ["Not at all important", "Neutral", "Very important"],
        ["Very dissimilar", "Similar", "Very similar"],
        ["Wave 1", "Wave 2", "Wave 3"],
    ],
    ids=lambda words: words[1],
)
def test_words_of_doubtful_order_are_listed_with_the_way_to_give_it(words):
    with pytest.raises(br.InputError, match="ordered=True") as refusal:
        values(pd.DataFrame({"q": words * 4}))
    assert all(repr(word) in str(refusal.value) for word in words)


@pytest.mark.parametrize("stray", ["Don't know", "Agre"])
def test_a_stray_word_is_named_with_its_row(stray):
    words = in_words(CODES)
    words.loc[7, "q2"] = stray
    with pytest.raises(br.InputError, match=f"'q2' has .{stray}. in row 7"):
        br.FactorAnalysis(words)


def test_a_platforms_columns_are_not_analysed_with_items_in_words():
    with pytest.raises(br.InputError, match=r"'Progress', 'Duration \(in seconds\)'"):
        br.FactorAnalysis(PLATFORM.select_dtypes("number").join(in_words(CODES)))


def test_new_rows_get_the_codes_of_the_fit_or_are_refused():
    words = in_words(CODES)
    np.testing.assert_array_equal(with_columns("X", words[:60], CODES.columns).values, CODES[:60])
    with pytest.raises(br.InputError, match="too few to show their whole scale"):
        with_columns("X", words[:1], CODES.columns)


def test_polars_and_arrow_tables_are_read_as_pandas_ones():
    pl = pytest.importorskip("polars")
    holed = CODES.mask(np.eye(*CODES.shape, dtype=bool))
    numbers = pl.from_pandas(holed).cast(pl.Int8)
    words = pl.from_pandas(in_words(holed))
    letters = pl.from_pandas(in_words(holed, "edcba")).cast(pl.Enum(list("edcba")))
    for data in (numbers, numbers.lazy(), numbers.to_arrow(), words.lazy(), letters):
        table = as_table("X", data)
        np.testing.assert_array_equal(table.values, holed)
        assert list(table.columns) == list(CODES)
        assert not table.indexed
    np.testing.assert_array_equal(values(letters["q1"]), holed[["q1"]])
