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


PYTHON = runpy.run_path(ROOT / "docs" / "python_reference.py")


def test_the_python_reference_is_current():
    assert page("reference.md") == PYTHON["reference"](), "Run python docs/python_reference.py"


def described(documented):
    texts = (text for heading, text in PYTHON["sections"](documented).items() if heading.startswith("Parameters"))
    return {name for text in texts for names in PYTHON["parameters"](text) for name in names.split(", ")}


def test_every_docstring_has_each_parameter_and_an_example():
    shared = dict.fromkeys(PYTHON["methods"](forestql.Forest), described(forestql.Forest))
    for function in [*PYTHON["FUNCTIONS"], *PYTHON["methods"](forestql.Database), *shared]:
        own = inspect.signature(function).parameters.keys() - {"self"}
        assert own - shared.get(function, set()) <= described(function) <= own, function
        assert f"{function.__name__}(" in PYTHON["sections"](function)["Example"]


@pytest.mark.parametrize("kind", [forestql.Database, forestql.Forest])
def test_every_method_has_an_entry(kind):
    """An entry is a row that starts with the method's call and has a description, in a table of its class."""
    methods = {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}
    tables = [block for block in page("python.md").split("\n\n") if block.startswith(f"| `{kind.__name__}` method |")]
    assert set(re.findall(r"(?m)^\| `(\w+)\([^|]*\| \w.* \|$", "\n".join(tables))) == methods


def test_every_command_is_documented_and_has_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert re.search(rf"(?m)^\| `{name}\b[^|]*\| \w.* \|$", page("cli.md"))
        assert f"forestql {name}" in command.help


def test_links_to_sections_lead_to_a_heading():
    for source in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", source.read_text(encoding="utf-8")):
            headings = re.findall(r"(?m)^#+ (.*)", (source.parent / (name or source.name)).read_text(encoding="utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, source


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
