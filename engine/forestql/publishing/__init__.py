"""Delivering a store's tables to where the analysts are."""

from pathlib import Path

import pandas as pd

from forestql.duck.opening import ADDRESS
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.names import Names, names_of
from forestql.publishing import install, parquet, postgres, snapshot
from forestql.publishing.postgres_views import Views
from forestql.publishing.publication import Counts, reading

SNAPSHOT_SUFFIXES = {".duckdb", ".ddb", ".db"}
OTHER_FILES = {".csv", ".json", ".parquet", ".sqlite", ".xlsx"}
TARGETS = "Publish to a .duckdb file, a folder, or postgresql://user@host/database."


def publish(
    session: Session,
    target: str,
    tables: Names,
    schema: str | None,
    views: Views,
    *,
    installs: bool,
    with_results: bool = True,
) -> pd.DataFrame:
    to_server = target.startswith(("postgresql://", "postgres://"))
    if not to_server and (ADDRESS.search(target.strip()) or not target.strip()):
        raise ForestQLError(f"Cannot publish to that address. {TARGETS}")
    if not to_server and schema is not None:
        raise ForestQLError("schema (--schema) is only for PostgreSQL.")
    if not to_server and views.new:
        raise ForestQLError(
            "views_over (--views-over) is only for PostgreSQL. In DuckDB, use install=True (--install)."
        )
    if to_server and installs:
        raise ForestQLError("install=True (--install) is only for a DuckDB file. PostgreSQL cannot run the macros.")
    with reading(session, names_of(tables), with_results=with_results and not installs) as publication:
        if installs:
            counts = install.publish(publication, Path(target).expanduser())
        elif to_server:
            counts = postgres.publish(publication, target, "fql" if schema is None else schema, views)
        elif (path := Path(target).expanduser()).suffix.lower() in SNAPSHOT_SUFFIXES:
            counts = snapshot.publish(publication, path)
        elif not path.is_dir() and (path.exists() or path.suffix.lower() in OTHER_FILES):
            raise ForestQLError(f"{path} is not a folder. {TARGETS}")
        else:
            counts = parquet.publish(publication, path)
    published = pd.DataFrame([(name, *each) for name, each in counts.items()], columns=["published", *Counts._fields])
    return published.astype(dict.fromkeys(Counts._fields, "Int64")) if published.n_lines.hasnans else published
