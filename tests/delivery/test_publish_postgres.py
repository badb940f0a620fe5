"""Publishing to a real PostgreSQL, read back through another driver than the one that wrote."""

import signal
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pandas as pd
import pytest

import deliveries
import forestql
import zoo
from forestql import ForestQLError

# A publish that is well into its last table, and will not finish.
ENDLESS = """
import forestql, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
db = forestql.connect()
db.sql("create view endless as from range(10000000000000)")
db.publish(sys.argv[1], tables="endless")
"""


@pytest.fixture(scope="module")
def server(need):
    need(deliveries.postgres_programs(), "needs PostgreSQL's server programs")
    need(find_spec("adbc_driver_postgresql") and find_spec("psycopg"), "needs the postgres extra and psycopg")
    with deliveries.postgres("-F") as url:
        yield url


def connect(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


@pytest.fixture
def url(server):
    with connect(url := f"{server}/postgres") as admin:
        admin.execute('drop schema if exists public, fql, bi, "B I" cascade; create schema public')
    return url


@pytest.fixture
def ask(url):
    with connect(url) as connection:

        def ask(query):
            cursor = connection.execute(query)
            return cursor.description and cursor.fetchall()

        yield ask


db, original = deliveries.db, deliveries.original


def tables(ask, schema="fql"):
    names = ask(f"select tablename from pg_tables where schemaname = '{schema}' and tablename <> 'forestql_receipts'")
    return {f"{schema}.{name}" for (name,) in names}


def copying(ask):
    """The server process that is loading the endless table."""
    query = "select pid from pg_stat_progress_copy where datname = current_database() and tuples_processed > 10000"
    return deliveries.wait_until(lambda: ask(query))[0][0]


def test_tables_arrive_with_comments_and_indexes(db, url, ask):
    published = db.publish(url)
    assert tables(ask) == set(published.published) == {*deliveries.PUBLIC, "fql.why"}
    for name, n_rows, n_sent in published.to_numpy():
        cursor = db.connection.execute(f"from {name.replace('fql.why', 'why')}")
        columns, expected = [each[0] for each in cursor.description], cursor.fetchall()
        found = ask(f"select * from {name}")
        assert len(found) == n_rows == n_sent
        zoo.assert_same_rows(*(pd.DataFrame(sorted(each, key=str), columns=columns) for each in (found, expected)))
    assert not ask(
        "select attname from pg_attribute join pg_class as c on c.oid = attrelid "
        "where relnamespace = 'fql'::regnamespace and relkind = 'r' and attnum > 0 "
        "and col_description(attrelid, attnum) is null"
    )
    assert "explain for model late" in ask("select obj_description('fql.why'::regclass)")[0][0]
    indexes = dict(ask("select tablename, indexdef from pg_indexes where schemaname = 'fql'"))
    assert indexes["why"].endswith("(row_key)")
    assert indexes["nodes"].endswith("(model, tree, node)")


def test_every_type_and_any_text_arrives_as_it_was(db, url, ask):
    db.sql(r"""
        create table "it's ""odd"" %s" as select
            true as "a"";b", -3::tinyint as b, 200::utinyint as c, 4000000000::uinteger as d,
            18446744073709551615::ubigint as e, -(10::hugeint * 9007199254740993) as f, 0.375::float as g,
            'inf'::double as h, date '1969-02-03' as i, time '04:05:06.7' as j, timestamp_ns '2013-07-01 05:15' as k,
            interval 36 hour as l, uuid() as m, '\x00\xFF'::blob as n, ['x', null] as o, {'p': 1} as p,
            'b'::enum('a', 'b') as q, e'O''Hare \\ 東京\n' as r
        union all by name select null as b;
        comment on column "it's ""odd"" %s".b is 'back\'' slash; $1';
        create table money as
        select (sign * 7::hugeint * (10 ** power)::bigint)::decimal(38, 0) as whole, (sign * digits)::decimal(9, 2) as
            cents, (sign * digits * 0.00001)::decimal(30, 9) as small
        from range(19) as a (power), unnest([-1, 0, 1]) as b (sign), unnest([0.01, 1.5, 10000, 10000.01]) as c (digits);
        create table zoned as select timestamptz '2013-07-01 05:15:00+02' as at_time
    """)
    db.publish(url, tables=["""it's "odd" %s""", "money", "zoned"], schema="B I")
    odd = '''"it's ""odd"" %s"'''
    assert ask(f'select * from "B I".{odd}') == db.connection.sql(f"from {odd}").fetchall()
    assert ask('select * from "B I".money') == db.connection.sql("from money").fetchall()
    assert ask("""select at_time = '2013-07-01 03:15Z' from "B I".zoned""") == [(True,)]
    assert ask("select description from pg_description where description like 'back\\\\%'") == [("back\\' slash; $1",)]


EXTREMES = {
    "date": ["infinity", "-infinity", "0001-01-01", "2024-02-29"],
    "timestamp": ["infinity", "-infinity", "1969-12-31 23:59:59.999999"],
    "timestamptz": ["infinity", "-infinity", "2024-03-31 01:30:00+02"],
    "interval": ["3000000 hours", "-3000000 hours", "-14 months 3 days -61.000005 seconds", "0 seconds"],
    "hugeint": [str(-(2**127)), "0", "-10000", str(2**127 - 1)],
    "uhugeint": [str(2**128 - 1), "7"],
}


def test_the_ends_of_each_range_arrive_as_they_were(db, url, ask):
    for kind, values in EXTREMES.items():
        db.sql(f"create table all_{kind} as select unnest({values}) as written, written::{kind} as value")
        db.sql(f"insert into all_{kind} values (null, null)")
    db.sql("""create table lists as select {'NaN': ['nan'::double, '-inf', -1e-9], 'b': 'a "NaN", \\'} as value""")
    db.sql("insert into lists values (null)")
    db.publish(url, tables=["lists", *(f"all_{kind}" for kind in EXTREMES)])
    for kind, values in EXTREMES.items():
        same = f"value::text is not distinct from written::{'numeric' if 'huge' in kind else kind}::text"
        assert ask(f"select count(*) from fql.all_{kind} where {same}") == [(len(values) + 1,)], kind
    assert ask("select * from fql.lists") == [({"NaN": ["NaN", "-Infinity", -1e-9], "b": 'a "NaN", \\'},), (None,)]


def test_text_arrives_in_a_database_of_another_encoding(db, server, ask):
    ask("create database western encoding 'WIN1252' template template0")
    db.sql("create table towns as select 'Zürich' as größe")
    db.publish(f"{server}/western", tables="towns")
    with connect(f"{server}/western") as western:
        assert western.execute('select "größe" from fql.towns').fetchall() == [("Zürich",)]


def test_replicated_tables_are_refilled(db, url, ask):
    ask("create publication everything for all tables")
    try:
        db.publish(url)
        db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
        db.publish(url)
    finally:
        ask("drop publication everything")
    assert ask("select count(*) from fql.why") == [(15,)]


def test_publishing_again_replaces_ours_and_nothing_else(db, url, ask):
    db.publish(url, tables=["trips", "salaries"])
    ask("create table fql.notes as select 1 as one; create table public.why as select 2 as two")
    ask("alter table fql.salaries rename to kept; create view public.mine as select count(*) from fql.why")
    db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
    db.publish(url)
    assert tables(ask) == {*deliveries.PUBLIC, "fql.why", "fql.notes", "fql.kept"}
    assert ask("select * from fql.notes, public.why, public.mine") == [(1, 2, 15)]

    db["late"].predict("trips", "id", into="notes")
    with pytest.raises(ForestQLError, match="'notes', which forestql did not publish"):
        db.publish(url)
    assert ask("select * from fql.notes") == [(1,)]


def test_new_columns_keep_grants_and_never_cost_a_view(db, url, ask):
    db.publish(url)
    ask(f'create role "{(role := f"Analysts {uuid.uuid4().hex}")}"; grant select on fql.why to "{role}"')
    ask("create view mine as select count(*) from fql.why")
    db["late"].explain(deliveries.trips(5), "id", keep="stops", into="why", replace=True)
    with pytest.raises(ForestQLError, match=r"(?s)view mine depends on table fql\.why.*Nothing was published"):
        db.publish(url)
    assert ask("select * from mine") == [(600,)]
    ask("drop view mine")
    db.publish(url)
    assert ask(f"select count(stops), has_table_privilege('{role}', 'fql.why', 'select') from fql.why") == [(15, True)]
    assert ask("select indexdef like '%(row_key)' from pg_indexes where tablename = 'why'") == [(True,)]


def test_new_columns_never_widen_access(db, url, ask):
    db.publish(url)
    ask("alter default privileges in schema fql grant select on tables to public")
    ask("alter table fql.why enable row level security")
    db["late"].explain("trips", "id", keep="stops", into="why", replace=True)
    with pytest.raises(ForestQLError, match="row-level security"):
        db.publish(url)
    ask("alter table fql.why disable row level security")
    db.publish(url)
    assert ask("select has_table_privilege('public', 'fql.why', 'select')") == [(False,)]


def test_an_open_transaction_neither_blocks_nor_sees_half(db, url, ask):
    db.publish(url)
    ask("begin isolation level repeatable read")
    assert ask("select n_rows from fql.runs") == [(200,)]
    db["late"].explain(deliveries.trips(5), "id", into="why", replace=True)
    db.publish(url)
    assert ask("select n_rows, (select count(*) from fql.why) from fql.runs") == [(200, 600)]
    ask("commit")
    assert ask("select n_rows, (select count(*) from fql.why) from fql.runs") == [(5, 15)]


@pytest.mark.parametrize("how", ["killed", "interrupted", "disconnected"])
def test_a_broken_publish_leaves_the_previous_one(db, url, ask, how):
    db.publish(url)
    state = "select model, (select count(*) from fql.why) from fql.models"
    with deliveries.python(ENDLESS, url) as publisher:
        backend = copying(ask)
        assert ask(state) == [("late", 600)]
        if how == "interrupted":
            publisher.send_signal(signal.SIGINT)
            assert publisher.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        if how == "disconnected":
            ask(f"select pg_terminate_backend({backend})")
            message = publisher.communicate(timeout=60)[1]
            assert "Nothing was published" in message
            assert "s3cret" not in message
    deliveries.wait_until(lambda: not ask(f"select 1 from pg_stat_activity where pid = {backend}"))
    assert ask(state) == [("late", 600)]
    assert tables(ask) == {*deliveries.PUBLIC, "fql.why"}


def test_a_table_that_cannot_be_read_to_its_end_publishes_nothing(db, url, ask):
    db.sql("create view bad as select if(range < 900000, range, error('no more')) as n from range(1000000)")
    with pytest.raises(ForestQLError, match="no more"):
        db.publish(url, tables="bad")
    assert not tables(ask)


def test_two_publishers_take_turns(db, url, ask):
    db.publish(url)
    with forestql.connect() as other, ThreadPoolExecutor() as pool:
        deliveries.fill(other)
        list(pool.map(lambda each: each.publish(url), [db, other]))
    assert ask("select count(*) from fql.why") == [(600,)]


def test_a_role_needs_only_its_schema(db, url, ask):
    role = f"writer_{uuid.uuid4().hex}"
    ask(f"create role {role} login password 'hunter2'; create schema bi authorization {role}")
    own = url.replace(f"admin:{deliveries.ENCODED}", f"{role}:hunter2")
    db.publish(own, schema="bi")
    assert ask("select count(*) from bi.why") == [(600,)]
    with pytest.raises(ForestQLError, match="permission denied"):
        db.publish(own)


def test_a_name_that_would_be_cut_short_is_refused(db, url):
    db["late"].predict("trips", "id", into="é" * 32)
    with pytest.raises(ForestQLError, match="1 to 63 bytes"):
        db.publish(url)


@pytest.mark.parametrize(
    ("login", "rest", "why"),
    [
        ("admin:hunter2@", "/postgres", "password authentication failed"),
        ("admin@", "/postgres?password=hunter2", "password authentication failed"),
        (f"admin:{deliveries.ENCODED}@", "/absent", 'database "absent" does not exist'),
        ("admin:hun%ter2@", "/postgres", "Percent-encode"),
        ("admin:hun ter2@", "/postgres", "Percent-encode"),
        ("admin:hun@ter2@", "/postgres", "Percent-encode"),
        ("admin:hun/ter2@", "/postgres", "Percent-encode"),
        ("admin@", "/postgres?password=hun&ter2", "Percent-encode"),
        ("admin@", "/postgres?password=hun&ter2=x", "Percent-encode"),
    ],
)
def test_errors_never_show_the_password(db, server, capfd, login, rest, why):
    address = f"postgresql://{login}{server.partition('@')[2]}{rest}"
    with pytest.raises(ForestQLError, match=why) as caught:
        db.publish(address)
    assert caught.value.__context__ is None
    shown = "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
    assert not any(piece in shown for piece in ("ter2", "s3cret"))


def test_the_command_publishes_and_keeps_the_password_to_itself(original, url, ask):
    done, swapped = deliveries.cli("publish", original, url, "--schema", "bi"), deliveries.cli("publish", url, original)
    assert "bi.why" in done.stdout
    assert ask("select count(*) from bi.why") == [(600,)]
    assert "The store comes first" in swapped.stderr
    assert "s3cret" not in done.stdout + done.stderr + swapped.stderr
    assert b"s3cret" not in original.read_bytes()
