"""Putting a measured table into its place in the manual."""

import argparse
import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, name, table, write):
    """Print the table and, if asked, replace what the page has between the markers of ``name``."""
    print(f"\n{name}\n{table}", flush=True)
    if write:
        path, marks = DOCS / page, (f"<!-- {name} -->", f"<!-- /{name} -->")
        text, count = re.subn(
            f"(?s){marks[0]}.*{marks[1]}",
            lambda _: f"\n{table}\n".join(marks),
            path.read_text("utf-8"),
        )
        assert count == 1, f"{page} has no place for {name}"
        path.write_text(text, "utf-8")


def command(description, page, sections):
    """Run the ``sections`` named on the command line, or all. Each returns its table, if any."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--write", action="store_true", help="put the tables into the page")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(sections):
        parser.error(f"there is no section {min(unknown)!r}")
    for name in arguments.names or sections:
        if table := sections[name]():
            publish(page, name, table, arguments.write)
