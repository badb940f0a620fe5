"""Every query that runs in PostgreSQL, on the model of wide.py. Usage: python benchmarks/wide_postgres.py

The server is new and has its default settings. Each timed query writes its result into a table.
"""

import forestql
from harness import seconds
from warehouse_sql import into_table, postgres
from wide import adult, boosted, cell

SIZES = {"small": 1, "medium": 1_000, "large": 100_000}
KINDS = {
    "predict": {"query": "predict"},
    "explain": {"query": "explain"},
    "explain, prediction scale": {"query": "explain", "scale": "prediction"},
}
VIEWS = ["scores", "explanations", "reasons"]


def show(name: str, times: list[float | None]) -> None:
    print(f"| {name} | {cell(times)} |", flush=True)


def time_queries(forest: forestql.Forest, cursor) -> None:
    for inline, walk in ((True, "inline"), (False, "published trees")):
        for name, options in KINDS.items():
            # With the published trees, the largest table would take minutes.
            tables = [table for table in SIZES if inline or table != "large"]
            queries = [forest.to_sql(table=t, key="id", dialect="postgres", inline=inline, **options) for t in tables]
            show(f"`to_sql`: {name}, {walk}", [into_table(cursor, each) for each in queries] + [None] * (not inline))
        check = forest.to_sql("check", dialect="postgres", inline=inline)
        show(f"`to_sql`: check, {walk}", [into_table(cursor, check)])


def time_views(cursor) -> None:
    for view in VIEWS:
        show(f"view of {view}", [into_table(cursor, f"table fql.{table}_m_{view}") for table in SIZES])
    for view in VIEWS:
        queries = [f"select * from fql.{table}_m_{view} where row_key = 0" for table in SIZES]
        show(f"view of {view}, one key", [into_table(cursor, query) for query in queries])


def main() -> None:
    rows = adult()
    tables = {
        table: rows.sample(size, replace=True, random_state=0).assign(id=range(size)) for table, size in SIZES.items()
    }
    print(f"| query | seconds for {' / '.join(f'{size:,}' for size in SIZES.values())} rows |\n|---|---|")
    with postgres(**tables) as (url, cursor), forestql.connect(progress=False) as db:
        forest = db.add(boosted(rows), "m")
        times = [seconds(lambda t=table: db.publish(url, views_over=t, key="id"), 1) for table in SIZES]
        show("publish, with views over one more table", times)
        time_queries(forest, cursor)
        time_views(cursor)


if __name__ == "__main__":
    main()
