"""The manual names everything that the product has."""

import inspect
import re
import runpy
from pathlib import Path

import pytest
import typer

import forestql
from forestql_cli.app import app

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_sql_reference_is_current():
    assert page("sql.md") == runpy.run_path(ROOT / "docs" / "sql_reference.py")["reference"](), (
        "Run python docs/sql_reference.py"
    )


@pytest.mark.parametrize("kind", [forestql.Database, forestql.Forest])
def test_every_method_is_documented(kind):
    methods = {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}
    assert methods - set(re.findall(r"`(\w+)\(", page("python.md"))) == set()


def test_every_command_is_documented_and_has_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`{name}" in page("cli.md")
        assert f"forestql {name}" in command.help


def test_links_lead_somewhere_and_every_page_is_listed():
    pages = [ROOT / "README.md", ROOT / "examples" / "README.md", *(ROOT / "docs").glob("*.md")]
    links = {
        source: {
            (source.parent / link).resolve()
            for link in re.findall(r"\]\((?!http)([^)#]+)", source.read_text(encoding="utf-8"))
        }
        for source in pages
    }
    assert [link for own in links.values() for link in own if not link.exists()] == []
    assert {each.resolve() for each in pages[1:]} <= links[pages[0]]
