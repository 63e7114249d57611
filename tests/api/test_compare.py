import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import bayesrank as br
from tests.helpers import compare, has_note


def test_the_table_has_the_columns_that_were_asked_for(result):
    assert list(result.table) == [
        *("loglik", "n_params", "bic", "sbic", "sbic_prob", "wbic", "wbic_mcse"),
        *("evidence", "evidence_mcse", "evidence_prob"),
        *("lr_next", "p_next", "p_next_chi2", "lr_saturated", "df_saturated", "p_saturated"),
        *("major_prob", "p_robust"),
    ]
    assert set(result.best) == {
        "bic",
        "sbic",
        "wbic",
        "evidence",
        "lrt",
        "lrt_saturated",
        "major",
        "robust",
    }
    assert result.rank == result.best["major"]
    assert list(compare(result.store.models, ["bic"]).table) == ["loglik", "n_params", "bic"]


def test_ranks_limit_what_is_shown_and_not_the_numbers(result):
    part, columns = (
        compare(result.store.models, ranks=[3, 1]),
        ["loglik", "sbic", "lr_next", "p_next"],
    )
    pd.testing.assert_frame_equal(part.table[columns], result.table.loc[[1, 3], columns])
    assert has_note(
        compare(result.store.models, ranks=[0, 1]), "largest rank tried", "more `ranks`"
    )


def test_a_run_without_a_seed_records_the_one_that_repeats_it(result):
    first = compare(result.store.models, ["wbic"], seed=None)
    pd.testing.assert_frame_equal(
        compare(result.store.models, ["wbic"], seed=first.settings["seed"]).table, first.table
    )
    assert first.settings["model"]["prior"]["scale"] == pytest.approx(5.3 / 12**0.25)
    assert first.settings["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    "options",
    [
        {"ranks": [9]},
        {"ranks": 3},
        {"ranks": []},
        {"criteria": ["aic"]},
        {"criteria": []},
        {"alpha": 5},
        {"mcse": 0},
        {"seed": -1},
        {"sampler": "hmc"},
        {"resamples": 5},
        {"n": 60},
    ],
)
def test_bad_options_are_named(result, options):
    with pytest.raises(br.InputError, match=f"(?i){next(iter(options))[:4]}"):
        br.compare(result.store.models, **options)


def run_python(code, **options):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_the_default_comparison_imports_neither_pymc_nor_matplotlib():
    code = (
        "import sys, bayesrank as br; print(br.compare(br.RRR.simulated(seed=0), "
        "progress=False).rank,"
        "{'pymc', 'pytensor', 'matplotlib', 'arviz'} & set(sys.modules))"
    )
    assert run_python(code).communicate()[0] == "3 set()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_run_and_gives_no_result():
    code = (
        "import signal, bayesrank as br; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "data = br.RRR.simulated(500, 40, 30, seed=0); br.compare(data, [1], ['wbic']); "
        "print('go', flush=True);br.compare(data, criteria=['wbic'], mcse=1e-4, cores=2); "
        "print('result')"
    )
    process = run_python(code)
    assert process.stdout.readline() == "go\n"
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert out == ""
    assert "KeyboardInterrupt" in err


def test_a_rank_below_those_tried_gets_a_note(result):
    assert has_note(compare(result.store.models, ranks=[0, 2, 3]), "Rank 1 was not tried")
