"""Views in PostgreSQL that score and explain a table there. Each publish brings them all up to date."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from forestql.duck.quoting import identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.model.compiled import CompiledModel
from forestql.names import locate
from forestql.publishing.postgres_schema import Schema
from forestql.warehouse.descriptions import RESULTS, column_descriptions
from forestql.warehouse.dialects import dialect_named
from forestql.warehouse.queries import WALK_TABLES, Queries, Rows

RECORDS = "live_views"
RECORDS_COMMENT = "The tables that forestql keeps views over. Drop a table's views to end that."
MARK = "Kept up to date by forestql."
MIN_VERSION = 150000  # For security_invoker.
NEVER_NUMBERS = re.compile(r"date|(time|timestamp|interval)\b.*|uuid|bytea|json|.*\[\]")


class Request(NamedTuple):
    """The views of one model over one table."""

    model: str
    table: str  # As SQL.
    key: str
    keep: list[str]
    scale: str


class Plan(NamedTuple):
    prefix: str  # Of the views' names.
    request: Request
    queries: dict[str, str]  # By the view's name. Empty if the store no longer has the model.


@dataclass(frozen=True)
class Views:
    session: Session
    load_model: Callable[[str], CompiledModel]
    new: Request | None

    def plan(self, schema: Schema) -> list[Plan]:
        """What to do with the views that earlier publications made, and with the new ones."""
        requests = {prefix: request for prefix, (request, _) in _recorded(schema).items()}
        if self.new:
            prefix, new = _resolved(schema, self.new, requests)
            requests[prefix] = new
        models = {name for (name,) in self.session.run("select model from fql.models")}
        return [
            Plan(prefix, request, self._queries(schema, prefix, request) if request.model in models else {})
            for prefix, request in requests.items()
        ]

    def replace(self, schema: Schema, plans: list[Plan]) -> list[str]:
        """Returns the names of the views."""
        if not plans and not _has_records(schema):
            return []
        recorded = _recorded(schema)
        _clear_records(schema)
        for prefix, request, queries in plans:
            old, old_digest = recorded.get(prefix, (request, ""))
            digest = hashlib.sha256("".join(queries.values()).encode()).hexdigest()
            # A view can gain columns at its end. For any other change, it must be made anew.
            keeps_columns = old.key == request.key and old.keep == request.keep[: len(old.keep)]
            if digest != old_digest or len(_existing(schema, prefix)) < len(queries):  # Replacing blocks readers.
                _write(schema, prefix, queries, in_place=keeps_columns and bool(queries))
            if queries:
                _record(schema, prefix, request, digest)
        return [f"{schema.name}.{name}" for plan in plans for name in plan.queries]

    def _queries(self, schema: Schema, prefix: str, request: Request) -> dict[str, str]:
        model, types = self.load_model(request.model), dict(schema.columns(request.table))
        present, failure = list(types), f"Cannot make the views {prefix}_* over {request.table}."

        def matched(names: list[str]) -> list[str]:
            try:
                return [present[index] for index in locate(names, present)]
            except ForestQLError as error:
                raise ForestQLError(f"{failure} {error}") from None

        columns = dict(zip(model.raw_names, matched(model.raw_names), strict=True))
        for column, name in zip(model.columns, columns.values(), strict=False):
            # The server would refuse the query too, but without naming the column.
            if column.labels is None and not column.time_unit and NEVER_NUMBERS.fullmatch(types[name]):
                raise ForestQLError(f"{failure} Column {name!r} must hold numbers, but its type is {types[name]}.")
        rows = Rows(request.table, matched([request.key])[0], matched(request.keep), columns)
        queries = Queries(
            self.session, model, dialect_named("postgres"), {name: schema.path(name) for name in WALK_TABLES}
        )
        results = queries.results(rows, request.scale, schema.path(f"{prefix}_explanations"))
        return {f"{prefix}_{name}": query for name, query in results.items()}


def _resolved(schema: Schema, new: Request, earlier: dict[str, Request]) -> tuple[str, Request]:
    """The prefix of the new views' names, and the request with its table as the server names it."""
    dialect = dialect_named("postgres")
    if int(schema.ask("select current_setting('server_version_num')")[0][0]) < MIN_VERSION:
        raise ForestQLError("Views need PostgreSQL 15 or later. Before that, they would get round the table's grants.")
    found = schema.ask(
        "select oid::regclass::text, relname::text, relnamespace::regnamespace::text from pg_class "
        "where oid = to_regclass($1)",
        dialect.table(new.table),
    )
    if not found:
        raise ForestQLError(f"PostgreSQL has no table or view {dialect.table(new.table)}.")
    table, name, its_schema = found[0]
    if its_schema in {schema.name, identifier(schema.name)} and "by forestql" in schema.comments()[name]:
        raise ForestQLError(f"{table} is part of the publication. Make the views over a table of your own.")
    same = (prefix for prefix, request in earlier.items() if (request.model, request.table) == (new.model, table))
    if (prefix := next(same, f"{name}_{new.model}")) in earlier and earlier[prefix].table != table:
        raise ForestQLError(f"The views {prefix}_* are over {earlier[prefix].table}. Use another schema (--schema).")
    names = [f"{prefix}_{result}" for result in RESULTS]
    for each in names:
        dialect.enforce("bytes in a name", len(each.encode()), f"The view {each!r}")
    if taken := sorted(set(names) & set(schema.comments()) - set(_existing(schema, prefix))):
        raise ForestQLError(f"The schema {schema.name!r} has {listed(taken)}, which forestql did not publish.")
    return prefix, new._replace(table=table)


def _has_records(schema: Schema) -> bool:
    return schema.comments().get(RECORDS) == RECORDS_COMMENT


def _recorded(schema: Schema) -> dict[str, tuple[Request, str]]:
    """By prefix, each request whose views are still there, with the digest of their queries."""
    if not _has_records(schema):
        return {}
    columns = "prefix, model, source::text, key, keep::text, scale, digest"
    rows = schema.ask(f"select {columns} from {schema.path(RECORDS)} order by prefix")
    return {
        prefix: (Request(model, table, key, json.loads(keep), scale), digest)
        for prefix, model, table, key, keep, scale, digest in rows
        if _existing(schema, prefix)
    }


def _record(schema: Schema, prefix: str, request: Request, digest: str) -> None:
    values = prefix, request.model, request.table, request.key, json.dumps(request.keep), request.scale, digest
    schema.run(f"insert into {schema.path(RECORDS)} values ($1, $2, $3::regclass, $4, $5::json, $6, $7)", *values)


def _clear_records(schema: Schema) -> None:
    if _has_records(schema):
        schema.run(f"delete from {schema.path(RECORDS)}")
        return
    schema.run(
        f"create table {schema.path(RECORDS)} "
        "(prefix text primary key, model text, source regclass, key text, keep json, scale text, digest text)"
    )
    schema.describe("table", RECORDS, RECORDS_COMMENT, {})


def _existing(schema: Schema, prefix: str) -> list[str]:
    comments = schema.comments()
    return [name for result in RESULTS if comments.get(name := f"{prefix}_{result}", "").endswith(MARK)]


def _write(schema: Schema, prefix: str, queries: dict[str, str], *, in_place: bool) -> None:
    """Create or replace the views, with the grants and options that they had."""
    existing = _existing(schema, prefix)
    grants = {name: schema.grants(name) for name in existing}
    find_options = "select unnest(reloptions) from pg_class where oid = $1::text::regclass"
    options = {name: [option for (option,) in schema.ask(find_options, schema.path(name))] for name in existing}
    if existing and not in_place:
        schema.run(f"drop view {', '.join(map(schema.path, existing))}")
    for (name, query), (result, (_, purpose)) in zip(queries.items(), RESULTS.items(), strict=False):
        # A reader then needs the right to read the table, and its row-level security applies.
        own = ", ".join(options.get(name, ["security_invoker = true"])) or "security_invoker = false"
        replacing = "or replace " if name in existing else ""
        schema.run_all(f"create {replacing}view {schema.path(name)} with ({own}) as {query}")
        if name in existing and not in_place:
            schema.set_grants(name, grants[name])
        schema.describe("view", name, f"{purpose} {MARK}", column_descriptions(result))
