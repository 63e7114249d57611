"""A family can give its reason for refusing a criterion."""

import pytest

import bayesrank as br

REASON = "Their theory needs independent rows."


@pytest.fixture
def family():
    family = br.RRR.simulated(seed=0)
    family.objection = lambda criterion: (
        REASON if criterion in ("sbic", "wbic", "evidence") else None
    )
    return family


def test_default_criteria_are_left_out_with_one_note_for_each_reason(family):
    result = br.compare(family, seed=0)
    assert {"bic", "lrt"} <= set(result.best)
    assert not {"sbic", "wbic", "evidence"} & set(result.best)
    assert result.notes.count(f"Left out: sBIC, WBIC and evidence. {REASON}") == 1


def test_a_criterion_that_was_asked_for_is_refused_with_the_reason(family):
    with pytest.raises(br.InputError, match=f"'sbic' does not apply here. {REASON}"):
        br.compare(family, criteria=["bic", "sbic"])


def test_criteria_that_nobody_wanted_are_not_mentioned(family):
    assert not any("Left out" in note for note in br.compare(family, criteria=["bic"]).notes)
