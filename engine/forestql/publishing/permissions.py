"""Who may read what is published: nobody whom the store's own permissions keep out."""

import os
import stat
from pathlib import Path

from forestql.duck import atomic_files
from forestql.duck.atomic_files import revoke, set_group


def make_ready(new: Path, old: Path, store_path: str | None) -> None:
    """Put a file's bytes on disk, and give it the readers of the file that it is to replace, if the store allows."""
    atomic_files.make_ready(new, old)
    _restrict(new, store_path)


def make_folder(folder: Path, store_path: str | None) -> None:
    """Create a folder with the store's readers. An existing one may hold other people's files, so it is left alone."""
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        _restrict(folder, store_path)


def is_restricted(path: Path, store_path: str | None) -> bool:
    """Whether a file has no readers that the store lacks."""
    if not (store := _status_if_private(store_path)):
        return True
    found = path.stat()
    group_may_read = store.st_mode & stat.S_IRGRP and found.st_gid == store.st_gid
    return not found.st_mode & (stat.S_IRWXO if group_may_read else stat.S_IRWXO | stat.S_IRWXG)


def _status_if_private(store_path: str | None) -> os.stat_result | None:
    """None if the store is in memory, or if anyone may read it."""
    status = Path(store_path).stat() if store_path else None
    return None if status is None or status.st_mode & stat.S_IROTH else status


def _restrict(path: Path, store_path: str | None) -> None:
    if not (store := _status_if_private(store_path)):
        return
    revoke(path, stat.S_IRWXO)
    if store.st_mode & stat.S_IRGRP:
        set_group(path, store.st_gid)
    else:
        revoke(path, stat.S_IRWXG)
