"""Keeping what libraries print away from standard output, where results go."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

_REDIRECTING = threading.RLock()  # Overlapping redirections could leave the wrong stream in place.


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    with _REDIRECTING, redirect_stdout(sys.stderr):
        yield
