import io
import sys
import time

import pytest

import bayesrank as br
from bayesrank.command import main
from bayesrank.core import progress
from bayesrank.criteria import CRITERIA


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def slow_bic(monkeypatch):
    """BIC waits until the advice has been shown, and the display waits for nothing."""
    for name, seconds in (("_DELAY", 0.01), ("_LONG", 0.05)):
        monkeypatch.setattr(progress, name, seconds)
    judge = type(CRITERIA["bic"]).judge

    def waiting(self, run):
        deadline = time.monotonic() + 20
        while "without the wait" not in sys.stderr.getvalue().rpartition("Comparing")[0]:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        judge(self, run)

    monkeypatch.setattr(type(CRITERIA["bic"]), "judge", waiting)


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_the_answer_comes_before_the_other_criteria_end(slow_bic, monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream())
    result = br.compare(br.PPCA.simulated(seed=0), criteria=["bic", "lrt"], seed=0)
    shown = sys.stderr.getvalue()
    assert shown.count(f"Recommended rank: {result.rank}, by") == 1
    assert shown.count('criteria=["lrt"]') == 1
    assert ("\r" in shown) == (stream is Terminal)


def test_the_command_names_the_quick_option_as_a_flag(slow_bic, monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    main(["demo", "ppca", "--criteria", "bic,lrt"])
    assert "use --criteria lrt." in sys.stderr.getvalue()


def test_a_quick_job_shows_nothing(capsys):
    with progress.progress_bar("Quick", 1, True) as advance:
        advance(1)
    assert capsys.readouterr() == ("", "")


def test_steps_fill_one_bar_which_never_goes_back():
    seen = []
    with progress.whole_job("All", True) as job:
        for stage in ((0, 0.2), (0.2, 1)):
            job.stage(*stage)
            for _ in range(3):
                with progress.progress_bar("Step", 4, True) as advance:
                    for _ in range(4):
                        advance(1)
                        seen.append(job.fraction())
    assert seen == sorted(set(seen))
    assert seen[11] < 0.2 < seen[12] < 0.95 < seen[-1] < 1


def test_the_time_left_follows_the_pace_so_far():
    job = progress.Job("Study")
    with job.stepping("Study", 400) as advance:
        advance(100)
        job._worked = 60
        assert job.status(75) == "75 s, about 3 min left, Study 100/400"
