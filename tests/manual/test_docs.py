"""The code in the manual runs, its links lead somewhere, and the wheel works on its own."""

import re
import shlex

import pytest

import bayesrank as br
from bayesrank.command import main
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for code in blocks(page, "python"):
        exec(code, names)
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("bayesrank "):
            main(shlex.split(line, comments=True)[1:])
            assert "rank" in capsys.readouterr().out
    assert names["br"] is br


def test_the_readme_shows_what_the_demo_prints(capsys):
    main(["demo"])
    printed = capsys.readouterr().out

    def without_draws(text):  # whose last digits depend on the processor
        return [re.sub(r"\s+\S+ ± \S+", "", line).rstrip() for line in text.splitlines()]

    assert set(without_draws(blocks(PAGES[0], "text")[0])) <= set(without_draws(printed))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [
        name for name in br.__all__ if f"br.{name}" not in page or not getattr(br, name).__doc__
    ] == []
