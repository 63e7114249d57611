"""A criterion that needs no likelihood works everywhere, once it is in the list."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayesrank as br
from bayesrank import criteria
from bayesrank.criteria.base import Choice, Criterion
from bayesrank.families.gaussian.family import LatentGaussian
from bayesrank.present import findings
from bayesrank.protocols.outcome import Finding
from bayesrank.storage import netcdf
from tests.helpers import compare


class Kaiser(Criterion):
    name = "kaiser"
    choices = (Choice("kaiser", "Kaiser's rule", "next_root", "k"),)
    preference = 99
    needs = LatentGaussian
    columns = {"next_root": ".1f"}  # noqa: RUF012
    caption = "The next eigenvalue of the correlations."
    citation = "Kaiser's rule"

    def judge(self, run):
        roots = np.linalg.eigvalsh(np.corrcoef(run.models.sample.data.T))[::-1]
        run.columns["next_root"], run.best["kaiser"] = roots[run.ranks], int(np.sum(roots > 1))
        run.extras["roots"] = roots.tolist()

    def tables(self, run):
        return {"roots": pd.DataFrame({"root": run.extras["roots"], "kind": "plain"})}

    def findings(self, run):
        return [Finding("dated", {"year": 1960})]


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.setitem(criteria.CRITERIA, "kaiser", Kaiser())
    monkeypatch.setitem(criteria.CHOICES, "kaiser", Kaiser.choices[0])
    monkeypatch.setitem(findings.SENTENCES, "dated", "The rule dates from {year}.")


def test_it_fits_nothing_and_is_printed_saved_and_reported(listed, monkeypatch, tmp_path):
    family = br.FactorAnalysis.simulated(seed=0)
    for name in ("loglik", "fit", "effect_sizes", "notes"):
        monkeypatch.setattr(br.FactorAnalysis, name, None)
    result = compare(family, ["kaiser"])
    assert (result.rank, result.rule, list(result.table)) == (3, "kaiser", ["next_root"])
    assert result.notes == ["The rule dates from 1960."]
    assert "Recommended rank: 3, by Kaiser's rule" in repr(result)
    result.save(tmp_path / "run.nc")
    loaded = br.load(tmp_path / "run.nc")
    assert (loaded.extras, loaded.findings) == (result.extras, result.findings)
    assert repr(loaded) == repr(result)
    pd.testing.assert_frame_equal(loaded.tables["roots"], result.tables["roots"])
    loaded.report(tmp_path / "run.html")
    assert "We computed Kaiser" in (tmp_path / "run.html").read_text("utf-8")


def test_it_is_left_out_of_the_defaults_that_cannot_serve_it_and_refused_if_asked(listed):
    family = br.RRR.simulated(60, 4, 3, [1.5], seed=0)
    assert compare(family, None).settings["options"]["criteria"] == [
        "bic",
        "sbic",
        "lrt",
        "major",
        "wbic",
        "evidence",
    ]
    with pytest.raises(br.InputError, match="'kaiser' needs"):
        compare(family, ["bic", "kaiser"])


def test_a_study_scores_it_and_resumes(listed, tmp_path):
    options = {"criteria": ["kaiser"], "seed": 0, "jobs": 1, "checkpoint": tmp_path / "cells"}
    br.study(br.FactorAnalysis, {"n": [500]}, 2, **options)
    study = br.study(br.FactorAnalysis, {"n": [500]}, 3, **options)
    assert study["choice"].values.ravel().tolist() == [3, 3, 3]


@pytest.mark.parametrize("dropped", [[], ["rule", "extras", "findings"]])
def test_a_file_keeps_its_rank_when_the_preferences_change(dropped, monkeypatch, tmp_path):
    result = compare(br.RRR.simulated(100, 8, 6, [1, 0.8, 0.6, 0.4], seed=0), alpha=0.9)
    assert result.best["bic"] != result.rank
    result.save(tmp_path / "run.nc")
    kind, meta, groups = netcdf.read(tmp_path / "run.nc")
    netcdf.write(tmp_path / "run.nc", kind, {k: meta[k] for k in meta if k not in dropped}, groups)
    monkeypatch.setattr(type(criteria.CRITERIA["bic"]), "preference", 99)
    loaded = br.load(tmp_path / "run.nc")
    assert (loaded.rank, loaded.rule) == (result.rank, "lrt")


def test_a_table_is_counted_without_compiled_code():
    code = """
import sys, numpy as np, bayesrank as br
x = np.random.default_rng(0).normal(size=(200, 10)) + np.linspace(-2, 2, 200)[:, None]
gaps = np.where(np.eye(*x.shape), np.nan, x)
for kind in (br.PPCA, br.FactorAnalysis):
    for family in (kind(x), kind(gaps), kind.from_covariance(np.tril(np.cov(x.T)), 200)):
        repr(br.compare(family, criteria=["major", "parallel", "ekc", "map"]))
for family in (br.PPCA(x[:6]), br.FactorAnalysis(x.round())):
    br.compare(family, criteria=["major"])
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
