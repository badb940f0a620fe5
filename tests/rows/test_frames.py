"""A small DataFrame is read by a quicker route than a large one."""

import numpy as np
import pandas as pd
import pytest

from forestql.rows.frames import FEW_ROWS, from_pandas

COLUMNS = {
    "int64": pd.Series([2**63 - 1, -(2**53) - 1]),
    "uint64": pd.Series([2**64 - 1, 0], dtype="uint64"),
    "float32": pd.Series([0.1, np.nan], dtype="float32"),
    "float64": pd.Series([0.1, -np.inf]),
    "bool": pd.Series([True, False]),
    "nullable": pd.Series([2**53 + 1, None], dtype="Int64"),
    "sparse": pd.Series([0, 1.5], dtype="Sparse[float]"),
    "object": pd.Series(["a", None], dtype=object),
    "category": pd.Series(["b", None], dtype="category"),
    "timestamp": pd.Series(pd.to_datetime(["2024-01-31", None])),
    "zoned": pd.Series(pd.to_datetime(["2024-01-31", None], utc=True)),
    "period": pd.Series(pd.period_range("2024-01", periods=2, freq="M")),
}


@pytest.mark.parametrize("names", [list(COLUMNS), ["int64", "uint64", "float32"], ["timestamp"]], ids=" ".join)
def test_few_rows_keep_the_values_and_types_that_many_do(names):
    few = pd.DataFrame({name: COLUMNS[name] for name in names})
    many = pd.concat([few] * FEW_ROWS)
    [found], [expected] = (from_pandas(frame).read(range(len(names))) for frame in (few, many))
    assert found.equals(expected[: len(few)])
    for index, name in enumerate(names):
        if name.endswith("int64"):
            assert found[index].to_pylist() == COLUMNS[name].tolist()
