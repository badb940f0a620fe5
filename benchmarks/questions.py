"""An analyst's questions on all 336,776 flights, against the same work in pandas and with `predict`."""

import pickle
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import forestql
from harness import CACHE, DATA, compare, run, seconds, unplanned

NUMBERS = ["month", "hour", "minute", "distance", "dep_delay", "seats", "plane_year"]
LABELS = ["carrier", "origin", "dest"]
PEER_ROWS = 1_000  # Trying each boundary on all flights would take the peer most of an hour.


@cache
def flights() -> pd.DataFrame:
    planes = pd.read_csv(DATA / "nycflights13" / "planes.csv").rename(columns={"year": "plane_year"})
    rows = pd.read_csv(DATA / "nycflights13" / "flights.csv.gz").merge(planes, on="tailnum", how="left")
    return rows[NUMBERS + LABELS].assign(flight_id=rows.index, late=~(rows.arr_delay <= 15))


@cache
def model() -> Pipeline:
    """Fitted once on each machine."""
    path = CACHE / "flights.pickle"
    if not path.exists():
        columns = make_column_transformer(
            (SimpleImputer(strategy="median"), NUMBERS),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), LABELS),
        )
        forest = RandomForestClassifier(100, max_depth=10, min_samples_leaf=20, n_jobs=-1, random_state=0)
        rows = flights().sample(50_000, random_state=0)
        CACHE.mkdir(mode=0o700, exist_ok=True)
        path.write_bytes(pickle.dumps(make_pipeline(columns, forest).fit(rows[NUMBERS + LABELS], rows.late)))
    return pickle.loads(path.read_bytes())


@cache
def store() -> tuple[forestql.Database, tempfile.TemporaryDirectory]:
    """A file, opened again read-only, with the flights and their explanations."""
    folder = tempfile.TemporaryDirectory()
    with forestql.connect(Path(folder.name) / "flights.duckdb") as db:
        db.connection.from_df(flights()).create("flights")
        forest = db.add(model(), "late")
        forest.explain("flights", "flight_id", into="why")
        forest.explain(flights().query("month <= 6"), "flight_id", into="first_half")
        forest.explain(flights().query("month > 6"), "flight_id", into="second_half")
    return forestql.connect(Path(folder.name) / "flights.duckdb", read_only=True), folder


@cache
def explained() -> pd.DataFrame:
    """What pandas starts from: in memory already, with its text as categories."""
    return store()[0]["late"].explain(flights(), "flight_id")


def pandas_reasons(run: pd.DataFrame) -> pd.DataFrame:
    pushes = run[(run.feature != "(baseline)") & (run.contribution > 1e-15)]
    pushes = pushes.sort_values(["row_key", "output", "contribution"], ascending=[True, True, False])
    top = pushes.assign(rank=pushes.groupby(["row_key", "output"], observed=True).cumcount() + 1).query("rank <= 3")
    is_missing = top.value.isna() & top.value_text.isna()
    value = top.value_text.astype("str").fillna(top.value.map("{:.3g}".format))
    subject = top.feature.astype("str") + (" of " + value).mask(is_missing, ", which is missing,")
    sentence = subject + (100 * top.contribution).map(" adds {:.2g} points to the chance of late.".format)
    return top.assign(is_missing=is_missing, sentence=sentence)


def pandas_drivers(run: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    joined = run[run.feature != "(baseline)"].merge(
        rows[["flight_id", "carrier"]], left_on="row_key", right_on="flight_id", validate="many_to_one"
    )
    found = (
        joined.assign(size=joined.contribution.abs())
        .groupby(["carrier", "output", "feature"], observed=True)
        .agg(
            n_rows=("contribution", "size"),
            mean=("contribution", "mean"),
            mean_abs=("size", "mean"),
            standard_error=("contribution", "sem"),
        )
    )
    overall = joined.groupby(["output", "feature"], observed=True).contribution.mean()
    return found.assign(difference=found["mean"] - overall)


def pandas_periods(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    first, second = (
        run.assign(missing=run.value.isna() & run.value_text.isna())
        .groupby(["output", "feature"], observed=True)
        .agg(mean=("contribution", "mean"), sem=("contribution", "sem"), missing=("missing", "mean"))
        for run in (before, after)
    )
    return pd.DataFrame(
        {
            "change": second["mean"] - first["mean"],
            "standard_error": np.hypot(first["sem"], second["sem"]),
            "missing_change": second.missing - first.missing,
        }
    )


def pandas_drift(run: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    joined = run.merge(rows[["flight_id", "month"]], left_on="row_key", right_on="flight_id", validate="many_to_one")
    return pandas_periods(joined[joined.month == 6], joined[joined.month == 9])


def measure(work: str, theirs, ours, query: str, column: str) -> None:
    """Checks that both sides agree, then times the method, and the macro as any client would run it."""
    np.testing.assert_allclose(np.sort(ours()[column]), np.sort(theirs()[column]), atol=1e-9)
    peer, connection = seconds(theirs), store()[0].connection
    compare(f"{work}, method", "pandas", peer, seconds(ours, 5), 3)
    compare(f"{work}, SQL", "pandas", peer, seconds(lambda: connection.sql(query).to_arrow_table(), 5), 3)


def reasons() -> None:
    forest, run = store()[0]["late"], explained()
    query = "from fql.reasons('why')"
    measure("reasons", lambda: pandas_reasons(run), lambda: forest.reasons("why"), query, "contribution")


def drivers() -> None:
    forest, run = store()[0]["late"], explained()
    measure(
        "drivers by carrier",
        lambda: pandas_drivers(run, flights()),
        lambda: forest.drivers("why", "flights", "flight_id", segment="carrier"),
        "from fql.drivers('why', 'flights', 'flight_id', 'carrier')",
        "difference",
    )


def drift() -> None:
    forest, run = store()[0]["late"], explained()
    measure(
        "drift between two months of one run",
        lambda: pandas_drift(run, flights()),
        lambda: forest.drift_within("why", "flights", "flight_id", period="month", before=6, after=9),
        "from fql.drift_within('why', 'flights', 'flight_id', 'month', 6, 9)",
        "change",
    )
    halves = [forest.explain(flights().query(half), "flight_id") for half in ("month <= 6", "month > 6")]
    measure(
        "drift between two half-year runs",
        lambda: pandas_periods(*halves),
        lambda: forest.drift("first_half", "second_half"),
        "from fql.drift('first_half', 'second_half')",
        "change",
    )


def flips() -> None:
    """The peer only predicts, one value on each side of each boundary, and is not charged for the search."""
    db, rows = store()[0], flights().sample(PEER_ROWS, random_state=0)[NUMBERS + LABELS]
    tried = db.sql("from fql_private.flip_values('late', 'flights', null, null, null, null)")
    names = db["late"].features().feature
    # Both sides of a boundary are in `tried`, but one prediction serves all the values between two boundaries.
    boundaries = db.sql("select distinct feature, boundary from fql.nodes where boundary is not null")
    values = {name: own.boundary.to_numpy() for name, own in boundaries.groupby("feature")}
    values |= {
        names[position]: own.value_text.to_numpy() for position, own in tried.dropna(subset="code").groupby("position")
    }

    def try_each() -> None:
        for name, own in values.items():
            for some in np.array_split(own, -(-len(own) // 100)):
                model().predict(
                    rows.iloc[np.tile(np.arange(len(rows)), len(some))].assign(**{name: some.repeat(len(rows))})
                )

    peer = seconds(try_each, 1)
    db["late"].flips(rows)
    label = f"`predict` at {sum(map(len, values.values())):,} boundaries and labels"
    whole = seconds(lambda: unplanned(lambda: db["late"].flips("flights", "flight_id")), 1)
    compare("flips", f"{label}, scaled from {PEER_ROWS:,} rows", peer * len(flights()) / PEER_ROWS, whole, 20)
    db.connection.register("few", rows.reset_index())
    compare(
        f"flips, SQL, {PEER_ROWS:,} rows",
        label,
        peer,
        seconds(lambda: db.sql("from fql.flips('late', 'few', 'index')"), 1),
    )


if __name__ == "__main__":
    run(reasons, drivers, drift, flips)
