"""The business's own words for a model's features, labels and target, which go into fql.annotations."""

from typing import Any

import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.names import folded
from forestql.rows.any_rows import open_source
from forestql.rows.source import Expected

TEXTS = ["title", "unit", "format", "group", "reason"]
TARGET = "(target)"
SAME_ROW = "a.model = $1 and a.feature = new.feature and a.label is not distinct from new.label"


def annotate(context: Context, rows: Any) -> pd.DataFrame:
    session = context.session
    session.require_writable()
    given = _read(context, rows)
    assignments = ", ".join(f'"{name}" = new."{name}"' for name in given.column_names if name in TEXTS)
    with session.transaction(), session.exposing(fql_new=given):
        session.run(f"update fql.annotations as a set {assignments} from fql_new as new where {SAME_ROW}", context.name)
        session.run(
            "insert into fql.annotations by name select $1 as model, * from fql_new as new "
            f"where not exists (select 1 from fql.annotations as a where {SAME_ROW})",
            context.name,
        )
    return session.frame("from fql.annotations where model = ? order by feature, label nulls first", context.name)


def _read(context: Context, rows: Any) -> pa.Table:
    """With text in every column, and the model's own spelling of each feature."""
    source = open_source(rows, context.session, Expected(["feature"], numbers=[]))
    names = [folded(name) for name in source.names or []]
    if "feature" not in names or not set(names) & set(TEXTS) or not set(names) <= {"model", "feature", "label", *TEXTS}:
        raise ForestQLError(
            f"Annotations need the column 'feature' and some of {listed(TEXTS)}, and may have 'label'. "
            f"These have: {listed(source.names or [])}."
        )
    if repeated_names := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise ForestQLError(f"The annotations have more than one column {listed(repeated_names)}.")
    table = pa.concat_tables(source.read(range(source.width)))
    if source.notation:
        for name, texts in zip(names, table.columns, strict=True):
            source.notation.require_known_encoding(name, texts)
    columns = {name: list(map(_text, column.to_pylist())) for name, column in zip(names, table.columns, strict=True)}
    columns.pop("model", None)
    columns["feature"] = [*_features(context, columns["feature"])]
    subjects = pd.DataFrame({name: columns.setdefault(name, [None] * len(table)) for name in ("feature", "label")})
    if len(repeated := subjects[subjects.duplicated()]):
        raise ForestQLError(f"The annotations have more than one row for {repeated.feature.iloc[0]!r}.")
    for pattern in filter(None, columns.get("format", [])):
        if context.session.run("select try(format(p, 1.5e0)) is null from (select ? as p)", pattern)[0][0]:
            raise ForestQLError(f"The format {pattern!r} does not work for a number. Write one such as '{{:,.1f}} km'.")
    return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})


def _text(value: Any) -> str | None:
    """A label such as 1 comes as 1.0 from a column that has missing values."""
    if pd.isna(value) or value == "":
        return None
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _features(context: Context, given: list[str | None]) -> list[str]:
    def names(column: str, table: str) -> list[str]:
        return [
            name for (name,) in context.session.run(f"select {column} from fql.{table} where model = ?", context.name)
        ]

    features = names("feature", "features")
    known = dict.fromkeys(map(folded, [TARGET, *names("target", "outputs")]), TARGET)
    # Periods that an earlier version explained may have features that this one lacks.
    known |= {folded(name): name for name in [*names("feature", "annotations"), *features]}
    if unknown := [name for name in given if folded(name or "") not in known]:
        raise ForestQLError(
            f"Model {context.name!r} has no feature {listed(unknown)}. It has {listed(features)}, and {TARGET!r} "
            "stands for what it predicts."
        )
    return [known[folded(name or "")] for name in given]
