"""Creating a store's relations, and keeping them current."""

import hashlib
import uuid

from forestql.errors import ForestQLError
from forestql.store.quoting import identifier, literal
from forestql.store.session import Session
from forestql_sql import Relation, relations

FORMAT_VERSION = 2

# fql_private.stored_x holds what fql_private.summarise_x(model) gave when each model was added.
STORED = "fql_private.stored_"

# See _definition. The signpost's name is a message, since DuckDB quotes it when there is no such macro.
SIGNPOST = "(this macro belongs to another store: run USE with its store first) "
WHOLE = "fql_whole_result"


def prepare(session: Session) -> None:
    """Refuse what cannot be read; when writable, create the tables and renew the views and macros."""
    tables = _tables(session)
    is_new = "fql.store" not in tables
    if is_new and session.read_only:
        raise ForestQLError(f"{session.path or 'This database'} is not a forestql store: it has no table fql.store.")
    version, definitions, old_id = (FORMAT_VERSION, None, "") if is_new else session.run("from fql.store")[0][:3]
    if version > FORMAT_VERSION:
        raise ForestQLError(
            f"This store has format version {version}, and this forestql reads up to {FORMAT_VERSION}. "
            "Upgrade forestql to open it."
        )
    if session.read_only:
        return
    is_stale, store_id = definitions != digest(), uuid.uuid4().hex
    with session.transaction():
        session.run("create schema if not exists fql; create schema if not exists fql_private")
        session.run(f"drop macro if exists {_signpost(old_id)}; create macro {_signpost(store_id)}() as '{WHOLE}'")
        for relation in relations():
            if relation.name.startswith(STORED):
                if is_stale:
                    session.run(f"drop table if exists {relation.name}; {relation.sql}")
            elif relation.kind != "table" or is_new or relation.name not in tables:
                session.run(_definition(relation, store_id) + _comments(relation))
        if is_stale:
            for (model,) in session.run("select model from fql.models"):
                summarise(session, model)
        session.run("delete from fql.store")
        session.run("insert into fql.store values (?, ?, ?)", FORMAT_VERSION, digest(), store_id)


def digest() -> str:
    """Changes with any relation's SQL."""
    return hashlib.sha256("".join(relation.sql for relation in relations()).encode()).hexdigest()[:16]


def summarise(session: Session, model: str) -> None:
    for relation in relations():
        if relation.name.startswith(STORED):
            macro = relation.name.replace(STORED, "fql_private.summarise_")
            session.run(f"insert into {relation.name} from {macro}(?)", model)


def model_tables() -> list[str]:
    """The tables that hold a part of each model."""
    names = [relation.name for relation in relations() if relation.kind == "table"]
    return [name for name in names if name not in {"fql.store", "fql.runs"}]


def _signpost(store_id: str) -> str:
    return identifier("fql_private", SIGNPOST + store_id)


def _definition(relation: Relation, store_id: str) -> str:
    """A public table macro is wrapped, so that neither its caller's store nor its caller's query can mislead it.

    Its guard is a branch of a union, which a filter on the result would prune and a limit would never reach. So it
    is computed whole, and `offset 0` keeps filters out. And a macro looks names up in whichever store is in use,
    so it finds its result through a signpost that only its own store has.
    """
    sql = relation.sql
    if not (relation.is_public and relation.kind == "macro table"):
        return sql
    head, body = sql.rstrip().removesuffix(";").split(" as table", 1)
    result = f"select * from query_table({_signpost(store_id)}()) offset 0"
    return f"{head} as table with {WHOLE} as materialized ({body}\n) {result};"


def _tables(session: Session) -> set[str]:
    sql = "select schema_name || '.' || table_name from duckdb_tables() where database_name = current_database()"
    return {name for (name,) in session.run(sql)}


def _comments(relation: Relation) -> str:
    if not relation.is_public:
        return ""
    text = f"{relation.purpose} Grain: {relation.grain}"
    statements = [f"comment on {relation.kind} {relation.name} is {literal(text)};"]
    if relation.kind in {"table", "view"}:
        statements += [
            f"comment on column {relation.name}.{identifier(column)} is {literal(meaning)};"
            for column, meaning in relation.columns.items()
        ]
    return "\n".join(statements)
