"""Installing models and macros in a database of the user's, beside its own tables, in one transaction."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forestql.duck.quoting import identifier, literal, same_identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.publishing import store_copy
from forestql.publishing.publication import Counts, Publication, Table
from forestql.publishing.receipts import Receipts
from forestql.store import schema
from forestql.store.loading import load_model


def publish(publication: Publication, target: Path) -> dict[str, Counts]:
    if not target.exists():
        raise ForestQLError(f"There is no database at {target} to install into. Check the path, or create it first.")
    with store_copy.staging_beside(publication, target) as work, store_copy.opened(target) as session:
        row_counts = store_copy.write(publication, work / "new")
        with _attached(session, work / "new") as copy, schema.defining, session.transaction():
            schema.make_current(session)
            receipts = Receipts(session, publication)
            models = dict(session.run(f"select model, model_id from {copy}.fql.models"))
            _require_free_models(session, models, ours := receipts.models())
            _require_free_tables(session, publication.other_tables, receipts)
            # Stores in memory cannot be told apart, so one must not remove what another has installed.
            _install_models(session, copy, set(models), retired=ours if publication.store_path else set())
            _install_history(session, copy)
            for table in publication.other_tables:
                _install_table(session, copy, table)
            receipts.record(models, publication.other_tables)
    return row_counts


@contextmanager
def _attached(session: Session, path: Path) -> Iterator[str]:
    alias = f"fql_copy_{uuid.uuid4().hex}"
    session.run(f"attach {literal(str(path.absolute()))} as {alias} (read_only)")
    try:
        yield alias
    finally:
        session.run(f"detach {alias}")


def _require_free_models(session: Session, models: dict[str, str], ours: set[str]) -> None:
    present = session.run("select model, model_id from fql.models order by model")
    if taken := [name for name, model_id in present if models.get(name, model_id) != model_id and name not in ours]:
        raise ForestQLError(
            f"{session.path} has its own model {listed(taken)}, which was added there or installed from another "
            "store. Remove it there with `forestql remove`, or give this store's model another name."
        )


def _require_free_tables(session: Session, tables: list[Table], receipts: Receipts) -> None:
    present = session.run(
        "select table_schema || '.' || table_name, table_type from information_schema.tables "
        "where table_catalog = current_database()"
    )
    taken = [
        name
        for name, kind in present
        for table in tables
        if same_identifier(name, table.full_name) and (kind == "VIEW" or not receipts.covers(table))
    ]
    if taken:
        raise ForestQLError(
            f"{session.path} has {listed(taken)}, which was not installed from this store, or has changed since. "
            "Drop or rename it there, or leave it out of tables= (--table)."
        )


def _install_models(session: Session, copy: str, models: set[str], *, retired: set[str]) -> None:
    for name in models | retired:
        schema.delete_model(session, name)
    for table in schema.imported_tables():
        session.run(f"insert into {table} by name from {copy}.{table}")
    for name in sorted(models):
        schema.summarise(session, load_model(session, name))


def _install_history(session: Session, copy: str) -> None:
    """Copy the versions and annotations, apart from those of models that the target has from elsewhere."""
    theirs = f"(from fql.models anti join {copy}.fql.models using (model_id))"
    versions = f"(from {copy}.fql.versions anti join {theirs} using (model_id))"
    session.run(f"delete from fql.versions where model_id in (select model_id from {versions})")
    session.run(f"insert into fql.versions by name from {versions}")
    # Annotations go by name. A name that both have used belongs to whichever has a model of that name now.
    names = f"""(
        select model from {copy}.fql.versions union select model from {copy}.fql.annotations
        except select model from fql.versions anti join {versions} using (model_id)
        union select model from {copy}.fql.models
    )"""
    session.run(f"delete from fql.annotations where model in {names}")
    session.run(f"insert into fql.annotations by name from {copy}.fql.annotations where model in {names}")


def _install_table(session: Session, copy: str, table: Table) -> None:
    session.run(store_copy.copying(table, identifier(copy, table.schema, table.name), session.catalog))
    if comments := store_copy.commenting(table, session.catalog):
        session.run(comments)
    if table.schema == "main":  # It may be a stored result, or replace one.
        named = "where fql_private.same_name(table_name) = fql_private.same_name(?)"
        session.run(f"delete from fql.runs {named}", table.name)
        session.run(f"insert into fql.runs by name from {copy}.fql.runs {named}", table.name)
