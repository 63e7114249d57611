"""What readers see of a fit."""

import numpy as np
import pytest

import bayesrank as br
from bayesrank.families.mds.plots import at_scale
from tests.families.mds.cases import (
    LINEAR,
    NAMES,
)
from tests.helpers import compare


def test_stress_1_is_kruskals_and_its_shares_add_up(d):
    fit = br.MDS([d, d**1.1], **LINEAR).fit(2)
    errors = np.array([(each - fit.distances) ** 2 for each in (d, d**1.1)])
    assert fit.stress_1 == pytest.approx(
        np.sqrt(errors.sum() / (2 * (fit.distances.values**2).sum()))
    )
    np.testing.assert_allclose(fit.object_stress, 100 * errors.sum(axis=(0, 1)) / errors.sum())
    np.testing.assert_allclose(fit.subject_stress, 100 * errors.sum(axis=(1, 2)) / errors.sum())


def test_regions_ignore_the_size_of_a_draw():
    x = np.random.default_rng(0).normal(size=(9, 2))
    np.testing.assert_allclose(at_scale(np.array([x / 2, 3 * x]), x), [x, x])


def test_the_response_curve_never_reaches_a_negative_distance():
    family = br.MDS.simulated(14, [1], 0.4, 2, response="spline", seed=0)
    assert family.law.response.on_grid(family.solution(1).v)[1].min() < 0
    assert family.fit(1).plot("shepard").axes[0].lines[-1].get_ydata().min() == 0


def test_a_long_label_does_not_squeeze_the_map(d):
    def width(table):
        figure = br.MDS(table, **LINEAR).fit(2).plot("map")
        figure.canvas.draw()
        return figure.axes[0].get_position().width

    names = {name: f"{name} is the name of a stimulus, " * 4 for name in NAMES}
    assert width(d.rename(index=names, columns=names)) > 0.95 * width(d)


def test_the_report_has_the_subjects_weights_and_scales(tmp_path):
    family = br.MDS.simulated(9, [1, 1], 0.1, 5, weight_sd=0.8, seed=0)
    result = compare(family, ["major", "bic"], ranks=[1, 2])
    result.report(tmp_path / "page.html")
    page, fit = (tmp_path / "page.html").read_text("utf-8"), result.fit()
    assert "weights" in result.plot_kinds
    for value in (fit.subject_weights.iloc[3, 1], fit.subject_scale.iloc[2]):
        assert f"{value:.3f}" in page
