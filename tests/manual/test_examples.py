"""The pages that build on the demo run as shown."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import pages
from forestql_cli.commands.demo import demo

STORE = "forestql_demo.duckdb"


@pytest.fixture(scope="module")
def demo_store(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("demo")):
        demo()
    return folder / STORE


@pytest.fixture(autouse=True)
def after_the_demo(demo_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo_store, STORE)


@pytest.mark.parametrize("name", ["README.md", "docs/start.md", "docs/analysts.md"])
def test_a_page_gives_what_it_shows(name):
    pages.run_python(name)
    pages.assert_outputs(name, STORE)


def test_every_example_of_the_python_reference_runs():
    with pages.run_python("docs/reference.md")["db"] as db:
        assert list(db) == ["challenger", "churn"]
    assert Path("churn_dbt", "dbt_project.yml").exists()
