"""A store has the tables and macros of exactly the models that it lists."""

import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import deliveries
import forestql
from forestql import ForestQLError
from forestql.store import schema

db, original = deliveries.db, deliveries.original


def assert_exact(db):
    objects = deliveries.own_objects(db.connection)
    assert {name[-32:] for name in objects} == set(db.models().model_id)
    for model in db.models().itertuples():
        assert {f"{name}_{model.model_id}" for name in ("features", "trees", "encode", "path")} <= set(objects)
        assert db.sql("select fql_private.model_id(?) as id", [model.model]).id[0] == model.model_id


def test_threads_replace_and_remove(db):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: db.add(deliveries.model(), name, replace=True), ["late", "a", "b"]))
    db.remove("a")
    assert list(db) == ["b", "late"]
    assert_exact(db)


def test_an_add_that_fails_at_the_end_leaves_nothing(db, monkeypatch):
    def failing(session, model, summarise=schema.summarise):
        summarise(session, model)
        raise ForestQLError("The disk is full.")

    before = deliveries.own_objects(db.connection)
    monkeypatch.setattr(schema, "summarise", failing)
    with pytest.raises(ForestQLError, match="disk is full"):
        db.add(deliveries.model(1), "late", replace=True)
    assert deliveries.own_objects(db.connection) == before
    assert_exact(db)


@pytest.mark.parametrize(
    "damage",
    [
        "drop table fql_private.masks_{id}",
        "drop macro table fql_private.path_{id}",
        "create or replace macro fql_private.model_id(name) as null",
        f"create table fql_private.trees_{'0' * 32} (a int)",
        "update fql.store set definitions = 'older'; create macro fql_private.retired_{id}() as table select 1",
    ],
)
def test_opening_to_write_repairs_them(db, damage):
    before = deliveries.own_objects(db.connection)
    db.sql(damage.format(id=db.models().model_id[0]))
    with forestql.connect(db.connection) as again:
        assert deliveries.own_objects(db.connection) == before
        assert_exact(again)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_store_of_format_1_gains_them(tmp_path, read_only):
    packed = Path(__file__).parents[1] / "stores" / "1.duckdb.gz"
    (path := tmp_path / "old.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    with forestql.connect(path, read_only=read_only) as old:
        assert_exact(old)


def test_opening_a_current_store_derives_nothing(original):
    code = (
        "import forestql, sys\n"
        "for read_only in True, False: forestql.connect(sys.argv[1], read_only=read_only).close()\n"
        "print({'jinja2', 'numba'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code, original], capture_output=True, text=True).stdout == "set()\n"
