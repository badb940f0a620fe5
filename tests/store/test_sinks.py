"""Where results go: nothing is overwritten unasked, and a failure leaves what was there."""

import json
import os
import resource
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import forestql
import zoo
from forestql import ForestQLError, OutputFile
from forestql.checks import memory
from forestql.duck.atomic_files import written_aside
from forestql.execution import job
from forestql.execution.sinks import open_sink
from forestql.progress import Progress
from forestql.store.result_tables import Run
from forestql.store.run_records import Part

MODEL, ROWS, LATE = zoo.fitted("pipeline")
ROWS = ROWS[:40].assign(id=range(40), late=LATE[:40])
READERS = {"csv": pd.read_csv, "json": pd.read_json, "parquet": pd.read_parquet}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with forestql.connect(path := tmp_path_factory.mktemp("outputs") / "store.duckdb") as db:
        db.add(MODEL, "m").explain(ROWS, "id", into="why")
    return path


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    """The current folder, with a store and its rows."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(original, "store.duckdb")
    ROWS.to_csv("trips.csv", index=False)
    return tmp_path


@pytest.fixture
def db(folder):
    with forestql.connect("store.duckdb") as db:
        yield db


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if path.suffix != ".duckdb"}


def unread():
    """Rows that fail the test if the work starts."""
    return pa.RecordBatchReader.from_batches(pa.table(ROWS).schema, map(pytest.fail, ["The rows were read."]))


def generated_columns(db, table):
    return list(
        db.sql("select column_name from duckdb_columns() where table_name = ? and is_generated", [table]).column_name
    )


def test_what_is_the_same_on_every_row_is_stored_once(db):
    assert generated_columns(db, "why") == ["output", "model", "model_id", "method", "scale"]
    more = ROWS.assign(id=ROWS.id + 40)
    db["m"].explain(more, "id", into="why", append=True)
    zoo.assert_same_rows(db.sql("from why"), db["m"].explain(pd.concat([ROWS, more]), "id"))
    with pytest.raises(ForestQLError, match="generated column"):
        db.sql("update why set model = 'another'")


def test_a_table_that_another_model_may_add_to_stores_every_column(db):
    db["m"].explain(ROWS.assign(month=1), "id", period="month", into="history")
    db["m"].explain(ROWS[:0], "id", into="empty")
    assert generated_columns(db, "history") == generated_columns(db, "empty") == []


def test_rows_are_never_given_another_results_constants(db):
    def write(text):
        part = Part(pa.table({"row_key": [1], "label": [text]}), constants={"label": text})
        open_sink(db._session, "labelled", False, True).write_parts([part], lambda: Run(*"mikmssk", 1))

    write("it's\0")
    with pytest.raises(ForestQLError, match=r"its label is .* on every row"):
        write("other")
    assert db.sql("from labelled").label.tolist() == ["it's\0"]


def test_an_earlier_result_needs_replace(db):
    for name in ("why", "WHY"):
        with pytest.raises(ForestQLError, match=r"already has a result 'why'.*replace=True"):
            db["m"].predict(unread(), into=name)
    assert db.sql("from why").row_key.nunique() == 40
    db["m"].predict(ROWS[:3], into="WHY", replace=True)
    assert db.sql("select table_name, kind, n_rows from fql.runs").values.tolist() == [["WHY", "predict", 3]]


@pytest.mark.parametrize("collation", ["binary", "nocase"])
def test_only_ascii_case_is_ignored_in_names(db, collation):
    db.sql(f"set global default_collation = '{collation}'")
    for name in ("Übersicht", "Été", "été"):
        assert db["m"].predict(ROWS, into=name).table_name.tolist() == [name]
    db.sql("create table übersicht as select 1 as mine")
    with pytest.raises(ForestQLError, match="did not make"):
        db["m"].predict(ROWS, into="übersicht", replace=True)
    assert db.sql("from übersicht").mine.tolist() == [1]
    assert len(db.sql("from fql.runs")) == 4


def test_a_table_or_file_that_appears_during_the_work_is_kept(db):
    part, run = Part(pa.table({"score": [1.0]})), Run("m", "0", "predict", "predict", "target", None, None, 1)
    sinks = [open_sink(db._session, "late", replace=True), open_sink(db._session, Path("late.csv"), replace=False)]
    db.sql("create table late as select 1 as mine")
    Path("late.csv").write_text("mine")
    for sink in sinks:
        with pytest.raises(ForestQLError, match="Choose another name"):
            sink.write_parts([part], lambda: run)
    assert (db.sql("from late").mine.tolist(), Path("late.csv").read_text()) == ([1], "mine")


@pytest.mark.parametrize("name", ["rep.why", 'store."my schema".why', "2027-01.csv"])
def test_a_name_that_reads_as_something_else_is_refused(db, name):
    with pytest.raises(ForestQLError, match=r"reads as schema\.table or as a file"):
        db["m"].predict(unread(), into=name)


def test_a_column_takes_its_declared_type(db):
    values = {"UUID": uuid.UUID(int=7), "HUGEINT": 2**100, "ENUM('a', 'it''s')": "it's"}
    schema = pa.schema(pa.field(kind[:4], pa.string(), metadata={"sql_type": kind}) for kind in values)
    part = Part(pa.table([[str(value)] for value in values.values()], schema=schema))
    for into in ("typed", Path("typed.parquet")):
        open_sink(db._session, into, False).write_parts(
            [part, part], lambda: Run("m", "0", "predict", "predict", "target", None, None, 2)
        )
        assert db.connection.sql(f'from "{into}"').fetchall() == [tuple(values.values())] * 2
    assert db.sql("describe typed").column_type.tolist() == list(values)


@pytest.mark.parametrize("form", READERS)
def test_a_file_holds_what_the_method_returns(db, monkeypatch, form):
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 50)
    forest, path = db["m"], Path(f"result.{form}")
    for method, argument in ((forest.explain, ROWS), (forest.average_contributions, ROWS), (forest.reasons, "why")):
        written, expected = method(argument, into=path, replace=True), method(argument)
        assert written[["file", "kind"]].values.tolist() == [[str(path), method.__name__]]
        found = READERS[form](path)
        assert found.columns.tolist() == expected.columns.tolist()
        assert found.feature.tolist() == expected.feature.tolist()
        number = "mean" if "mean" in expected else "contribution"
        assert found[number].tolist() == pytest.approx(expected[number].tolist())
    forest.predict(ROWS[:0], into=OutputFile("none.txt", form))
    assert READERS[form]("none.txt").empty


def test_later_rows_may_have_more_labels(db, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 7 * 200)
    rows = ROWS.sample(400, replace=True, random_state=0, ignore_index=True)
    rows["carrier"] = ["EV"] * 200 + [f"new {number}" for number in range(200)]
    db["m"].explain(rows, into=Path("why.parquet"))
    assert pd.read_parquet("why.parquet").query("feature == 'carrier'").value_text.tolist() == rows.carrier.tolist()


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_stream_that_stops_midway_leaves_the_old_file(db, monkeypatch, error):
    def advance(*_):
        if not next(may_go_on):
            raise error

    may_go_on = iter([True, True, False])
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 50)
    monkeypatch.setattr(Progress, "advance", advance)
    before = files()
    with pytest.raises(ForestQLError if error is MemoryError else error):
        db["m"].explain(ROWS, into=Path("trips.csv"), replace=True)
    assert files() == before


def test_a_full_disk_leaves_the_old_file(db, monkeypatch):
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 1000)
    rows = ROWS.sample(5000, replace=True, ignore_index=True)
    db["m"].explain(ROWS)  # Compiles the kernels.
    before, limit = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(ForestQLError, match="File too large"):  # noqa: PT012
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limit[1]))
            db["m"].explain(rows, into=Path("trips.csv"), replace=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert files() == before


def test_a_replaced_file_keeps_its_mode_and_its_links(folder):
    Path("trips.csv").chmod(0o640)
    Path("link.csv").symlink_to("trips.csv")
    with written_aside(Path("link.csv")) as new:
        new.write_text("new")
    assert (Path("trips.csv").read_text(), Path("trips.csv").stat().st_mode & 0o777) == ("new", 0o640)
    assert Path("link.csv").is_symlink()


def test_a_pipe_is_written_and_not_replaced(folder, run):
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        run("predict store.duckdb trips.csv --format json --out pipe")
        assert len(json.load(reader.stdout)) == len(ROWS)
    assert Path("pipe").is_fifo()


def test_an_open_store_is_not_overwritten_and_keeps_its_lock(folder):
    with forestql.connect(shutil.copy("store.duckdb", "store.db")) as db:
        with pytest.raises(ForestQLError, match="never overwritten"):
            db["m"].predict(ROWS, into=OutputFile("store.db", "csv"), replace=True)
        other = subprocess.run([sys.executable, "-c", "import duckdb; duckdb.connect('store.db')"], capture_output=True)
        assert b"Conflicting lock" in other.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict store.duckdb trips.csv --out trips.csv", "--replace"),
        ("predict store.duckdb trips.csv --format table --out=trips.csv", "--replace"),
        ("sql store.duckdb \"from 'trips.csv'\" --out trips.csv", "--replace"),
        ("publish store.duckdb folder --out trips.csv", "--replace"),
        ("explain store.duckdb trips.csv --into why", "--replace"),
        ("fit new.duckdb trips.csv --target late --replace --out trips.csv", "for the model only"),
        ("models store.duckdb --format csv --replace --out store.duckdb", "never overwritten"),
        ("models store.duckdb --replace --out database.csv", "never overwritten"),
        ("splits store.duckdb --out damaged.png", "never overwritten"),
        ("fit new.duckdb trips.csv --target late --out a.xlsx", "Cannot tell how"),
        ("fit new.duckdb trips.csv --target late --out a.png", "draws no chart"),
        ("fit new.duckdb trips.csv --target late --out nowhere/a.csv", "no folder nowhere"),
        ("explain store.duckdb trips.csv --into new --out new.csv", "either --into"),
    ],
)
def test_a_command_refuses_its_output_before_it_starts(folder, run, command, message):
    duckdb.connect("database").close()
    Path("damaged.png").write_bytes(Path("database").rename("database.csv").read_bytes()[:100])
    before = files()
    assert message in run(command, fails=True)
    assert files() == before
    assert not Path("new.duckdb").exists()


def test_commands_replace_on_request(folder, run):
    run("predict store.duckdb trips.csv --into why --replace")
    run("predict store.duckdb trips.csv --out trips.csv --replace")
    assert pd.read_csv("trips.csv").prediction.tolist() == pytest.approx(MODEL.predict_proba(ROWS)[:, 1])
    run("sql store.duckdb 'select kind from fql.runs' --out trips.csv --replace")
    assert Path("trips.csv").read_text().split() == ["kind", "predict"]


def test_out_never_builds_the_whole_result(folder, run, monkeypatch):
    monkeypatch.setattr(memory, "RESULT_ROW_BYTES", 1 << 40)
    assert "--out" in run("explain store.duckdb trips.csv", fails=True)
    run("explain store.duckdb trips.csv --out why.csv")
    assert Path("why.csv").read_text() == run("explain store.duckdb trips.csv --format csv")


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000"}),
        ("0::/not/mounted", {"memory.max": "5000"}),
        ("5:cpu:/b\n4:memory:/a", {"memory/a/memory.limit_in_bytes": "5000", "memory/b/memory.limit_in_bytes": "1"}),
    ],
)
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, groups, limits):
    for name, text in {"own": groups, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    assert memory.memory_limit() == 5000


@pytest.mark.parametrize("limited", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_processs_memory_limit_counts(monkeypatch, limited):
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (10**8 if kind == limited else resource.RLIM_INFINITY,) * 2)
    assert (memory.fits_in_memory(4 * 10**7), memory.fits_in_memory(6 * 10**7)) == (True, False)
