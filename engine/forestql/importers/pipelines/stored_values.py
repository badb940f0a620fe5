"""The text and numbers that a step holds, in its attributes or its code.

A step treats a label or a number specially only by comparing with something that it holds. So these values are tried
on it, whether or not the user's sample has them.
"""

import dis
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# Their code holds none of the user's values.
GENERAL_PACKAGES = {"numpy", "pandas", "polars", "pyarrow", "scipy", "sklearn", *sys.stdlib_module_names}
MAX_MATRIX_NUMBERS = 2_000


class Collection(NamedTuple):
    """Values that are kept together, such as the keys of a dict."""

    values: list[Any]  # All text, or all numbers.
    column: str | None = None  # The column under whose name they are filed, if any.

    @property
    def is_text(self) -> bool:
        return isinstance(self.values[0], str)


def stored_values(holder: Any, names: Sequence[str]) -> list[Collection]:
    """Every collection that can be reached from `holder`. `names` are the user's columns."""
    found, visited, columns = [], {}, set(names)
    pending: list[tuple[Any, str | None]] = [(holder, None)]
    while pending:
        item, column = pending.pop()
        if id(item) in visited:
            continue
        visited[id(item)] = item  # Kept alive, so that no other object takes its id.
        if isinstance(item, Mapping):
            # Values are filed either as {name: values} or as {"column": name, "labels": values}.
            beside = next((each for each in item.values() if isinstance(each, str) and each in columns), column)
            pending += [(value, key if key in columns else beside) for key, value in item.items()]
            pending.append((list(item), column))
        elif isinstance(item, list | tuple | set | frozenset):
            found += collections_of(item, column)
            pending += [(each, column) for each in item if not isinstance(each, str | Real)]
        else:
            pending += [(part, column) for part in _parts(item)]
    return found


def collections_of(values: Iterable[Any], column: str | None) -> list[Collection]:
    """The text among some values, and the numbers."""
    texts = sorted({str(each) for each in values if isinstance(each, str)})
    numbers = sorted({float(each) for each in values if _is_number(each)})
    return [Collection(own, column) for own in (texts, numbers) if own]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, np.timedelta64) and abs(float(value)) < sys.float_info.max


def _parts(item: Any) -> Iterator[Any]:
    match item:
        case str() | Real():
            yield [item]
        case np.ndarray() if item.ndim > 1 and item.dtype.kind == "f":  # Such as the training rows themselves.
            yield item.ravel()[:: 1 + item.size // MAX_MATRIX_NUMBERS].tolist()
        case np.ndarray() | pd.Index() | pd.api.extensions.ExtensionArray():
            yield np.asarray(item).ravel().tolist()
        case pd.Series() | pd.DataFrame():
            yield from (item.to_numpy(), *item.axes)
        case pd.CategoricalDtype():
            yield item.categories
        case pd.Interval():
            yield [item.left, item.right]
        case partial():
            yield from (item.func, item.args, item.keywords)
        case MethodType():
            yield from (item.__func__, item.__self__)
        case staticmethod() | classmethod():
            yield item.__func__
        case CodeType():
            yield item.co_consts
        case FunctionType() if _is_particular(item.__module__):
            yield from (item.__code__, item.__defaults__, item.__kwdefaults__, inspect.getclosurevars(item).nonlocals)
            instructions = list(_instructions(item.__code__))
            names = {each.argval for each in instructions if isinstance(each.argval, str)}
            used = [item.__globals__.get(each.argval) for each in instructions if each.opname == "LOAD_GLOBAL"]
            modules = [each for each in used if isinstance(each, ModuleType) and _is_particular(each.__name__)]
            yield from used
            yield from (vars(module).get(name) for module in modules for name in sorted(names))
        case type() if _is_particular(item.__module__):
            yield from (value for name, value in vars(item).items() if name == "__call__" or name[:2] != "__")
            yield item.__bases__
        case FunctionType() | type() | ModuleType():
            pass
        case _ if hasattr(item, "transform") or _is_particular(type(item).__module__):
            state = getattr(item, "__dict__", {})
            yield from (value for name, value in state.items() if name != "feature_names_in_")
            yield from (getattr(item, name, None) for name in getattr(item, "__slots__", ()))
            yield type(item)
        case _ if type(item).__module__.startswith("sklearn") or type(item).__module__ == "types":
            yield getattr(item, "__dict__", None)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_particular(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in GENERAL_PACKAGES
