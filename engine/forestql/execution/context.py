"""What every explanation is given: the store, the model, and a progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from forestql.duck.session import Session
from forestql.progress import Progress

if TYPE_CHECKING:
    from forestql.model.compiled import CompiledModel


@dataclass(frozen=True)
class Context:
    """One call of one explanation."""

    session: Session
    name: str  # The model's.
    kind: str  # The name of the explanation's function, which fql.runs records.
    load_model: Callable[[str], CompiledModel]
    progress: Progress
    period: str | None = None  # The column that identifies a row together with its key.

    @cached_property
    def model(self) -> CompiledModel:
        """Compiled on first use, so that explanations in pure SQL never need it."""
        return self.load_model(self.name)


@contextmanager
def open_context(
    session: Session,
    name: str,
    kind: str,
    load_model: Callable[[str], CompiledModel],
    show_progress: bool | None,
    period: str | None = None,
) -> Iterator[Context]:
    """Hold the session's lock for one call, and close the progress bar after it."""
    with session.lock, closing(Progress(kind, show_progress)) as progress:
        yield Context(session, name, kind, load_model, progress, period)
