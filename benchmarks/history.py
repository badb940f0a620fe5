"""A long history against a single month. Usage: python benchmarks/history.py"""

import tempfile
from pathlib import Path

import forestql
from harness import compare, news_forest, news_rows, run, seconds

MONTHS, ROWS = 36, 20_000


def history() -> None:
    rows, times = news_rows(ROWS).reset_index(names="id"), {}
    for n_months in (1, MONTHS):
        with tempfile.TemporaryDirectory() as folder, forestql.connect(Path(folder, "s.duckdb"), progress=False) as db:
            forest = db.add(news_forest("shallow"))
            months = iter(range(100))

            def append() -> None:
                forest.explain(rows.assign(month=next(months)), "id", period="month", into="why", append=True)
                db.sql("checkpoint")

            for _ in range(n_months):
                append()
            reasons = "from fql.reasons('why') where row_key = 777"
            times[n_months] = [
                seconds(lambda: db.sql(f"{reasons} and period = 0"), 5),
                seconds(lambda: db.sql(reasons), 5),
                seconds(append, 5),
            ]
    works = ["one row's reasons in one month", "one row's reasons in every month", f"appending {ROWS:,} rows"]
    for work, short, long, floor in zip(works, times[1], times[MONTHS], [1 / 3, 1 / 3, None], strict=True):
        compare(f"{work}, with {MONTHS} months stored", "one month stored", short, long, floor)


if __name__ == "__main__":
    run(history)
