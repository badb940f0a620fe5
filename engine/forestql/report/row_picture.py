"""One row's waterfall as a picture, in the words of the report."""

from pathlib import Path

import altair as alt

from forestql.charts.saving import save
from forestql.charts.style import CONFIG
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import bind
from forestql.report.coverage import chosen_outputs
from forestql.report.inputs import ROW_KEY
from forestql.report.kept_rows import Columns, read_rows
from forestql.report.request import Request
from forestql.report.row_picker import RowPicker
from forestql.report.vocabulary import Vocabulary


def write_picture(context: Context, path: Path, request: Request) -> None:
    """Of several classes, it draws the most probable one, unless others are asked for."""
    if len(keys := request.included_keys()) != 1:
        raise ForestQLError(
            "A picture shows one row's waterfall, so include= must name one key. A whole report must end in .html."
        )
    for name in ("target", "sample", "features", "title", "by", "reference", "save_data"):
        if getattr(request, name) is not None:
            raise ForestQLError(f"{name}= does not apply to one row's waterfall. A whole report must end in .html.")
    outputs = chosen_outputs(context, request.outputs)
    row = read_rows(bind(context, request.rows, key=request.key), Columns(ROW_KEY), None, 0, [], keys)
    if request.outputs is None and context.model.info["task"] == "multiclass":
        outputs = [context.model.output_names[row.predictions.argmax()]]
    pictures = RowPicker(Vocabulary.read(context, None), outputs, request.method).pictures(row)
    save(alt.vconcat(*(picture.drawn() for picture in pictures)).configure(**CONFIG), path)
