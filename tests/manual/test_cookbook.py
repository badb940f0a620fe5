"""The cookbook's code runs, and its queries give what it shows."""

from pathlib import Path

import pages


def test_cookbook(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nycflights13").symlink_to(data / "nycflights13")
    pages.run_python("docs/cookbook.md")
    pages.assert_outputs("docs/cookbook.md", "flights.duckdb")
