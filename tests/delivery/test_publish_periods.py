"""A result with periods, in a folder and in PostgreSQL: only what has changed is sent, and no stale row is served."""

import json

import duckdb
import pandas as pd
import pytest

import deliveries
import forestql
import warehouses
from forestql import ForestQLError

ROWS = 15  # In each period: five trips, each with two features and the baseline.
SEEN = "select row_key, feature, value, contribution, note, period from {} order by period, row_key, feature"


class Folder:
    def __init__(self, path):
        self.address = path

    def ask(self, query, table="why"):
        path = self.address / table
        source = f"{path}/*.parquet" if path.is_dir() else f"{path}.parquet"
        with duckdb.connect() as reader:
            return reader.execute(query.format(f"'{source}'")).fetchall()


class Postgres:
    def __init__(self, engine):
        self.address, self.run = engine.url, engine.run
        self._connection = engine.connection

    def ask(self, query, table="why"):
        return self._connection.execute(query.format(f"fql.{table}")).fetchall()


@pytest.fixture(scope="module")
def server(need):
    with warehouses.started("postgres", need) as engine:
        yield engine


@pytest.fixture
def postgres(server):
    server.run("drop schema if exists fql cascade")
    return Postgres(server)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "lake")


@pytest.fixture(params=["folder", "postgres"])
def target(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        db.add(deliveries.model(), "late")
        yield db


@pytest.fixture
def db(store):
    """With the periods 1 to 6, and a column of the user's."""
    rows = pd.concat([deliveries.trips(5, month).assign(month=month, note="a") for month in range(1, 7)])
    store["late"].explain(rows, "id", keep="note", into="why", period="month", replace=True)
    return store


def add(db, month, **options):
    rows = deliveries.trips(5).assign(month=month, note="a")
    db["late"].explain(rows, "id", keep="note", into="why", period="month", append=True, **options)


def publish(db, target, **options):
    """The counts, by each table's bare name."""
    published = db.publish(target.address, **options)
    return published.set_index(published.published.str.replace(r"^fql\.|\.parquet$|/$", "", regex=True))


def sent(db, target, **options):
    """How many periods' rows a publish sends. The target must then have exactly the store's."""
    counts = publish(db, target, **options).loc["why"]
    expected = db.connection.execute(SEEN.format("why")).fetchall()
    assert target.ask(SEEN) == expected
    assert counts.n_lines == len(expected)
    return counts.n_sent / ROWS


def test_a_history_is_sent_as_it_changes_unless_it_is_left_out(db, target):
    db.sql("alter table why alter note type varchar collate nocase; alter table why add column big hugeint default 0")
    assert sent(db, target, results=False, tables="why") == 6
    db.sql("""
        update why set row_key = 6 - row_key where period = 1;
        update why set note = 'A' where period = 2 and row_key = 2;
        update why set big = -1 where period = 3;
        update why set period = null where period = 4
    """)
    assert sent(db, target) == 4

    db.sql("update why set period = 4 where period is null; alter table why drop column big")
    assert sent(db, target) == 6
    add(db, 7)
    add(db, 2, replace=True)
    db.drop_result("why", period=1)
    before = target.ask(SEEN)
    db.sql("create or replace view broken as select error('no more')::integer as n")
    with pytest.raises(ForestQLError, match="no more"):
        db.publish(target.address, tables="broken")
    assert publish(db, target, results=False).n_sent[["why", "nodes"]].tolist() == [0, 0]
    assert target.ask(SEEN) == before
    assert target.ask("select min(period), count(*) from {}", "runs") == [("1", 6)]
    assert sent(db, target) == 2
    assert target.ask("select min(period), count(*) from {}", "runs") == [("2", 6)]

    db.drop_result("why")
    assert "why" not in publish(db, target, results=False).index


PERIODS = {
    "texts": ("varchar collate nocase", "../it''s Jan", "../it''s jan"),
    "dates": ("date", "2024-01-01", "infinity"),
    "times": ("timestamp_ns", "2024-01-01", "2024-01-01 00:00:00.000001"),
    "instants": ("timestamptz", "2024-10-27 02:30+02", "2024-10-27 02:30+01"),
    "doubles": ("double", "2024.1", "-1e-9"),
    "enums": ("enum('a', '_b')", "a", "_b"),
}


def test_periods_of_any_type_are_kept_apart(store, target):
    for name, (kind, first, second) in PERIODS.items():
        store.sql(f"""
            create or replace table {name} as
            from (values (1, '{first}'), (2, '{second}')) as t (n, period);
            alter table {name} alter period type {kind};
            comment on table {name} is 'Stored by forestql';
            insert into fql.runs (table_name, model, model_id, kind, method, scale, created_at, period)
            values ('{name}', '', '', '', '', '', '2024-01-01', '{first}')
        """)
    store.publish(target.address)
    store.sql(";".join(f"update {name} set n = 3 where n = 2" for name in PERIODS))
    counts = publish(store, target)
    for name in PERIODS:
        store.drop_result(name)
        assert counts.n_sent[name] == 1, name
        assert target.ask("select count(distinct period), sum(n) from {}", name) == [(2, 4)], name


def test_changes_made_in_postgres_are_undone(db, postgres):
    db.sql("alter table why drop column note; alter table why add column note text default 'a'")  # Now it is last.
    sent(db, postgres)
    postgres.run("""
        update fql.why set value = 0 where period = 1 and row_key = 2;
        delete from fql.why where period = 2 and row_key = 2;
        update fql.why set period = 7 - period where period in (3, 4);
        insert into fql.why (period) values (9), (null)
    """)
    postgres.run("vacuum (full, freeze) fql.why")
    assert sent(db, postgres) == 4
    postgres.run("alter table fql.why drop column note, add column note text")
    assert sent(db, postgres) == 6


def test_changes_made_in_a_folder_are_undone_or_refused(db, folder, tmp_path):
    sent(db, folder)
    result = folder.address / "why"
    assert pd.read_parquet(result).period.value_counts().to_dict() == dict.fromkeys(range(1, 7), ROWS)
    (result / "period-2.parquet").write_bytes((result / "period-3.parquet").read_bytes())
    (result / "period-1.parquet").rename(result / "mine.parquet")
    with pytest.raises(ForestQLError, match=r"'why/mine\.parquet', which forestql did not publish"):
        db.publish(folder.address)
    (result / "mine.parquet").rename(outside := tmp_path / "mine.parquet")
    manifest = json.loads((file := folder.address / "_forestql.json").read_text())
    file.write_text(json.dumps(manifest | {"files": manifest["files"] | {"../mine.parquet": {}}}))
    assert sent(db, folder) == 2
    assert outside.exists()

    db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
    db.publish(folder.address)
    assert [path.name for path in folder.address.glob("why*")] == ["why.parquet"]
