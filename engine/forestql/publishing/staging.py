"""Where files are written until they are whole."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from forestql.duck.opening import InUseError, attached
from forestql.errors import ForestQLError


@contextmanager
def staging(folder: Path, target: Path) -> Iterator[Path]:
    """An empty folder that one publisher at a time can have. What a killed one left in it is cleared."""
    folder.mkdir(mode=0o700, exist_ok=True)  # Its files do not have their final permissions yet.
    lock = folder / "lock"
    with ExitStack() as held:
        try:  # DuckDB's lock works on every system, and ends with its process.
            held.enter_context(attached(lock, read_only=False))
        except InUseError:
            raise ForestQLError(f"Another publish to {target} is under way. Wait for it to end.") from None
        except ForestQLError:  # The last publisher was killed while it made the lock.
            lock.unlink(missing_ok=True)
            held.enter_context(attached(lock, read_only=False))
        work = folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(mode=0o700)
        try:
            yield work
        finally:
            shutil.rmtree(folder, ignore_errors=True)
