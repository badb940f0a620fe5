"""Where files are written until they are whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from forestql.errors import ForestQLError
from forestql.store.opening import InUseError, attached


@contextmanager
def staging(folder: Path, target: Path) -> Iterator[Path]:
    """An empty folder that one publisher at a time can have. What a killed one left in it is cleared."""
    folder.mkdir(exist_ok=True)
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
        work.mkdir(mode=0o700)  # Its files do not have their final rights yet.
        try:
            yield work
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def make_ready(new: Path, old: Path) -> None:
    """Put a file's bytes on disk, and give it the readers of the file that it is to replace."""
    with new.open("r+b") as file:
        os.fsync(file.fileno())
    if old.exists():
        shutil.copymode(old, new)
        if (group := old.stat().st_gid) != new.stat().st_gid:
            try:
                shutil.chown(new, group=group)
            except PermissionError:  # Then those rights must not pass to the publisher's own group.
                new.chmod(new.stat().st_mode & ~0o070)
