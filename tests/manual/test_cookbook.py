"""The cookbook's code runs, and its queries give what it shows."""

import os
import re
from pathlib import Path

import duckdb

PAGE = Path(__file__).parents[2] / "docs" / "cookbook.md"
EXAMPLE = re.compile(r"```sql\n(.*?)```\n\n```text\n(.*?)```", re.DOTALL)


def shown(connection, query):
    result = connection.execute(query)
    names, rows = [column[0] for column in result.description], result.fetchall()
    cells = [
        names,
        *([f"{x:.4g}" if isinstance(x, float) else str("" if x is None else x) for x in each] for each in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in cells)


def test_cookbook(data, tmp_path, monkeypatch):
    """To renew the page's outputs, run this with WRITE_COOKBOOK=1."""
    monkeypatch.chdir(tmp_path)
    Path("nycflights13").symlink_to(data / "nycflights13")
    page = PAGE.read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    examples = EXAMPLE.findall(page)
    assert len(examples) == page.count("```sql") > 0
    with duckdb.connect("flights.duckdb", read_only=True) as client:
        outputs = {query: shown(client, query) for query, _ in examples}
    if os.environ.get("WRITE_COOKBOOK"):
        PAGE.write_text(EXAMPLE.sub(lambda found: f"```sql\n{found[1]}```\n\n```text\n{outputs[found[1]]}```", page))
    for query, expected in EXAMPLE.findall(PAGE.read_text()):
        assert outputs[query] == expected
