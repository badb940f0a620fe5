"""Plain DuckDB clients give the kernels' numbers for every model, whichever way its leaves are found."""

import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from test_clients import CLIENT, CLIENTS

import forestql
import zoo
from forestql.store import walk_tables

# These two wrappers have all the SQL that any of them needs but for scalar functions.
NAMES = [name for name in zoo.RECIPES if name not in zoo.WRAPPED or name in ("isotonic of pipelines", "voting")]


def rows_on_boundaries(db, name):
    """Real rows, and as many that each have one number on a boundary or just past it."""
    rows = zoo.fitted(name).rows[:40].reset_index(drop=True)
    cuts = db.sql("select feature, boundary from fql.nodes where model = ? and split_kind = 'number'", [name])
    moved = rows.astype(dict.fromkeys(cuts.feature, float))
    for row, cut in enumerate(
        cuts.sort_values(["feature", "boundary"]).sample(40, replace=True, random_state=0).values
    ):
        moved.loc[row, cut[0]] = np.nextafter(cut[1], np.inf) if row % 2 else cut[1]
    return pd.concat([rows, moved], ignore_index=True).reset_index(names="id")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Its path, and what the kernels give for each query."""
    path, expected = tmp_path_factory.mktemp("every_model") / "store.duckdb", {}
    with forestql.connect(path) as db:
        for name in NAMES:
            forests = [db.add(zoo.fitted(name).model, name, rows=zoo.needed_rows(name))]
            db.connection.from_df(rows_on_boundaries(db, name)).create(table := re.sub(r"\W", "_", name))
            if n_with_masks(db) > len([model for model in db if model.endswith(" as lists")]):
                with pytest.MonkeyPatch.context() as patch:
                    patch.setattr(walk_tables, "MAX_MASK_LEAVES", 0)
                    patch.setattr(walk_tables, "MAX_WIDE_CELLS", 0)
                    forests.append(db.add(zoo.fitted(name).model, f"{name} as lists", rows=zoo.needed_rows(name)))
            shap = f"from fql.explain('{name}', '{table}', 'id', method := 'shap') where row_key between 20 and 59"
            expected[shap] = forests[0].explain(db.sql(f"from {table} where id between 20 and 59"), "id", method="shap")
            for forest in forests:
                arguments = f"'{forest.name}', '{table}', 'id'"
                expected[f"from fql.predict({arguments})"] = forest.predict(table, "id")
                expected[f"from fql.leaves({arguments})"] = forest.leaves(table, "id")
                scale = "score" if forest is forests[-1] else "prediction"
                expected[f"from fql.explain({arguments}, scale := '{scale}')"] = forest.explain(
                    table, "id", scale=scale
                )
        assert 0 < n_with_masks(db) < len(NAMES)
    return path, expected


def n_with_masks(db):
    return len(db.sql("from duckdb_tables() where starts_with(table_name, 'masks_')"))


@pytest.mark.parametrize("version", ["1.4", "1.5", "installed"])
def test_a_plain_client_gives_the_kernels_numbers(store, need, version):
    path, expected = store
    folder = Path(duckdb.__file__).parents[1] if version == "installed" else CLIENTS / version
    need(folder.is_dir(), f"needs DuckDB {version}")
    command = [sys.executable, "-I", "-S", "-c", CLIENT, folder, path]
    child = subprocess.run(command, input=json.dumps(list(expected)), capture_output=True, text=True, check=True)
    assert not child.stderr
    for (query, frame), answer in zip(expected.items(), json.loads(child.stdout)[1], strict=True):
        assert isinstance(answer, dict), (query, answer)
        types = {name: object if kind == "category" else kind for name, kind in frame.dtypes.items()}
        zoo.assert_same_rows(pd.DataFrame(**answer, dtype=object).astype(types), frame)
