"""Creating a store's relations, and keeping them current.

The kept tables hold the models and the record of results. All else is derived from them, and is made again whenever
the SQL changes: in the file if it is writable, and otherwise in a layer in memory.

model_sql is imported only where it is used, since it loads Jinja, which opening a current store does not need.
"""

from __future__ import annotations

import threading
import uuid
from typing import TYPE_CHECKING

from forestql.duck.clock import now
from forestql.duck.quoting import identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.store import definitions, inventory
from forestql.store.loading import load_model
from forestql_sql import OWN_NAME, Relation, digest, relations, upgrade_finish, upgrades

if TYPE_CHECKING:
    from forestql.model.compiled import CompiledModel

FORMAT_VERSION = 2

# fql_private.stored_x holds what fql_private.summarise_x(model) gave when each model was added.
STORED = "fql_private.stored_"

# These hold something about each model, but stay when it is replaced or removed.
LASTING_TABLES = ["fql.versions", "fql.annotations"]

# DuckDB fails the second of two transactions that change one macro. Only one process can write to a file.
defining = threading.RLock()


def prepare(session: Session) -> None:
    """Refuse what cannot be read, and give the session the current tables, views and macros."""
    if session.read_only or session.is_inherited:
        _prepare_to_read(session)
    else:
        with defining:
            _prepare_to_write(session)


def make_current(session: Session) -> None:
    """As `prepare`, but as part of the caller's transaction, which is about to change the store."""
    if _is_ready(session):
        _renew_id(session)
    else:
        _rebuild(session)


def summarise(session: Session, model: CompiledModel) -> None:
    """Make all that is derived from one model's tables."""
    from forestql.store import model_sql

    model_sql.create(session, model)
    model_sql.list_models(session)
    for relation in relations():
        if relation.name.startswith(STORED):
            macro = relation.name.replace(STORED, "fql_private.summarise_")
            session.run(f"insert into {relation.name} from {macro}(?)", model.info["model"])


def summarise_all(session: Session) -> None:
    for (model,) in session.run("select model from fql.models"):
        summarise(session, load_model(session, model))


def delete_model(session: Session, name: str) -> None:
    """Delete a model, if there is one of this name, and all that is derived from it."""
    from forestql.store import model_sql

    for (model_id,) in session.run("select model_id from fql.models where model = ?", name):
        model_sql.drop(session, model_id)
        session.run("update fql.versions set retired_at = ? where model_id = ?", now(), model_id)
        for table in model_tables():
            session.run(f"delete from {table} where model = ?", name)
        model_sql.list_models(session)


def imported_tables() -> list[str]:
    """The tables that hold the models themselves, from which all else is derived."""
    return [name for name in model_tables() if not name.startswith(STORED)]


def model_tables() -> list[str]:
    """The tables that hold a part of each model."""
    names = [relation.name for relation in relations() if relation.kind == "table"]
    return [name for name in names if name not in {"fql.store", "fql.runs", *LASTING_TABLES}]


def _prepare_to_read(session: Session) -> None:
    tables = inventory.tables(session)
    if "fql.store" not in tables:
        raise ForestQLError(f"{session.path or 'This database'} is not a forestql store: it has no table fql.store.")
    version, is_current = _state(session)
    if not is_current:
        staged = _stage(session, version)
        with session.layering():
            _build(session, version, staged, _kept(tables, staged))


def _prepare_to_write(session: Session) -> None:
    if _is_ready(session):
        session.before_first_write = _renew_id_and_commit
    else:
        with session.transaction():
            _rebuild(session)


def _is_ready(session: Session) -> bool:
    if "fql.store" not in inventory.tables(session):
        return False
    _, is_current = _state(session)
    return is_current and inventory.is_complete(session)


def _rebuild(session: Session) -> None:
    tables = inventory.tables(session)
    if "fql.store" in tables:
        version, _ = _state(session)
        staged = _stage(session, version)
        _drop_views_and_macros(session)
    else:
        version, staged = FORMAT_VERSION, {}
        _require_free_names(session, tables)
    kept = _kept(tables, staged)
    for name in tables - kept:
        session.run(f"drop table {_quoted(name)}")
    _build(session, version, staged, kept)


def _require_free_names(session: Session, tables: set[str]) -> None:
    """In a database that is not yet a store, whatever has one of our names is the user's."""
    if not inventory.has_schemas(session):  # Listing the macros takes a while.
        return
    found = tables | {each.name for each in inventory.views_and_macros(session)}
    ours = {relation.name for relation in relations()}
    if taken := sorted(name for name in found if name.lower() in ours or name.startswith("fql_private.")):
        raise ForestQLError(
            f"{session.path or 'This database'} has no table fql.store, so it is not a forestql store, but it has "
            f"{listed(taken)}. forestql needs those names. Rename them, or choose another database."
        )


def _quoted(name: str) -> str:
    return identifier(*name.split(".", 1))


def _state(session: Session) -> tuple[int, bool]:
    """The store's format, and whether both that and its definitions are this forestql's."""
    [(version, made_from)] = session.run("select format_version, definitions from fql.store")
    if version > FORMAT_VERSION:
        raise ForestQLError(
            f"This store has format version {version}, and this forestql reads up to {FORMAT_VERSION}. "
            "Upgrade forestql to open it."
        )
    return version, (version, made_from) == (FORMAT_VERSION, digest())


def _stage(session: Session, version: int) -> dict[str, str]:
    """Compute the new rows of each table that has changed, while the old tables are all still there."""
    staged = {}
    for name, query in upgrades(version).items():
        staged[name] = identifier("temp", "main", f"new {name}")
        session.run(f"create temp table {staged[name]} as {query}")
    return staged


def _kept(tables: set[str], staged: dict[str, str]) -> set[str]:
    derived = {name for name in tables if name.startswith(STORED) or OWN_NAME.fullmatch(name)}
    return tables - {"fql.store", *staged, *derived}


def _drop_views_and_macros(session: Session) -> None:
    """All of ours, so that none is left that this forestql no longer has."""
    for each in inventory.views_and_macros(session):
        if each.name.startswith("fql_private.") or definitions.GRAIN in each.comment:
            session.run(f"drop {each.kind} {_quoted(each.name)}")


def _build(session: Session, version: int, staged: dict[str, str], kept: set[str]) -> None:
    """Create every relation but the tables that are `kept` as they are."""
    store_id = uuid.uuid4().hex
    session.run("create schema if not exists fql; create schema if not exists fql_private")
    session.run(definitions.create_signpost(store_id))
    session.run(definitions.create_first())
    for relation in relations():
        if relation.name in kept:
            _keep(session, relation)
        else:
            session.run(definitions.create(relation, store_id))
    for name, rows in staged.items():
        session.run(f"insert into {name} by name from {rows}; drop table {rows}")
    for statement in upgrade_finish(version):
        session.run(statement)
    summarise_all(session)
    session.run("insert into fql.store values (?, ?, ?)", FORMAT_VERSION, digest(), store_id)


def _keep(session: Session, table: Relation) -> None:
    if session.layer:
        session.run(f"create view {table.name} as from {identifier(session.catalog)}.{table.name}")
    if table.is_public:
        session.run(definitions.comments(table, "view" if session.layer else "table"))


def _renew_id_and_commit(session: Session) -> None:
    with defining, session.transaction():
        _renew_id(session)


def _renew_id(session: Session) -> None:
    """A store that changes must stop passing for its copies, whose macros would otherwise answer from it."""
    store_id = uuid.uuid4().hex
    [(old_id,)] = session.run("select store_id from fql.store")
    session.run(f"drop macro if exists {definitions.signpost(old_id)}; {definitions.create_signpost(store_id)}")
    for relation in filter(definitions.is_wrapped, relations()):
        session.run(definitions.create(relation, store_id))
    session.run("update fql.store set store_id = ?", store_id)
