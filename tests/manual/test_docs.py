"""The code in the manual gives the right values, and its links lead somewhere."""

import ast
import re
import shlex
from types import SimpleNamespace

import pytest

import bayesrank as br
from bayesrank.command import main
from tests.helpers import ROOT
from tests.manual import facts

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Shown(dict):
    """Values by the line that gave them. The start of a line is enough to find it."""

    def __missing__(self, start):
        (value,) = (value for line, value in self.items() if line.startswith(start))
        return value


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def run(code, names, shown):
    """Run a block, and keep what a notebook would show of each line, by the line's source."""
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Expr):
            source = ast.get_source_segment(code, statement)
            shown[source] = eval(source, names)
        else:
            exec(compile(ast.Module([statement], []), "manual", "exec"), names)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_code_of_a_page_gives_the_right_values(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, shown = {"__name__": "manual"}, Shown()
    for code in blocks(page, "python"):
        run(code, names, shown)
    shown["printed"] = capsys.readouterr().out
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("bayesrank "):
            main(shlex.split(line, comments=True)[1:])
            shown[line] = capsys.readouterr().out
            assert "rank" in shown[line]
    assert names["br"] is br
    check = getattr(facts, page.stem.lower().replace("-", "_"), None)
    assert check, f"Say in tests/manual/facts.py what the code of {page.name} must give."
    check(SimpleNamespace(**names), shown)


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
