"""What every public method does first and last: check its arguments' types, and word the errors of libraries."""

import functools
import inspect
import os
import re
import reprlib
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, cast

from forestql.errors import ForestQLError, plain_errors

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
Scalar = Any  # One value of any type, such as a class or a period.


class Type(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool) or (type(value).__module__, type(value).__name__) == ("numpy", "bool")


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_list(value: Any) -> bool:
    """A list, or anything like one, such as an array or a DataFrame's columns."""
    is_other = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) != 1
    return isinstance(value, Iterable) and not is_other


def _is_scalar(value: Any) -> bool:
    return isinstance(value, Hashable) and not _is_list(value)


def _are_names(value: Any) -> bool:
    return _is_list(value) and all(isinstance(name, Hashable) and name is not None for name in value)


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else list(value)


# By how an annotation spells them. Numbers count as names, since a DataFrame's columns and classes may be numbers.
TYPES = {
    "None": Type("None", lambda value: value is None),
    "bool": Type("True or False", _is_flag, bool),
    "int": Type("a whole number", _is_whole, int),
    "float": Type("a number", lambda value: isinstance(value, Real | Decimal) and not _is_flag(value), float),
    "str": Type("text", lambda value: isinstance(value, str) or _is_whole(value), str),
    "Name": Type("a name", lambda value: isinstance(value, str | Real) or _is_flag(value), str),
    "Scalar": Type("a single value", _is_scalar),
    "Sequence[str]": Type("a list of names", _are_names, lambda names: [str(name) for name in names]),
    "Sequence[Any]": Type("a list", _is_list, list),
    "Sequence[Sequence[str]]": Type("a list of pairs of two different features", _is_list, list),
    "Models": Type("a list of models", lambda value: isinstance(value, str) or _is_list(value), _as_list),
    "Path": Type("a path", lambda value: isinstance(value, str | os.PathLike)),
    "Mapping": Type("a dict", lambda value: isinstance(value, Mapping)),
}
SPELLINGS = {
    r"\bNames\b": "Name | Sequence[str] | None",
    r"str \| os\.PathLike\[str]": "Path",
    r"Mapping\[.*]": "Mapping",
    r"Sequence\[Forest \| str]": "Models",
}


def checked_methods(cls: Class) -> Class:
    """Apply `checked` to each public method of a class."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            setattr(cls, name, checked(method))
    return cls


def checked(function: Function) -> Function:
    """Refuse an argument that does not fit its annotation, if TYPES knows it, and run within `user_errors`."""
    parameters = inspect.signature(function).parameters
    types = {name: _types_of(str(parameter.annotation)) for name, parameter in parameters.items()}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with user_errors():
            given = [_conformed(name, value, types[name]) for name, value in zip(parameters, args, strict=False)]
            named = {name: _conformed(name, value, types.get(name, [])) for name, value in kwargs.items()}
            return function(*given, *args[len(given) :], **named)

    return cast(Function, call)


def _types_of(annotation: str) -> list[Type]:
    """The types that an annotation allows, or none if it is left to the method to check."""
    for pattern, spelling in SPELLINGS.items():
        annotation = re.sub(pattern, spelling, annotation)
    options = annotation.split(" | ")
    return [TYPES[option] for option in options] if TYPES.keys() >= set(options) else []


def _conformed(name: str, value: Any, types: list[Type]) -> Any:
    if not types:
        return value
    if isinstance(value, Iterator):  # Checking it would use it up.
        value = list(value)
    for each in types:
        if each.accepts(value):
            return each.convert(value)
    if name == "key" and _is_list(value):
        raise ForestQLError(
            f"key must be one column, not {reprlib.repr(value)}. If the second is a period, pass it as in key='id', "
            "period='month'. Otherwise join the columns into one, as in rows.assign(key=rows.a + '/' + rows.b)."
        )
    wanted = " or ".join(each.description for each in types if each is not TYPES["None"])
    raise ForestQLError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


@contextmanager
def user_errors() -> Iterator[None]:
    """Raise what the user's data or machine can cause as a ForestQLError.

    Python's general errors, such as TypeError and KeyError, would be bugs of ours, and pass as they are.
    """
    try:
        with plain_errors():
            yield
    except MemoryError as error:
        raise ForestQLError(
            "Out of memory. Use fewer rows, or stream the result with into= (--into or --out)."
        ) from error
    except UnicodeError as error:
        raise ForestQLError(f"Some text is not valid Unicode: {error}") from error
    except OSError as error:
        raise ForestQLError(str(error)) from error
    except Exception as error:
        if str(error) == "Could not determine home directory.":  # A RuntimeError from Path.expanduser.
            raise ForestQLError("A path starts with ~ but names no home folder. Give the full path.") from error
        if (arrow := sys.modules.get("pyarrow")) and isinstance(error, arrow.ArrowException):
            raise ForestQLError(f"Cannot convert the data: {error}") from error
        raise
