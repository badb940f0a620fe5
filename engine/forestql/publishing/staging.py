"""Where files are written until they are whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from forestql.errors import ForestQLError


@contextmanager
def staging(folder: Path, target: Path) -> Iterator[Path]:
    """An empty folder that one publisher at a time can have. What a killed one left in it is cleared."""
    folder.mkdir(mode=0o700, exist_ok=True)  # Its files do not have their final permissions yet.
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)  # It ends with its process, even if that is killed.
    except Timeout:
        raise ForestQLError(f"Another publish to {target} is under way. Wait for it to end.") from None
    with lock:
        work = folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(mode=0o700)
        try:
            yield work
        finally:
            shutil.rmtree(folder, ignore_errors=True)
