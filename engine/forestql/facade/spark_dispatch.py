"""Lets a method that has lines for each row take a Spark DataFrame."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def takes_spark(method: Method) -> Method:
    """Write `@takes_spark` above a method of Forest that has the parameters `rows`, `key` and `into`.

    Given a Spark DataFrame, the method then returns one: the executors run it on each batch of rows, with the same
    arguments. Its body must be `with self._job(...) as job`, returning `job.per_row(...)` in the end.
    """
    signature = inspect.signature(method)

    @wraps(method)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        # Nobody has a Spark DataFrame without having imported pyspark.
        if (spark := sys.modules.get("pyspark.sql")) is not None:
            arguments = signature.bind(*args, **kwargs).arguments
            if isinstance(arguments["rows"], spark.DataFrame):
                from forestql.spark import on_executors

                return on_executors(arguments.pop("self"), method.__name__, **arguments)
        return method(*args, **kwargs)

    return cast(Method, dispatch)
