"""The tables and macros that each model has of its own, in fql_private, under names that end in its id.

Tables of their own let a query read one model's lists without reading its neighbours'. Macros of their own name the
model's columns, and leave out whatever the model does not need.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from forestql.duck.arrow_tables import in_row_groups
from forestql.duck.quoting import identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.store.templates import render
from forestql_sql import model_templates

if TYPE_CHECKING:
    from forestql.model.compiled import CompiledModel

MAX_PATTERN_LETTERS = 60_000  # DuckDB refuses a huge regular expression, so thousands of names go by their beginnings.


def create(session: Session, model: CompiledModel) -> None:
    from forestql.store.link_context import knot_tables
    from forestql.store.shap_tables import shap_context, shap_tables
    from forestql.store.walk_tables import walk_tables

    name, model_id = model.info["model"], _checked(model.info["model_id"])
    root_ids = session.arrow("select root_id from fql.trees where model = ? order by tree", name)[0].to_numpy()
    tables = walk_tables(model, root_ids) | shap_tables(model, root_ids) | knot_tables(model)
    session.run(f"create table fql_private.features_{model_id} as from fql_private.feature_lists(?)", name)
    for table, rows in tables.items():
        rows = rows.rename_columns([f"fql_{column}" for column in rows.column_names])  # Unlike any of the user's.
        columns = "* replace (fql_goes_right::bit as fql_goes_right)" if table == "trees" else "*"
        with session.exposing(fql_new=in_row_groups(rows)):
            session.run(f"create table fql_private.{table}_{model_id} as select {columns} from fql_new")
    context = _context(session, model, tables) | shap_context(model, tables)
    session.run("\n".join(render(macro, **context) for macro in model_templates()))


def drop(session: Session, model_id: str) -> None:
    ending = f"_{_checked(model_id)}"
    tables = session.run(
        "select table_name from duckdb_tables() "
        "where database_name = current_database() and schema_name = 'fql_private' and ends_with(table_name, ?)",
        ending,
    )
    statements = [f"drop macro table if exists fql_private.{macro}{ending}" for macro in model_templates()]
    statements += [f"drop table {identifier('fql_private', table)}" for (table,) in tables]
    session.run(";".join(statements))


def list_models(session: Session) -> None:
    """Tell the public macros which models there are."""
    ids = {name: _checked(model_id) for name, model_id in session.run("select model, model_id from fql.models")}
    session.run(render("model_id", ids=ids, listed=listed(sorted(ids), len(ids))))


def _checked(model_id: str) -> str:
    """It becomes part of names in SQL, and anyone can edit a store."""
    if not re.fullmatch("[0-9a-f]{32}", model_id):
        raise ForestQLError(f"The store is damaged: {model_id!r} is not a model's id.")
    return model_id


def _context(session: Session, model: CompiledModel, tables: dict[str, Any]) -> dict[str, Any]:
    """What the templates may use."""
    from forestql.store.link_context import link_context

    features = session.arrow(
        """
        select
            *,
            'fql_column_' || position as "column",
            feature in (select l.feature from fql.labels as l where l.model = $1) as has_labels,
            fql_private.value_description(value_type) is not null and kind = 'category' as has_keyed_labels
        from fql.features
        where model = $1
        order by position
        """,
        model.info["model"],
    ).to_pylist()
    max_cuts = max(map(len, tables["masks"]["cuts"][0])) if "masks" in tables else 0
    return {
        "id": model.info["model_id"],
        "model": model.info,
        "outputs": model.outputs.to_pylist(),
        "n_sums": model.n_sums,
        "intercepts": model.intercepts.tolist(),
        "sum_baselines": model.sum_baselines.tolist(),
        "member_starts": (model.trees.first_output // len(model.outputs) * len(model.outputs)).tolist(),
        "steps": link_context(model),
        "prediction_scale": model.prediction_scale,
        "prediction_baselines": model.link(model.baselines).tolist(),
        "features": features,
        "raw_features": [feature for feature in features if feature["expression"] is None],
        "feature_columns": _feature_columns(session, model.raw_names),
        **_derivation(model),
        "max_depth": int(model.trees.depths.max()),
        "outputs_per_tree": model.trees.value.shape[1],
        "is_wide": "wide_contributions" in tables,
        "uses_masks": "masks" in tables,
        "search_steps": [2**power for power in reversed(range(max_cuts.bit_length() or 1))],
    }


def _feature_columns(session: Session, names: list[str]) -> str:
    """An expression that finds the features in any table. It may find other columns too, which the template skips."""
    [(expression,)] = session.run(
        r"""
        select fql_private.columns_matching(string_agg(
            fql_private.name_pattern(left(name, $2)) || case when len(name) > $2 then '\C*' else '' end, '|'
        ))
        from (select fql_private.same_name(unnest($1)) as name)
        """,
        *(names, MAX_PATTERN_LETTERS // len(names)),
    )
    return expression


def _derivation(model: CompiledModel) -> dict[str, Any]:
    """For encode.template.sql: the SQL of each input of the derived features, by its name there, and theirs."""
    from forestql.duck.expressions import renamed

    names, inputs = {}, {}
    for number, column in enumerate(model.columns, start=1):
        if column.is_input:
            names[column.name] = f"fql_input_{number}"
            inputs[names[column.name]] = column.as_input(f"nullif(fql_cast[{number}], 'nan')", f"fql_written[{number}]")
    derived = [renamed(column.expression, names) for column in model.columns if column.expression]
    return {"inputs": inputs, "expressions": derived}
