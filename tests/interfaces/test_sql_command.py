"""`forestql sql` locks a store only if the query writes to it."""

import shutil

import duckdb
import pytest

import deliveries
from forestql_cli.statements import writes

QUERIES = [
    "from t",
    "/* insert */ select 'é; drop table t' -- update",
    "set threads = 1; set variable a = 1; reset threads; use main",
    "explain from t",
    "explain analyze with a as (from t) from a",
    "explain (format json) select 1",
    "explain analyze delete from t",
    "pivot t on b using sum(a)",
    "with u as (from t) pivot u on b using sum(a)",
    "create table u as pivot t on b using sum(a)",
    "create temp table u as pivot t on b using sum(a)",
    "copy t to 'out.csv'; COPY main.t (a) TO 'out.csv'; copy(from t) to 'out.parquet'",
    "copy (pivot t on b using sum(a)) to 'out.csv'",
    "copy t to 'out.csv'; copy t from 'out.csv'",
    "create temp table u as from t; copy t to 'out.csv'; copy u from 'out.csv'",
    "export database 'out'",
    "describe t; summarize t; show tables; pragma table_info('t'); call pragma_version()",
    'create or replace temporary table "U v" (a int); insert into "u v" values (1); drop table temp."U v"',
    "create temp table u as from t; update u set a = 2; delete from u; alter table u add c int",
    "create temp table u as from t; insert into t from u",
    "create temp macro f(x) as x; -- Next\n create temp view v as select f(1); from v",
    "begin; from t; commit",
    "prepare p as from t; execute p",
    "prepare p as delete from t; execute p",
    "with u as (from t) insert into t from u",
    "attach ':memory:' as m (read_write); detach m",
    "select nextval('s')",
    "create table temporary_copy as from t",
    "create view v as from t",
    "comment on table t is 'temp'",
    "drop table t",
]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with duckdb.connect(path := tmp_path_factory.mktemp("sql") / "plain.duckdb") as connection:
        connection.execute("create table t as select 1 as a, 'x' as b; create sequence s")
    return path


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_writes_if_a_read_only_database_refuses_it(plain, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refusal = ""
    with duckdb.connect(plain, read_only=True) as connection:
        try:
            connection.execute(query).fetchall()
        except duckdb.InvalidInputException as error:
            refusal = str(error)
    assert writes(query) == ("read-only mode" in refusal)


def test_it_reads_beside_another_reader_and_writes_alone(run, empty_store):
    store = shutil.copy(empty_store, "store.duckdb")
    with deliveries.dashboard(store):
        run(["sql", store, "create temp table t as select 7 as n; copy t to 'n.csv'"])
        assert "is locked" in run(["sql", store, "create table t as from 'n.csv'"], fails=True)
    run(["sql", store, "create table t as from 'n.csv'"])
    assert run(["sql", store, "from t", "--format", "csv"]).split() == ["n", "7"]
