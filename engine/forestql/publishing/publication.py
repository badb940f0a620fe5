"""What a publication holds, read from the store as it is at one moment."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import duckdb
import pyarrow as pa

from forestql.duck.quoting import identifier, literal
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed, plain_errors
from forestql.store.result_tables import OURS
from forestql_sql import relations

# These multiply leaves or splits by labels, which can make hundreds of millions of rows of a small store.
ON_REQUEST = {"fql.path_labels", "fql.split_labels"}
DISTINGUISHED = "semi join fql_private.distinguished_labels using (model, feature, label)"
# What is read in place of each relation that holds labels, or their codes.
WITHOUT_HIDDEN_LABELS = {
    "fql.features": "fql_private.published_features",
    "fql.labels": "fql_private.published_labels",
    "fql_private.label_sets": "fql_private.published_label_sets",
    **{name: f"{name} {DISTINGUISHED}" for name in ON_REQUEST},
}


class TableColumn(NamedTuple):
    name: str
    kind: str  # DuckDB's type.
    comment: str | None
    constant: str | None = None  # Its SQL, if it is a generated column of a stored result.


@dataclass(frozen=True)
class Table:
    """A table or view of the store."""

    schema: str
    name: str
    comment: str | None
    columns: list[TableColumn]
    key: list[str]  # The columns that rows are looked up by.
    source: str  # What to write after FROM.
    is_repeatable: bool  # Whether a second reading gives the same rows, which a view of the user's need not.
    has_periods: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}"


class Counts(NamedTuple):
    """How many rows a table has in the target, and how many of them this publish sent. A live view has neither."""

    n_lines: int | None
    n_sent: int | None


@dataclass(frozen=True)
class Publication:
    cursor: duckdb.DuckDBPyConnection  # In a transaction.
    store_path: str | None
    tables: list[Table]
    left_out: list[str]  # The names of the stored results that are not among the tables.

    @property
    def other_tables(self) -> list[Table]:
        """The stored results and the user's own tables."""
        ours = {relation.name for relation in relations()}
        return [table for table in self.tables if table.full_name not in ours]

    def with_earlier_runs(self, runs: pa.Table, results: list[str]) -> "Publication":
        """With the rows of a target's own `runs` that describe these results, which stay there as they are."""
        self.cursor.register("fql_earlier_runs", runs)
        earlier = f"from fql_earlier_runs where {_is_one_of(results)}"
        tables = [
            replace(table, source=f"(from {table.source} union all by name {earlier})")
            if table.full_name == "fql.runs"
            else table
            for table in self.tables
        ]
        return replace(self, tables=tables)

    def require_distinct_names(self) -> None:
        """Refuse tables that share a name, for targets that hold them side by side without their schemas."""
        seen: dict[str, Table] = {}
        for table in self.tables:
            if (first := seen.setdefault(table.name.lower(), table)) is not table:
                raise ForestQLError(
                    f"{first.full_name} and {table.full_name} would be published under one name. "
                    "Store the second under another name, and drop it."
                )


class _Entry(NamedTuple):
    database: str
    schema: str
    name: str
    comment: str | None
    kind: str


@contextmanager
def reading(session: Session, named: list[str], *, with_results: bool) -> Iterator[Publication]:
    """The public relations, the tables that are `named`, and `with_results` all stored results."""
    with plain_errors(), session.cursor() as cursor:
        cursor.execute("begin")
        yield Publication(cursor, session.path, *_chosen(cursor, named, session.layer, with_results))


def _chosen(
    cursor: duckdb.DuckDBPyConnection, named: list[str], layer: str | None, with_results: bool
) -> tuple[list[Table], list[str]]:
    """The tables to publish, and the names of the results that are left out."""
    # What the layer of an older store has comes last, and so replaces the file's own.
    catalog = cursor.execute(
        "select table_catalog, table_schema, table_name, table_comment, table_type from information_schema.tables "
        "where table_catalog in (current_database(), ?) order by table_catalog <> current_database()",
        [layer],
    ).fetchall()
    found = {f"{entry.schema}.{entry.name}".lower(): entry for entry in map(_Entry._make, catalog)}
    ours = {relation.name for relation in relations()}
    public = sorted(each.name for each in relations() if each.is_public and each.kind in {"table", "view"})
    # A result may have been dropped since, and its name taken by a table of the user's.
    records = cursor.execute("select table_name, count(period) > 0 from fql.runs group by table_name").fetchall()
    has_periods = {f"main.{name}".lower(): has_any for name, has_any in records}
    runs = sorted(name for name in has_periods if name in found and (found[name].comment or "").startswith(OURS))
    own = [name for name in found if name not in ours and not name.startswith("fql_private.")]
    extras = [_full_name(str(name).lower(), found) for name in named]
    if missing := [name for name, extra in zip(named, extras, strict=True) if extra not in own + public]:
        there = listed(name.removeprefix("main.") for name in own)
        raise ForestQLError(f"The store has no table or view {listed(missing)}. It has: {there}.")

    # fql.help is about macros. A target that has those has the view too.
    usual = [name for name in public if name not in {*ON_REQUEST, "fql.help"}]
    chosen = [name for name in runs if with_results or name in extras]
    tables = {name: _described(cursor, found[name]) for name in dict.fromkeys(usual + chosen + extras)}
    tables |= {name: replace(tables[name], has_periods=has_periods[name]) for name in chosen}
    is_chosen = _is_one_of([found[name].name for name in chosen])
    tables["fql.runs"] = replace(tables["fql.runs"], source=f"fql.runs where {is_chosen}")
    return list(tables.values()), [found[name].name for name in runs if name not in chosen]


def _is_one_of(results: list[str]) -> str:
    """A condition on the rows of fql.runs."""
    return f"table_name in ({', '.join(['null', *map(literal, results)])})"


def _full_name(name: str, found: Container[str]) -> str:
    return next((full for full in (f"main.{name}", f"fql.{name}") if full in found), name)


def _described(cursor: duckdb.DuckDBPyConnection, entry: _Entry) -> Table:
    database, schema, name, comment, kind = entry
    source = identifier(schema, name)
    here = "where database_name = ? and schema_name = ? and table_name = ?"
    described = cursor.execute(
        f"select column_name, comment, case when ? then generation_expression end from duckdb_columns() {here}",
        [(comment or "").startswith(OURS), database, schema, name],
    ).fetchall()
    notes = {column: rest for column, *rest in described}
    columns = [
        TableColumn(row[0], row[1], *notes.get(row[0], [None])) for row in cursor.sql(f"describe {source}").fetchall()
    ]
    declared = cursor.execute(
        f"select constraint_column_names from duckdb_constraints() {here} and constraint_type = 'PRIMARY KEY'",
        [database, schema, name],
    ).fetchall()
    key = declared[0][0] if declared else _key(schema, [column.name for column in columns])
    full_name = f"{schema}.{name}"
    is_repeatable = kind != "VIEW" or any(each.name == full_name for each in relations())
    return Table(schema, name, comment, columns, key, WITHOUT_HIDDEN_LABELS.get(full_name, source), is_repeatable)


def _key(schema: str, columns: list[str]) -> list[str]:
    if schema != "fql":
        wanted = ["row_key"]
    elif "tree" not in columns and "node_id" in columns:
        wanted = ["model_id", "node_id"]
    else:
        wanted = ["model", "tree", "node", "leaf"] if "tree" in columns else ["model", "feature"]
    return [name for name in wanted if name in columns]
