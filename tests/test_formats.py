"""A store of each released format opens, whole, in this version.

stores/N.duckdb.gz is what `write` gave when format N was current. Never write one again: add the next.
"""

import gzip
from pathlib import Path

import pytest

import forestql
import zoo
from forestql.store.schema import FORMAT_VERSION

STORES = Path(__file__).parent / "stores"
MODELS = ["pipeline", "hist three"]


def write(path):
    with forestql.connect(path) as db:
        rows = zoo.trips(20)[0].reset_index(names="id")
        db.connection.from_df(rows).create("doubles")
        db.connection.from_df(rows.astype(dict.fromkeys(zoo.NUMBERS, "float32"))).create("floats")
        for name in MODELS:
            forest = db.add(zoo.fitted(name).model, name)
            for table in ("doubles", "floats"):
                forest.explain(table, "id", into=f"{name} {table}")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("read_only", [True, False])
def test_an_earlier_store_gives_the_answers_that_it_gave(tmp_path, version, read_only):
    path = tmp_path / "store.duckdb"
    path.write_bytes(gzip.decompress((STORES / f"{version}.duckdb.gz").read_bytes()))
    with forestql.connect(path, read_only=read_only) as db:
        runs = db.sql("from fql.runs")
        assert len(runs) == 2 * len(MODELS)
        for run in runs.itertuples():
            stored = db.sql("from query_table(?)", [run.table_name])
            zoo.assert_same_lines(db[run.model].explain(run.source, "id"), stored)
            zoo.assert_same_lines(db.sql("from fql.explain(?, ?, 'id')", [run.model, run.source]), stored)
        if not read_only:
            assert len(db.add(zoo.fitted("pipeline").model, "new").split_stats()) == 6
