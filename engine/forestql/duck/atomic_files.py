"""Writing a file so that it appears whole or not at all, and never over a database."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from forestql.duck.opening import PAGE_BYTES, InUseError, attached
from forestql.errors import ForestQLError


def require_writable(path: Path) -> None:
    """Refuse a path that `written_aside` could not write, so that a caller can know before it does the work."""
    try:
        if path.is_dir():
            raise ForestQLError(f"Cannot write {path}: it is a folder. Name a file.")
        if not path.parent.is_dir():
            raise ForestQLError(f"Cannot write {path}: there is no folder {path.parent}.")
        if _is_database(path):
            raise ForestQLError(f"Cannot write {path}: a DuckDB database is never overwritten. Choose another name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise ForestQLError(f"Cannot write {path}: it is read-only.")
        if not _is_device(path) and not os.access(path.resolve().parent, os.W_OK):
            raise ForestQLError(f"Cannot write {path}: its folder is read-only.")
    except OSError as error:
        raise _cannot_write(path, error) from error


def require_new(path: Path, replace: bool) -> None:
    """Refuse a path that cannot be written, or that holds a file which the user has not asked to replace."""
    require_writable(path)
    if path.is_file() and not replace:
        raise ForestQLError(f"{path} exists already. Choose another name, or pass replace=True (--replace).")


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """A temporary path with the same name. It replaces `path` if the block succeeds, and is removed if not."""
    require_writable(path)
    try:
        if _is_device(path):
            yield path
            return
        target = path.resolve()  # A link keeps pointing at its file.
        # The folder is private, since the new file does not have its final permissions yet.
        with TemporaryDirectory(prefix=".forestql-", dir=target.parent) as folder:
            yield (new := Path(folder) / path.name)
            make_ready(new, target)
            new.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error


def make_ready(new: Path, old: Path) -> None:
    """Put a file's bytes on disk, and give it the readers of the file that it is to replace."""
    with new.open("r+b") as file:
        os.fsync(file.fileno())
    if old.exists():
        shutil.copymode(old, new)
        set_group(new, old.stat().st_gid)


def set_group(path: Path, group: int) -> None:
    """Give a file to a group. If that is not allowed, the group's permissions must not pass to the writer's own."""
    if group != path.stat().st_gid:
        try:
            shutil.chown(path, group=group)
        except PermissionError:
            revoke(path, stat.S_IRWXG)


def revoke(path: Path, permissions: int) -> None:
    path.chmod(path.stat().st_mode & ~permissions)


def _is_database(path: Path) -> bool:
    if path.suffix.lower() in {".duckdb", ".wal"}:  # The same command may be about to create it.
        return True
    if not path.is_file():
        return False
    # Closing a file would drop this process's lock on it, so DuckDB looks first at any that might be an open database.
    if path.stat().st_size % PAGE_BYTES == 0:
        try:
            with attached(path, read_only=True):
                return True
        except InUseError:
            return True
        except ForestQLError:
            pass  # It may still be a damaged database, or one from a later version.
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def _is_device(path: Path) -> bool:
    """Whether it is something like a pipe or /dev/null, which has no contents to keep and must not be renamed over."""
    return path.exists() and not path.is_file()


def _cannot_write(path: Path, error: OSError) -> ForestQLError:
    return ForestQLError(f"Cannot write {path}: {error.strerror or error}.")
