"""How commands open their store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import forestql
from forestql import ForestQLError


@contextmanager
def opened(store: Path, *, write: bool = False) -> Iterator[forestql.Database]:
    """Open an existing store. It is read-only unless the command must write, so that others can read it too."""
    store = store.expanduser()
    if not store.exists():
        raise ForestQLError(f"There is no store at {store}. `forestql fit` and `forestql add` create one.")
    if write:  # Opening to write would turn any other DuckDB file into a store.
        forestql.connect(store, read_only=True).close()
    with forestql.connect(store, read_only=not write) as db:
        yield db


@contextmanager
def created(store: Path) -> Iterator[forestql.Database]:
    """Open a store, creating it if necessary. If the command fails, a new store is deleted again."""
    store = store.expanduser()
    is_new = not store.exists()
    db = forestql.connect(store)  # If this fails, the file may be another program's.
    try:
        with db:
            yield db
    except BaseException:
        if is_new:
            store.unlink(missing_ok=True)
        raise
