"""Who may read what is published: nobody whom the store's own permissions keep out."""

import shutil
import stat
from pathlib import Path

from forestql.duck import writing


def make_ready(new: Path, old: Path, store_path: str | None) -> None:
    """Put a file's bytes on disk, and give it the readers of the file that it is to replace, if the store allows."""
    writing.make_ready(new, old)
    _restrict(new, store_path)


def make_folder(folder: Path, store_path: str | None) -> None:
    """A folder that exists already may hold other people's files, so it stays as it is."""
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        _restrict(folder, store_path)


def _restrict(path: Path, store_path: str | None) -> None:
    if store_path is None or (store := Path(store_path).stat()).st_mode & stat.S_IROTH:
        return
    _revoke(path, stat.S_IRWXO)
    if store.st_mode & stat.S_IRGRP:
        _set_group(path, store.st_gid)
    else:
        _revoke(path, stat.S_IRWXG)


def _set_group(path: Path, group: int) -> None:
    if group != path.stat().st_gid:
        try:
            shutil.chown(path, group=group)
        except PermissionError:  # Then that group's permissions must not pass to the publisher's own.
            _revoke(path, stat.S_IRWXG)


def _revoke(path: Path, permissions: int) -> None:
    path.chmod(path.stat().st_mode & ~permissions)
