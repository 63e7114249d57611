import nbclient
import nbformat
import pytest

from tests.helpers import ROOT

FOLDER = ROOT / "notebooks"


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_with_its_figures_and_runs_at_a_reduced_size(path, monkeypatch):
    def figures(notebook):
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return sum("image/png" in output.get("data", {}) for output in outputs)

    monkeypatch.setenv("BAYESRANK_QUICK", "1")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    stored = figures(notebook)
    nbclient.execute(notebook, cwd=FOLDER, timeout=900)
    assert figures(notebook) == stored > 0
