"""Stores that are locked, shared or damaged."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

import deliveries
import forestql
from forestql import ForestQLError


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return deliveries.store(tmp_path_factory.mktemp("opening") / "store.duckdb")


@pytest.fixture
def store(original, tmp_path):
    return shutil.copy(original, tmp_path / "store.duckdb")


@pytest.mark.parametrize(("they_only_read", "we_only_read"), [(True, False), (False, False), (False, True)])
def test_a_locked_store_says_who_holds_it(store, they_only_read, we_only_read):
    with (
        deliveries.dashboard(store, they_only_read) as (pid, _),
        pytest.raises(ForestQLError, match=rf"locked by .*python.*PID {pid}\b.*forestql publish"),
    ):
        forestql.connect(store, read_only=we_only_read)


def test_commands_that_read_work_beside_a_dashboard(store, tmp_path):
    with deliveries.dashboard(store) as (pid, _):
        assert "late" in deliveries.cli("sql", store, "select model from fql.models").stdout
        assert "main.why" in deliveries.cli("publish", store, tmp_path / "out.duckdb", "--table", "trips").stdout
        refused = deliveries.cli("sql", store, "drop table why")
    assert refused.returncode == 1
    assert f"PID {pid}" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_opening_a_store_twice_keeps_its_lock(store):
    with forestql.connect(store), forestql.connect(store) as second:
        assert list(second) == ["late"]
        with deliveries.python("import duckdb, sys; duckdb.connect(sys.argv[1])", store) as rival:
            assert "Conflicting lock" in rival.stderr.read()


def test_another_mode_in_the_same_program_is_explained(store):
    with forestql.connect(store), pytest.raises(ForestQLError, match="open already"):
        forestql.connect(store, read_only=True)


@pytest.mark.parametrize("read_only", [False, True])
def test_downloads_are_off_and_a_plain_connection_still_opens(store, read_only):
    with forestql.connect(store, read_only=read_only) as db, duckdb.connect(store, read_only=read_only) as plain:
        assert db.sql("select current_setting('autoinstall_known_extensions')").iloc[0].tolist() == [False]
        assert plain.sql("select count(*) from why").fetchall() == [(600,)]


def test_downloads_are_off_in_memory_but_a_given_connection_is_left_alone(db):
    setting = "select current_setting('autoinstall_known_extensions')"
    assert db.connection.sql(setting).fetchall() == [(False,)]
    with duckdb.connect() as own, forestql.connect(own):
        assert own.sql(setting).fetchall() == [(True,)]


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("share", [0.0001, 0.01, 0.5, 0.9, 0.99999])
def test_a_truncated_store_is_refused_and_left_as_it_is(store, share, read_only):
    start = store.read_bytes()[: int(share * store.stat().st_size)]
    store.write_bytes(start)
    with pytest.raises(ForestQLError, match="cut short"):
        forestql.connect(store, read_only=read_only)
    assert store.read_bytes() == start


def test_other_files_are_not_taken_for_stores(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    (tmp_path / "empty.duckdb").touch()
    (tmp_path / "folder").mkdir()
    deliveries.trips().to_parquet(tmp_path / "rows.parquet")
    with closing(sqlite3.connect(tmp_path / "lite.db")) as lite:
        lite.execute("create table t (a)")
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ForestQLError, match="is not a DuckDB file"):
            forestql.connect(path)


def test_an_address_is_not_a_store_and_is_not_repeated():
    with pytest.raises(ForestQLError, match="not a server's address") as caught:
        forestql.connect("postgresql://ann:hunter2@127.0.0.1/db")
    assert "hunter2" not in str(caught.value)


def test_a_question_mark_may_be_in_a_stores_name_but_not_in_its_folders(store, tmp_path):
    (tmp_path / "why?").mkdir()
    with pytest.raises(ForestQLError, match=r"has a '\?' in its name"):
        forestql.connect(tmp_path / "why?" / "store.duckdb")
    with forestql.connect(store, read_only=True) as db:
        assert "why" in set(db.publish(tmp_path / "why?.duckdb").iloc[:, 0].str.removeprefix("main."))


def test_opening_a_current_store_to_write_changes_nothing(store):
    before = store.read_bytes()
    with forestql.connect(store) as db:
        assert len(db["late"].predict("trips")) == 200
    assert store.read_bytes() == before


def test_threads_each_connect_read_and_write(store):
    def work(number):
        with forestql.connect(store) as db:
            db["late"].predict("trips", "id", into=f"scores_{number}")
            return db.sql("select sum(prediction) as total from fql.predict('late', 'trips', 'id')").total[0]

    expected = deliveries.model().predict_proba(deliveries.trips().drop(columns="id"))[:, 1].sum()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == pytest.approx([expected] * 8)
    with forestql.connect(store, read_only=True) as db:
        assert len(db.sql("from fql.runs")) == 9


def test_threads_create_one_store_together(tmp_path):
    def work(_):
        with forestql.connect(tmp_path / "new.duckdb") as db:
            return db.sql("from fql.store").store_id.item()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(work, range(12)))) == 1


FORKING = """
import os, sys, forestql
db = forestql.connect(sys.argv[1])
db.sql("create table logged as select 1")
if os.fork() == 0:
    for each in (db, forestql.connect(sys.argv[1])):
        try:
            each.remove("late")
        except forestql.ForestQLError as error:
            print(list(each), error)
        each.close()
    os._exit(0)
os.wait()
print(os.path.exists(sys.argv[1] + ".wal"))
"""


def test_a_forked_process_reads_but_never_writes(store):
    with deliveries.python(FORKING, store) as process:
        *refusals, log_is_untouched = process.stdout.read().splitlines()
    assert [text.startswith("['late'] This process was forked") for text in refusals] == [True, True]
    assert log_is_untouched == "True"
