"""Made-up rows for the check query, with the scores that forestql gives them."""

import numpy as np
import pyarrow as pa

from forestql.model.columns import KEYED_TYPES, is_within
from forestql.model.compiled import CompiledModel
from forestql.model.doubles import FLOAT32_MAX
from forestql.rows.derived import with_derived
from forestql.rows.values import read_values
from forestql.store.walk_tables import boundaries_of
from forestql.warehouse.dialects import Dialect
from forestql.warehouse.features import Row

MIN_ROWS, MAX_ROWS, MAX_CELLS = 4, 48, 1_200  # The rows are part of the query, whose length is limited.
MISSING_SHARE = 0.15


def probe_rows(model: CompiledModel, features: list[Row], dialect: Dialect) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and each row's values as SQL. `features` are the raw ones."""
    random, boundaries = np.random.default_rng(0), boundaries_of(model)
    count = int(np.clip(MAX_CELLS // (len(features) + 2 * len(model.outputs)), MIN_ROWS, MAX_ROWS))
    values, columns = [], {"probe": list(map(str, range(count)))}
    for feature, column in zip(features, model.columns, strict=False):
        cuts = boundaries[model.trees.steps["feature"] == feature["position"]]
        choices = pa.array(_labels(feature) if feature["is_category"] else _numbers(feature, cuts))
        # A derived feature may not take what its input does.
        is_missing = random.random(count) < MISSING_SHARE * (column.allows_missing and not column.is_input)
        drawn = choices.take(pa.array(random.integers(len(choices), size=count), mask=is_missing))
        values.append(read_values(column, pa.chunked_array([drawn])))
        columns[feature["column"]] = [
            _written(each, row, feature, dialect) for row, each in enumerate(drawn.to_pylist())
        ]
    values = with_derived(model.columns, values)
    scores = model.scores(np.stack([own.numbers for own in values]))
    for name, expected in {"score": scores, "prediction": model.link(scores)}.items():
        for position, own in enumerate(expected.T.tolist()):
            columns[f"expected_{name}_{position}"] = list(map(dialect.double, own))
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _labels(feature: Row) -> list[str | None]:
    """The published labels, and an unseen one if the model takes any."""
    labels = [label["label"] for label in feature["labels"] if label["is_published"]]
    if feature["allows_unseen"] and feature["value_type"] not in KEYED_TYPES:
        labels.append(str(1 + int(max([0, *(label["number"] or 0 for label in feature["labels"])]))))
    return labels or [None]


def _numbers(feature: Row, cuts: np.ndarray) -> np.ndarray:
    """Those on and just above the boundaries, and the placeholder."""
    if feature["search_low"] is not None:
        return np.linspace(feature["search_low"], feature["search_high"], MAX_ROWS + 1)[1:]
    cuts = cuts[np.isfinite(cuts)]
    numbers = np.concatenate([cuts, np.nextafter(cuts, np.inf)]) if len(cuts) else np.ones(1)
    ends = np.ravel(feature["refused"])
    if len(ends):  # A model with no boundary for the feature still needs a number that it takes.
        numbers = np.concatenate([numbers, np.nextafter(ends, -np.inf), np.nextafter(ends, np.inf)])
        numbers = numbers[~is_within(numbers, feature["refused"]) & (np.abs(numbers) < FLOAT32_MAX)]
    return np.append(numbers, np.repeat(feature["placeholder"] or [], 1 + len(cuts) // 8))


def _written(value: str | float | None, row: int, feature: Row, dialect: Dialect) -> str:
    if feature["is_category"]:
        return f"cast(null as {dialect.text_type})" if value is None else dialect.literal(str(value))
    if value is None:  # NULL in one row, and NaN in the next.
        return f"cast(null as {dialect.double_type})" if row % 2 else dialect.double(np.nan)
    return dialect.double(value)
