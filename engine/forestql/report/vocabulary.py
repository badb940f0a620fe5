"""What the report calls things: the words of fql.annotations, and the store's own wording of numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.charts.words import PROBABILITY_SCALES, short, shortened
from forestql.execution.context import Context

MAX_TITLE_LENGTH = 60
TARGET = "(target)"


@dataclass(frozen=True)
class Vocabulary:
    context: Context
    targets: list[str] | None  # The names that the true values came with.
    outputs: dict[str, dict[str, Any]]  # The rows of fql_private.output_words.
    notes: dict[str, dict[str, Any]]  # For each annotated feature, its row of fql_private.notes.
    labels: dict[str, dict[str, str]]  # For each feature and for TARGET, the titles of its labels.

    @classmethod
    def read(cls, context: Context, targets: list[str] | None) -> "Vocabulary":
        session, name = context.session, context.name
        sql = "from fql_private.output_words(?::varchar, ?::varchar[]) order by position"
        outputs = session.arrow(sql, name, targets).to_pylist()
        notes, labels = {}, {}  # type: ignore[var-annotated]
        for note in session.arrow("from fql_private.notes where model = ?", name).to_pylist():
            if note["label"] is None:
                notes[note["feature"]] = note
            elif note["title"]:
                labels.setdefault(note["feature"], {})[note["label"]] = note["title"]
        for own in labels.values():
            own |= _distinct(own)
        return cls(context, targets, {row["output"]: row for row in outputs}, notes, labels)

    @cached_property
    def titles(self) -> dict[str, str]:
        """For every feature. No two are the same."""
        titles = _distinct({name: self.note(name, "title") or name for name in self.context.model.feature_names})
        return dict(zip(titles, shortened(titles.values(), MAX_TITLE_LENGTH), strict=True))

    @property
    def scale(self) -> str:
        """That of contributions which add up to the prediction."""
        return self.context.model.prediction_scale

    @property
    def is_probability(self) -> bool:
        return self.scale in PROBABILITY_SCALES

    def note(self, feature: str, column: str) -> str | None:
        return self.notes.get(feature, {}).get(column)

    def label(self, feature: str, label: str) -> str:
        return self.labels.get(feature, {}).get(label, label)

    def outcome(self, output: str) -> str:
        """Such as "the chance of churn"."""
        return short(self.outputs[output]["outcome"], 2 * MAX_TITLE_LENGTH)

    def worded(self, result: pd.DataFrame, feature: str | None = None) -> pd.DataFrame:
        """A result with titles in place of names, ready to be drawn. `feature` is the one that it is about."""
        changes = {}
        for prefix in ("", "other_") if self._has_own_words else ():
            if (names := result.get(f"{prefix}feature")) is not None:
                changes[names.name] = names.astype(object).replace(self.titles)
                for column in {f"{prefix}value_text", f"{prefix}label"} & set(result) if self.labels else ():
                    changes[column] = list(map(self.label, names, result[column]))
        worded = result.assign(**changes)
        worded.attrs["feature_unit"] = feature and self.note(feature, "unit")
        if self.scale.endswith("target"):
            worded.attrs |= {"unit": self.note(TARGET, "unit"), "scale": "target"}
        return worded

    def titled(self, title: str, output: str | None) -> str:
        """If the model has several outputs, the title names the one that is drawn, or says that all are."""
        if len(self.outputs) == 1:
            return title
        if output is not None:
            return f"{title}, for {short(self.outputs[output]['named'], 2 * MAX_TITLE_LENGTH)}"
        return f"{title}, over all {'targets' if self.context.model.info['task'] == 'regression' else 'classes'}"

    def levels(self, predictions: Any) -> pa.Array:
        """Predictions as text."""
        return self._texts("level", predictions)

    def amounts(self, changes: Any) -> pa.Array:
        """The sizes of changes in a prediction as text, without their signs."""
        return self._texts("amount", np.abs(changes))

    def _texts(self, macro: str, numbers: Any) -> pa.Array:
        session, about = self.context.session, (self.scale, self.note(TARGET, "unit"), self.note(TARGET, "pattern"))
        text = f"fql_private.{macro}(number, $1::varchar, $2::varchar, $3::varchar)"
        with session.exposing(fql_numbers=pa.table({"number": pa.array(np.ravel(numbers), from_pandas=True)})):
            return with_minus_signs(session.arrow(f"select {text} from fql_numbers", *about)[0])

    @cached_property
    def _has_own_words(self) -> bool:
        return bool(self.labels) or any(name != title for name, title in self.titles.items())


def with_minus_signs(texts: pa.ChunkedArray) -> pa.Array:
    """As on the charts' axes."""
    return pc.replace_substring_regex(texts.combine_chunks(), "^-", "\N{MINUS SIGN}")


def _distinct(titles: dict[str, str]) -> dict[str, str]:
    """Things that share a title are told apart by their names."""
    counts = Counter(titles.values())
    return {name: title if counts[title] == 1 else f"{title} ({name})" for name, title in titles.items()}
