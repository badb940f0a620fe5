"""The statements that create a relation in one store."""

from forestql.duck.quoting import identifier, literal
from forestql_sql import Relation, relations

# See public_macro.template.sql.
SIGNPOST = "(this macro belongs to another store: run USE with its store first) "

# In the comment of every public relation, which tells ours from any that the user has put in the schema fql.
GRAIN = " Grain: "


def signpost(store_id: str) -> str:
    return identifier("fql_private", SIGNPOST + store_id)


def create_signpost(store_id: str) -> str:
    return f"create macro {signpost(store_id)}() as 'fql_result'"


def is_wrapped(relation: Relation) -> bool:
    return relation.is_public and relation.kind == "macro table"


def create_first() -> str:
    """What is made from templates before any relation, as it is in a store with no models."""
    from forestql.store.templates import render

    public = [relation for relation in relations() if relation.is_public]
    return render("model_id", ids={}, listed="none") + render("headers", public=public)


def create(relation: Relation, store_id: str) -> str:
    from forestql.store.templates import render

    sql = relation.sql
    if is_wrapped(relation):
        head, body = sql.rstrip().removesuffix(";").split(" as table", 1)
        sql = render("public_macro", head=head, body=body, streams=relation.streams, signpost=signpost(store_id))
    return sql + comments(relation, relation.kind) if relation.is_public else sql


def comments(relation: Relation, kind: str) -> str:
    statements = [f"comment on {kind} {relation.name} is {literal(relation.purpose + GRAIN + relation.grain)};"]
    if kind in {"table", "view"}:
        statements += [
            f"comment on column {relation.name}.{identifier(column)} is {literal(meaning)};"
            for column, meaning in relation.columns.items()
        ]
    return "\n".join(statements)
