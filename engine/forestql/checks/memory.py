"""How much memory this process may use."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from forestql.errors import ForestQLError

RESULT_ROW_BYTES = 32
SMALL_BYTES = 16 << 20  # Not worth the time that it takes to read the limits.
ASSUMED_BYTES = 16 << 30  # On Windows, where the standard library cannot tell.
OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def require_room(n_result_rows: int) -> None:
    """Refuse a result that is too large to return as a DataFrame."""
    if not fits_in_memory(n_result_rows * RESULT_ROW_BYTES):
        raise ForestQLError(
            f"The result has {n_result_rows:,} rows, too many for this process's memory. "
            "Stream it to a table or file with into= (--into or --out)."
        )


def fits_in_memory(n_bytes: int) -> bool:
    """Whether a result of this size leaves as much again to work in."""
    return n_bytes < SMALL_BYTES or 2 * n_bytes <= memory_limit()


def memory_limit() -> int:
    """The least of the machine's memory, the process's limits (ulimit) and its container's."""
    if sys.platform == "win32":
        return ASSUMED_BYTES
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits = [limit for limit in limits if limit != resource.RLIM_INFINITY]
    for file in _cgroup_files():
        with suppress(OSError, ValueError):  # A group with no limit has no such file, or one that says "max".
            limits.append(int(file.read_text()))
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


def _cgroup_files() -> Iterator[Path]:
    """The limits of this process's control groups and of those above them, in versions 2 and 1."""
    for entry in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, name = entry.split(":", 2)
        group = Path(name.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:
                yield GROUPS / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield GROUPS / "memory" / each / "memory.limit_in_bytes"
