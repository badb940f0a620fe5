"""A report while it is being put together."""

from dataclasses import dataclass, replace

from forestql.charts.picture import Picture
from forestql.execution.context import Context
from forestql.report.coverage import Coverage
from forestql.report.packing import Figures
from forestql.report.saved_data import SavedData
from forestql.report.vocabulary import Vocabulary


@dataclass(frozen=True)
class Draft:
    context: Context
    coverage: Coverage
    words: Vocabulary
    saved: SavedData
    figures: Figures

    @property
    def model(self) -> str:
        return self.context.name

    def add(
        self,
        name: str,
        picked: tuple[int, ...],
        picture: Picture,
        sql: str,
        note: str = "",
        *,
        output: str | None = None,
    ) -> None:
        """Add a chart of one output, or else of all of them."""
        self.figures.add(name, picked, replace(picture, title=self.words.titled(picture.title, output)), sql, note)
