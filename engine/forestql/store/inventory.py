"""What a database has in forestql's schemas, and whether that is all that it should have."""

from typing import NamedTuple

from forestql.duck.session import Session
from forestql_sql import FIRST, MODEL_ID, OWN_NAME, model_templates, relations

TABLES = """
    select schema_name || '.' || table_name from duckdb_tables()
    where database_name = current_database() and schema_name in ('fql', 'fql_private')
"""
VIEWS_AND_MACROS = """
    select kind, schema_name || '.' || name, coalesce(comment, ''), coalesce(body, '')
    from (
        select 'view' as kind, database_name, schema_name, view_name as name, comment, null as body from duckdb_views()
        union
        select
            if(function_type = 'macro', 'macro', 'macro table'), database_name, schema_name, function_name, comment,
            macro_definition
        from duckdb_functions()
    )
    where database_name = current_database() and schema_name in ('fql', 'fql_private')
"""


class Definition(NamedTuple):
    """A view or macro."""

    kind: str
    name: str  # With its schema.
    comment: str
    body: str  # Empty for a view.


def has_schemas(session: Session) -> bool:
    ours = "database_name = current_database() and lower(schema_name) in ('fql', 'fql_private')"
    return bool(session.run(f"select 1 from duckdb_schemas() where {ours}"))


def tables(session: Session) -> set[str]:
    return {name for (name,) in session.run(TABLES)}


def views_and_macros(session: Session) -> list[Definition]:
    return [Definition(*row) for row in session.run(VIEWS_AND_MACROS)]


def is_complete(session: Session) -> bool:
    """Whether it has every relation, and the tables and macros of exactly the models that it lists."""
    bodies = {each.name: each.body for each in views_and_macros(session)}
    found = tables(session) | set(bodies)
    if not found >= {*FIRST, *(relation.name for relation in relations())}:
        return False
    ids = tuple(model_id for (model_id,) in session.run("select model_id from fql.models"))
    macros = {f"fql_private.{template}_{model_id}" for template in model_templates() for model_id in ids}
    # Which tables a model has depends on the model, but its macros name them.
    read = {name for macro in macros & found for name in OWN_NAME.findall(bodies[macro])}
    return (
        found >= macros | read
        and all(name.endswith(ids) for name in found if OWN_NAME.fullmatch(name))
        and all(model_id in bodies[MODEL_ID] for model_id in ids)
    )
