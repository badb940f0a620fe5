"""A progress bar on stderr, for work that turns out to be long."""

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0


class Progress:
    """Counts rows. It shows only in a terminal or notebook, unless `wanted` says otherwise."""

    def __init__(self, label: str, wanted: bool | None) -> None:
        self.total: int | None = None
        self._label, self._done = label, 0
        self.wanted = sys.stderr.isatty() or "ipykernel" in sys.modules if wanted is None else wanted
        self._started = time.monotonic()
        self._bar: Any = None

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def advance(self, count: int) -> None:
        self._done += count
        if self._bar is None and self.wanted and time.monotonic() - self._started > QUIET_SECONDS:
            self._show()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done)

    def _show(self) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TextColumn("{task.completed:,} rows"),
            progress.TimeRemainingColumn() if self.total else progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            redirect_stdout=False,
        )
        self._bar.add_task(self._label, total=self.total)
        self._bar.start()
