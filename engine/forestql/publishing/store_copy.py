"""A publication as a new DuckDB file, which becomes a snapshot or is installed into another database."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from forestql.duck.opening import open_file, require_usable_name
from forestql.duck.quoting import identifier, literal
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.publishing.publication import WITHOUT_HIDDEN_LABELS, Counts, Publication, Table
from forestql.publishing.staging import staging
from forestql.store import schema


@contextmanager
def staging_beside(publication: Publication, target: Path) -> Iterator[Path]:
    """A private folder next to the target, once that is known to be a possible one."""
    require_usable_name(target)
    if not target.parent.is_dir():
        raise ForestQLError(f"Cannot create {target}: there is no folder {target.parent}.")
    if publication.store_path and target.exists() and target.samefile(publication.store_path):
        raise ForestQLError(f"{target} is the store itself. Publish to another file.")
    name = target.resolve().name.replace("?", "_")  # DuckDB cannot write in a folder whose name has one.
    with staging(target.resolve().with_name(f".{name}.publishing"), target) as work:
        yield work


@contextmanager
def opened(path: Path) -> Iterator[Session]:
    with open_file(path, read_only=False) as connection, closing(Session(connection)) as session:
        yield session
        session.run("checkpoint")


def write(publication: Publication, path: Path) -> dict[str, Counts]:
    """Create a store that has the publication's tables, and return their row counts.

    It is copied table by table, since a copy of the file would keep the user's other tables in its free blocks.
    Nothing that is derived from a model is copied, since that holds hidden labels and the codes of the others.
    """
    with opened(path) as session:
        schema.prepare(session)
    cursor, alias = publication.cursor, f"fql_copy_{uuid.uuid4().hex}"
    cursor.execute(f"attach {literal(str(path.absolute()))} as {alias} (read_write)")
    try:
        sources = {table.full_name: table.source for table in publication.tables}
        row_counts = {}
        for name in ["fql.runs", *schema.LASTING_TABLES, *schema.imported_tables()]:
            source = sources.get(name) or WITHOUT_HIDDEN_LABELS.get(name, name)
            [(row_counts[name],)] = cursor.execute(f"insert into {alias}.{name} by name from {source}").fetchall()
        for table in publication.other_tables:
            [(row_counts[table.full_name],)] = cursor.execute(copying(table, table.source, alias)).fetchall()
            if comments := commenting(table, alias):
                cursor.execute(comments)
        cursor.execute("commit")
        cursor.execute(f"checkpoint {alias}")
    finally:
        with suppress(duckdb.TransactionException):  # There is none once it is committed.
            cursor.execute("rollback")
        cursor.execute(f"detach database if exists {alias}")
    return {name: Counts(row_counts[name], row_counts[name]) for name in sources if name in row_counts}


def copying(table: Table, source: str, database: str) -> str:
    """The statements that copy a table's rows into a database. Constants stay generated, which is much quicker."""
    target = identifier(database, table.schema, table.name)
    create = f"create schema if not exists {identifier(database, table.schema)}; create or replace table {target}"
    if not any(column.constant for column in table.columns):
        return f"{create} as from {source}"
    declared = (
        f"{identifier(column.name)} {column.kind}" + (f" as ({column.constant})" if column.constant else "")
        for column in table.columns
    )
    stored = (identifier(column.name) for column in table.columns if not column.constant)
    return f"{create} ({', '.join(declared)}); insert into {target} select {', '.join(stored)} from {source}"


def commenting(table: Table, database: str) -> str:
    """The statements that give the copy the table's comments."""
    target = identifier(database, table.schema, table.name)
    comments = {f"table {target}": table.comment}
    comments |= {f"column {target}.{identifier(column.name)}": column.comment for column in table.columns}
    return ";".join(f"comment on {what} is {literal(text)}" for what, text in comments.items() if text)
