"""Running the examples on a page of the manual. To renew the outputs that a page shows, set WRITE_OUTPUTS=1."""

import os
import re
from pathlib import Path

import duckdb

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"```sql\n(.*?)```\n\n```text\n(.*?)```", re.DOTALL)


def run_python(name):
    """Returns the names that the page's code has defined."""
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)), names)
    return names


def assert_outputs(name, store):
    """Each query on the page gives what the page shows, in a plain client."""
    page = (ROOT / name).read_text(encoding="utf-8")
    examples = EXAMPLE.findall(page)
    assert len(examples) == page.count("```sql") > 0
    with duckdb.connect(store, read_only=True) as client:
        outputs = {query: shown(client, query) for query, _ in examples}
    if os.environ.get("WRITE_OUTPUTS"):
        page = EXAMPLE.sub(lambda found: f"```sql\n{found[1]}```\n\n```text\n{outputs[found[1]]}```", page)
        (ROOT / name).write_text(page, encoding="utf-8")
    for query, expected in EXAMPLE.findall(page):
        assert outputs[query] == expected, f"{query}gives\n{outputs[query]}"


def shown(connection, query):
    result = connection.execute(query)
    names, rows = [column[0] for column in result.description], result.fetchall()
    cells = [
        names,
        *([f"{x:.4g}" if isinstance(x, float) else str("" if x is None else x) for x in each] for each in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in cells)
