"""The waterfalls of as many rows as fit. Each text is worded here, once, and waterfall.js only looks it up."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.charts import contribution_charts
from forestql.charts.contribution_charts import OTHERS, TITLE_LENGTH
from forestql.charts.picture import Picture
from forestql.charts.words import short, shortened
from forestql.errors import ForestQLError
from forestql.execution.job import bind
from forestql.explanations.contributions import Explainer
from forestql.model.compiled import CompiledModel
from forestql.report.kept_rows import KeptRows
from forestql.report.packing import packed
from forestql.report.value_texts import value_texts
from forestql.report.vocabulary import TARGET, Vocabulary

TOP = 10  # The features that get a step of their own.
# Bounds on what is worth keeping in memory while the rows are read. No more steps than this fit in a report.
MAX_STEPS, MAX_VALUES = 1_000_000, 10_000_000
TRIAL_STEPS = 50_000  # These are packed first, to see how many fit.
NEGLIGIBLE = 1e-4  # Of a row's largest step. A smaller one is written as zero.


def n_steps(model: CompiledModel) -> int:
    return min(len(model.columns), TOP + 1)


def max_rows(model: CompiledModel, n_outputs: int) -> int:
    return min(MAX_STEPS // (n_outputs * (n_steps(model) + 2)), MAX_VALUES // len(model.columns))


def picture(
    words: Vocabulary, output: str, title: str, names: Sequence[str], levels: np.ndarray, texts: Sequence[str]
) -> Picture:
    quantity = words.outcome(output).removeprefix("the ")
    notation = "probability" if words.is_probability else "percent" if words.note(TARGET, "unit") == "%" else "number"
    axis_title = short(quantity[0].upper() + quantity[1:], 60)
    return contribution_charts.steps_picture(title, names, levels, texts, axis_title, notation)


@dataclass(frozen=True)
class RowPicker:
    words: Vocabulary
    outputs: list[str]
    method: str
    withheld: Collection[str] = ()

    def packed(self, kept: KeptRows, room: int) -> str:
        """As many of the rows as fit in `room` bytes."""
        count, is_trial = max(1, TRIAL_STEPS // (len(self.outputs) * n_steps(self._model))), True
        while True:
            rows = kept.take(kept.wanted(count, self._positions))
            text = packed(self.waterfalls(rows) | {"groups": self._groups(rows)})
            if len(text) <= room and (len(rows) == len(kept) or not is_trial):
                return text
            if count == 0:
                raise ForestQLError(
                    f"The report would be too large, with its {kept.is_included.sum():,} included rows. Include fewer, "
                    "or choose fewer outputs or features."
                )
            count, is_trial = max(0, count + int(len(rows) * (0.99 * room / len(text) - 1))), False

    def waterfalls(self, rows: KeptRows) -> dict[str, Any]:
        """Codes run over rows, then outputs, then steps."""
        baselines, features, moves = self._steps(rows)
        is_known = rows.is_known.repeat(len(self.outputs))
        actual = pc.if_else(is_known, self._actual(rows), "not known") if rows.columns.targets else None
        return {
            "keys": rows.key_texts.tolist(),
            "outcomes": list(map(self.words.outcome, self.outputs)),
            "baselines": list(zip(_rounded(baselines, 9), self.words.levels(baselines).to_pylist(), strict=True)),
            "n_steps": moves.shape[2],
            "names": self._names(rows, features),
            "moves": self._moves(moves),
            "predictions": _coded(self.words.levels(rows.predictions[:, self._positions])),
            "actual": actual and _coded(actual),
        }

    def pictures(self, row: KeptRows) -> list[Picture]:
        """One row's waterfall for each output, as waterfall.js draws it."""
        data, pictures = self.waterfalls(row), []
        names, moves = data["names"], data["moves"]
        all_names = [f"{title}{value}" for title, values in names["texts"] for value in values]
        for index, output in enumerate(self.outputs):
            steps = slice(index * data["n_steps"], (index + 1) * data["n_steps"])
            baseline, baseline_text = data["baselines"][index]
            prediction = data["predictions"]["texts"][data["predictions"]["codes"][index]]
            title = f"Why {data['outcomes'][index]} is {prediction} for row {short(data['keys'][0], 60)}"
            labels = ["Baseline", *(all_names[code] for code in names["codes"][steps]), "Prediction"]
            levels = np.cumsum([baseline, *(moves["sizes"][code] for code in moves["codes"][steps])])
            texts = [baseline_text, *(moves["texts"][code] for code in moves["codes"][steps]), prediction]
            pictures.append(picture(self.words, output, title, labels, levels, texts))
        return pictures

    @property
    def _model(self) -> CompiledModel:
        return self.words.context.model

    @property
    def _positions(self) -> list[int]:
        return [self._model.output_names.index(output) for output in self.outputs]

    def _groups(self, rows: KeptRows) -> list[dict[str, list[int]]]:
        """For each output, the rows that the picker offers before anything is typed."""
        included = {"Chosen for this report": np.flatnonzero(rows.is_included)} if rows.is_included.any() else {}
        groups = (included | rows.notable(position) for position in self._positions)
        return [{name: indexes.tolist() for name, indexes in group.items()} for group in groups]

    def _steps(self, rows: KeptRows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each output's baseline, and the steps' features and sizes as rows by outputs by steps."""
        job = bind(self.words.context, rows.rows, keyed=False)
        explainer, parts = Explainer(job, self.method, None, "prediction"), []
        for chunk in job.chunks(job.model.n_sums * (len(job.model.columns) + 1)):
            terms = explainer.contributions(chunk)[:, self._positions].reshape(len(chunk) * len(self.outputs), -1)
            steps = contribution_charts.largest_steps(
                terms[:, -1], terms[:, :-1], TOP, is_probability=self.words.is_probability
            )
            parts.append(steps)
        job.progress.close()
        shape = len(rows), len(self.outputs), -1
        features, moves = (np.concatenate(each).reshape(shape) for each in zip(*parts, strict=True))
        return terms[: len(self.outputs), -1], features, moves

    def _moves(self, moves: np.ndarray) -> dict[str, list[Any]]:
        """Each distinct text, with a size that is as exact as a chart can show."""
        moves = np.where(np.abs(moves) > NEGLIGIBLE * np.abs(moves).max(axis=2, keepdims=True), moves, 0).ravel()
        texts = self.words.amounts(moves).dictionary_encode()
        fractions, exponents = np.frexp(moves)
        alike = (texts.indices.to_numpy().astype(np.int64) * 4096 + exponents + 2048) * 512 + np.rint(255 * fractions)
        _, firsts, codes = np.unique(alike, return_index=True, return_inverse=True)
        signs = np.take(["", "+", "\N{MINUS SIGN}"], np.sign(moves[firsts]).astype(int))
        return {
            "texts": [sign + text for sign, text in zip(signs.tolist(), texts.take(firsts).to_pylist(), strict=True)],
            "sizes": _rounded(moves[firsts], 4),
            "codes": codes.tolist(),
        }

    def _names(self, rows: KeptRows, features: np.ndarray) -> dict[str, list[Any]]:
        """Each feature's title with the texts of its values. Codes count through all of those."""
        names, flat = self._model.feature_names, features.ravel()
        order = np.argsort(flat, kind="stable")
        present, starts = np.unique(flat[order], return_index=True)
        steps = {at: own for at, own in zip(present, np.split(order, starts[1:]), strict=True) if at != OTHERS}
        values = {
            names[at]: rows.rows[names[at]].take(own // features[0].size).combine_chunks() for at, own in steps.items()
        }
        texts = value_texts(self.words, values, rows.rows, self.withheld)
        titles = shortened(self.words.titles.values(), TITLE_LENGTH)
        codes, n_texts = np.zeros(len(flat), int), 1
        entries = [(contribution_charts.others_name(len(names), TOP), [""])]
        for at, own in steps.items():
            codes[own] = n_texts + texts[names[at]].indices.to_numpy()
            entries.append((f"{titles[at]} = ", texts[names[at]].dictionary.to_pylist()))
            n_texts += len(entries[-1][1])
        return {"texts": entries, "codes": codes.tolist()}

    def _actual(self, rows: KeptRows) -> pa.Array:
        """What really happened: the target's value, or the row's class."""
        if self._model.info["task"] == "regression":
            return self.words.levels(rows.actual[:, self._positions])
        outputs = self._model.outputs.to_pylist()
        labels = [self.words.label(TARGET, each[side]) for side in ("label", "other_label") for each in outputs]
        columns = []
        for position in self._positions:
            peers = np.flatnonzero([each["target"] == outputs[position]["target"] for each in outputs])
            is_member = rows.actual[:, peers]
            columns.append(np.where(is_member.any(axis=1), peers[is_member.argmax(axis=1)], len(outputs) + position))
        return pa.array(shortened(labels, 30)).take(np.column_stack(columns).ravel())


def _rounded(numbers: np.ndarray, digits: int) -> list[float]:
    return [float(f"{number:.{digits}g}") for number in numbers.tolist()]


def _coded(texts: pa.Array) -> dict[str, list[Any]]:
    coded = texts.dictionary_encode()
    return {"texts": coded.dictionary.to_pylist(), "codes": coded.indices.to_numpy().tolist()}
