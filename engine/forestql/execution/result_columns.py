"""Long results, built with few copies. Their size makes this cost as much as the walk."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.checks.argument_values import require_distinct
from forestql.names import Names, names_of
from forestql_sql import meanings


@dataclass(frozen=True)
class Repeated:
    """A value for each row, to repeat on each of its result rows."""

    values: pa.Array
    times: int | np.ndarray


@dataclass(frozen=True)
class Coded:
    """Text as codes into distinct names, with -1 for NULL."""

    codes: np.ndarray
    names: Sequence[str]


@dataclass(frozen=True)
class Cycling(Coded):
    """Every name `each` times over, and then again."""

    each: int


@dataclass(frozen=True)
class Constant:
    """One text, flag or NULL text on every row. Every part of the result has the same."""

    value: str | bool | None
    size: int

    def spread(self) -> np.ndarray | Coded:
        """A text's codes are zeros, which take no memory until they are written to."""
        if isinstance(self.value, bool):
            return np.ones(self.size, bool) if self.value else np.zeros(self.size, bool)
        if self.value is None:
            return Coded(np.full(self.size, -1, np.int8), [])
        return Coded(np.zeros(self.size, np.int8), [self.value])


ResultColumn = np.ndarray | Repeated | Coded | Constant
ResultColumns = dict[str, ResultColumn]


def code_type(n_names: int) -> np.dtype:
    """The type that pandas would convert the codes to."""
    return np.min_scalar_type(-n_names - 2)


def cycling(names: Sequence[str], each: int, cycles: int) -> Cycling | Constant:
    if len(names) == 1:
        return Constant(names[0], each * cycles)
    return Cycling(np.tile(np.arange(len(names), dtype=code_type(len(names))).repeat(each), cycles), names, each)


def copied_columns(option: str, names: Names, method: str, without: Collection[str] = ()) -> list[str]:
    """The input columns that `keep` or `by` copies into a method's result, if the result's own have other names.

    `without` are the columns in the method's SQL header that this call does not give.
    """
    given = names_of(names)
    if given:  # Reading the headers takes longer than explaining a row.
        require_distinct(given, meanings(method).keys() - set(without), option)
    return given


def kept_columns(extras: Mapping[str, pa.Array], times: int | np.ndarray) -> ResultColumns:
    return {name: Repeated(values, times) for name, values in extras.items()}


def to_pandas(columns: ResultColumns) -> pd.DataFrame:
    def column(values: ResultColumn) -> object:
        if isinstance(values, Constant):
            return column(values.spread())
        if isinstance(values, Repeated):
            exact = pd.ArrowDtype if values.values.null_count and pa.types.is_integer(values.values.type) else None
            return values.values.to_pandas(types_mapper=exact).array.repeat(values.times)
        if isinstance(values, Coded):
            return pd.Categorical.from_codes(values.codes, dtype=_categories(tuple(values.names)), validate=False)
        return values

    return pd.DataFrame({name: column(values) for name, values in columns.items()}, copy=False)


@lru_cache(maxsize=64)
def _categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(names, dtype="str"))


def to_arrow(columns: ResultColumns) -> pa.Table:
    def column(values: ResultColumn) -> pa.Array:
        if isinstance(values, Constant):
            return column(values.spread())
        if isinstance(values, Repeated):
            rows = np.arange(len(values.values), dtype=np.int32).repeat(values.times)
            return pa.DictionaryArray.from_arrays(rows, values.values, safe=False).dictionary_decode()
        if isinstance(values, Coded):
            codes = _with_nulls(values.codes, values.codes >= 0)
            return pa.DictionaryArray.from_arrays(codes, pa.array(values.names, pa.string()), safe=False)
        return _with_nulls(values, ~np.isnan(values)) if values.dtype.kind == "f" else pa.array(values)

    return pa.table({name: column(values) for name, values in columns.items()})


def _with_nulls(numbers: np.ndarray, is_valid: np.ndarray) -> pa.Array:
    """pyarrow's own `mask` sets one bit at a time, which is slower than NumPy's packing."""
    validity = None if is_valid.all() else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)
