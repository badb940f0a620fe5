"""Finding, by trial, whether probed steps read a column as labels, and which labels they tell apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forestql.importers.pipelines import refusals
from forestql.importers.pipelines.candidates import (
    GRID,
    ODD_NUMBERS,
    ODD_TEXTS,
    Candidates,
    distinct,
    stored_for,
    taken_from,
)
from forestql.importers.pipelines.columns import InputColumn
from forestql.importers.pipelines.stored_values import Collection
from forestql.importers.pipelines.trials import Trials, Values, objects

MAX_VARIED_LABELS = 100
FEW_ODD_NUMBERS = ODD_NUMBERS[::13]


@dataclass(frozen=True)
class LabelSearch:
    """One of the user's columns. `indices` are its outputs among those of `trials`."""

    trials: Trials
    position: int
    indices: np.ndarray
    source: InputColumn
    stored: Sequence[Collection]
    candidates: Candidates

    def settle(self) -> None:
        """Set the source's labels, or None if it is a number."""
        if self.trials.usual[self.position].dtype == float and self._settle_as_numbers():
            return
        collections, seen = self._known(is_text=True)
        unseen, *_ = self._answers(objects(ODD_TEXTS[:1]))
        labels = self._told_apart(collections, seen, unseen, objects)
        if not labels and self.trials.usual[self.position].dtype == float:
            self.source.labels = None
            return
        others = set(ODD_TEXTS).union(*map(_variants, labels[:MAX_VARIED_LABELS])) - {*distinct(collections), *seen}
        is_regular = set(self._answers(objects(sorted(others)))) == {unseen}
        if is_regular and unseen is not None:  # An encoder may know a rare label, and yet score it as an unseen one.
            found = set(labels)
            lists = [values for values in collections if 2 * len(found.intersection(values)) > len(values)]
            labels = distinct([labels, *lists])
        self._keep(labels, collections, seen, is_regular=is_regular)
        self.source.allows_unseen &= unseen is not None
        self.source.dtype = object

    def _settle_as_numbers(self) -> bool:
        """Whether numbers matter to the steps. They are labels if each matters, but not the numbers beside it."""
        answers = set(self._answers(FEW_ODD_NUMBERS))
        if len(answers) == 1:
            collections, seen = self._known(is_text=False)
            (unseen,) = answers
            labels = self._told_apart(collections, [*seen, *GRID[GRID % 1 == 0].tolist()], unseen, np.array)
            beside = np.concatenate([np.nextafter(labels, -np.inf), np.nextafter(labels, np.inf), ODD_NUMBERS])
            answers = set(self._answers(np.sort(beside)))
            if answers == {unseen} and not labels:
                return False
            if answers == {unseen} and (len(labels) > 1 or unseen is None):
                self._keep(labels, collections, seen, is_regular=True)
                self.source.allows_unseen &= unseen is not None
                return True
        self.source.labels = None
        return True

    def _known(self, *, is_text: bool) -> tuple[list[list[Any]], list[Any]]:
        """The steps' collections of one kind, and the sample's values."""
        stored = stored_for(self.source.name, self.stored, is_text=is_text)
        return stored, self.candidates.seen(self.position, is_text=is_text)

    def _told_apart(
        self, collections: list[list[Any]], others: list[Any], unseen: bytes | None, as_values: Callable[..., Values]
    ) -> list[Any]:
        """The values that come out otherwise than a made-up one."""
        if unseen is None:
            return taken_from(self.trials, self.position, [*collections, others], as_values)
        values = distinct([*collections, others])
        answers = self._answers(as_values(values)) if values else []
        return [value for value, answer in zip(values, answers, strict=True) if answer not in (unseen, None)]

    def _keep(self, labels: list[Any], collections: list[list[Any]], seen: list[Any], *, is_regular: bool) -> None:
        """Keep the labels. Others can be scored only if the steps hold every label that they tell apart."""
        is_complete = is_regular and set(labels) <= set(distinct(collections))
        if not is_complete:
            if not seen:
                raise refusals.hides_labels(self.source, self.candidates.has_sample)
            related = set(distinct(values for values in collections if 2 * len(set(seen) & set(values)) > len(seen)))
            labels = [label for label in labels if label in related]
        labels = distinct([labels, seen])
        self.source.labels = dict.fromkeys(sorted(labels, key=lambda label: (str(type(label)), label)))
        self.source.allows_unseen, self.source.markers = is_complete, []

    def _answers(self, values: Values) -> list[bytes | None]:
        """What each value becomes, in a form that can be compared. None if it is refused."""
        accepted = self.trials.accepted({self.position: values})[self.position]
        if not accepted.any():
            return [None] * len(values)
        outputs = self.trials.run({self.position: values[accepted]})[:, self.indices]
        rows = iter(np.where(np.isnan(outputs), np.nan, outputs + 0.0))  # One NaN and one zero, bit for bit.
        return [next(rows).tobytes() if is_accepted else None for is_accepted in accepted]


def _variants(label: Any) -> set[str]:
    """Labels that a step would confuse with this one if it tidied text, or read only a part of it."""
    text = str(label)
    return {text.upper(), text.lower(), text.title(), f" {text} ", f"{text}q", f"q{text}", f"{text} q", text[:-1]}
