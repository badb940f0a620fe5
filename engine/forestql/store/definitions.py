"""The statements that create a relation in one store."""

from forestql.duck.quoting import identifier, literal
from forestql_sql import Relation

# The signpost's name is a message, since DuckDB quotes it when there is no such macro.
SIGNPOST = "(this macro belongs to another store: run USE with its store first) "
WHOLE = "fql_whole_result"

# A public table macro is wrapped, so that neither its caller's store nor its caller's query can mislead it.
# Its guard is a branch of a union, which a filter on the result would prune and a limit would never reach. So it
# is computed whole, and `offset 0` keeps filters out. And a macro looks names up in whichever store is in use,
# so it finds its result through a signpost that only its own store has.
WRAPPER = "{head} as table with {whole} as materialized ({body}\n) select * from query_table({signpost}()) offset 0;"

# In the comment of every public relation, which tells ours from any that the user has put in the schema fql.
GRAIN = " Grain: "


def signpost(store_id: str) -> str:
    return identifier("fql_private", SIGNPOST + store_id)


def create_signpost(store_id: str) -> str:
    return f"create macro {signpost(store_id)}() as '{WHOLE}'"


def is_wrapped(relation: Relation) -> bool:
    return relation.is_public and relation.kind == "macro table"


def create(relation: Relation, store_id: str) -> str:
    sql = relation.sql
    if is_wrapped(relation):
        head, body = sql.rstrip().removesuffix(";").split(" as table", 1)
        sql = WRAPPER.format(head=head, whole=WHOLE, body=body, signpost=signpost(store_id))
    return sql + comments(relation, relation.kind) if relation.is_public else sql


def comments(relation: Relation, kind: str) -> str:
    statements = [f"comment on {kind} {relation.name} is {literal(relation.purpose + GRAIN + relation.grain)};"]
    if kind in {"table", "view"}:
        statements += [
            f"comment on column {relation.name}.{identifier(column)} is {literal(meaning)};"
            for column, meaning in relation.columns.items()
        ]
    return "\n".join(statements)
