import subprocess
import sys
import zipfile
from pathlib import Path

from tests.helpers import ROOT


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    code = (
        "import bayesrank as br; br.compare(br.RRR.simulated(seed=0), "
        "criteria=['sbic']).report('r.html');print(br.__file__)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert Path(run.stdout.strip()).is_relative_to(tmp_path.resolve())
    assert "Recommended rank: 3" in (tmp_path / "r.html").read_text("utf-8")
