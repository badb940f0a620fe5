"""How the report gets the results that it draws."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

import pandas as pd

from forestql.execution.context import Context, open_context
from forestql.execution.results import Result
from forestql.execution.sinks import to_frame

Options = ParamSpec("Options")


def frame_of(
    report: Context,
    explanation: Callable[Concatenate[Context, Options], Result],
    /,
    *args: Options.args,
    **kwargs: Options.kwargs,
) -> pd.DataFrame:
    """An explanation of the report's model, run with a progress bar of its own."""
    session, kind = report.session, explanation.__name__
    with open_context(session, report.name, kind, report.load_model, report.progress.wanted) as context:
        return to_frame(session, explanation(context, *args, **kwargs))


def grouped(result: pd.DataFrame, by: str | list[str]) -> dict[Any, pd.DataFrame]:
    return dict(iter(result.groupby(by, sort=False, observed=True)))


def by_panel(result: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    return grouped(result, ["output", "feature"])
