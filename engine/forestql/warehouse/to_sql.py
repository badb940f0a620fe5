"""`Forest.to_sql`."""

from collections.abc import Mapping

from forestql.checks.argument_values import require_choice
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.names import Names, names_of
from forestql.warehouse.dialects import dialect_named
from forestql.warehouse.queries import WALK_TABLES, Queries, Rows


def to_sql(
    context: Context,
    query: str,
    table: str | None,
    key: str | None,
    *,
    dialect: str,
    scale: str,
    keep: Names,
    columns: Mapping[str, str] | None,
    schema: str,
    inline: bool | None,
) -> str:
    require_choice("query kind", query, ["predict", "explain", "check"])
    require_choice("scale", scale, ["score", "prediction"])
    target = dialect_named(dialect)
    published = {name: f"{target.table(schema)}.{target.table(name)}" for name in WALK_TABLES}
    queries = Queries(context.session, context.model, target, published, inline)
    if query == "check":
        return queries.check()
    if table is None or key is None:
        raise ForestQLError(f"Name the table and its key column, as in to_sql({query!r}, 'public.flights', 'id').")
    rows = Rows(target.table(table), key, names_of(keep), columns or {})
    return queries.predict(rows) if query == "predict" else queries.explain(rows, scale)
