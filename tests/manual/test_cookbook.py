"""The pages about flights run, and their queries give what they show."""

from pathlib import Path

import pytest

import pages


@pytest.mark.parametrize("name", ["docs/cookbook.md", "docs/review.md"])
def test_a_page_gives_what_it_shows(name, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nycflights13").symlink_to(data / "nycflights13")
    pages.run_python(name)
    pages.assert_outputs(name, "flights.duckdb")
