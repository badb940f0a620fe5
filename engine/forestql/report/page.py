"""From a request to the file."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import vl_convert

from forestql.charts.saving import require_savable
from forestql.charts.words import short
from forestql.checks.argument_values import (
    require_count,
)
from forestql.duck.atomic_files import written_aside
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import bind
from forestql.explanations import trees
from forestql.explanations.contributions import require_method
from forestql.names import Names
from forestql.report import model_figures, summary
from forestql.report.coverage import Coverage, choose
from forestql.report.kept_rows import read_rows
from forestql.report.packing import Figures
from forestql.report.row_figures import RowFigures
from forestql.report.running import frame_of
from forestql.report.statements import origin_of
from forestql.rows.targets import target_columns

VEGA_LITE = alt.VEGALITE_VERSION.rsplit(".", 1)[0]
SAMPLE_ROWS = {"path": 10_000, "shap": 2_000}
TALL_DENDROGRAM = 24  # With more features than this, it stands beside the other two charts.


@dataclass(frozen=True)
class Request:
    """The arguments of Forest.report."""

    rows: Any
    target: Any
    key: str | None
    method: str
    sample: int | None
    features: Names
    outputs: Names
    title: str | None


def write_report(context: Context, path: Path, request: Request) -> Path:
    _check(path, request)
    stats = frame_of(context, trees.split_stats)
    coverage, figures = choose(context, stats, request.features, request.outputs), Figures()
    with ThreadPoolExecutor(1) as aside:
        vega = aside.submit(_vega)
        with_rows = None if request.rows is None else _read(context, request, coverage, figures)
        model_figures.add_gain(figures, coverage)
        model_figures.add_cutoffs(figures, context, coverage)
        pairs = model_figures.add_interactions(figures, context, coverage)
        words = _without_rows(coverage) if with_rows is None else _add_rows(with_rows, pairs)
    page = jinja2.Template(_asset("page.html"), autoescape=True).render(
        words,
        title=request.title or f"Inside the {short(context.name, 60)} model",
        date=date.today(),
        outputs=summary.output_names(coverage),
        output_word="Target" if coverage.info["task"] == "regression" else "Class",
        features=[short(name, 64) for name in coverage.features],
        is_tall=coverage.info["n_features"] > TALL_DENDROGRAM,
        firsts=figures.firsts,
        packed=figures.packed(rows=words["rows"], features=coverage.features),
        css=_asset("page.css"),
        script=_asset("page.js"),
        vega=vega.result(),
    )
    with written_aside(path) as new:
        new.write_text(page, encoding="utf-8")
    return path


def _check(path: Path, request: Request) -> None:
    """Before the work, not after it. The ending also keeps a store or a data file from being overwritten."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ForestQLError(f"A report is an HTML file, so its name must end in .html, unlike {path.name!r}.")
    require_savable(path)
    require_method(request.method)
    if request.sample is not None:
        require_count("sample", request.sample)
    if request.rows is None and not (request.target is None and request.key is None):
        raise ForestQLError("A target or a key belongs to some rows. Give those too.")


def _read(context: Context, request: Request, coverage: Coverage, figures: Figures) -> RowFigures:
    size, outputs = request.sample or SAMPLE_ROWS[request.method], [output["position"] for output in coverage.outputs]
    names, given = ([], None) if request.target is None else target_columns(context.model, request.target, request.rows)
    job = bind(context, request.rows, key=request.key, extras=names)
    kept = read_rows(job, given, size, outputs)
    job.progress.close()
    sample, origin = kept.take(kept.drawn(size)), origin_of(request.rows, job.rows.source, request.key)
    return RowFigures(figures, context, coverage, request.method, kept, sample, job.rows.n_read, origin)


def _without_rows(coverage: Coverage) -> dict[str, Any]:
    facts, about = summary.facts(coverage, None, {}), summary.about_model(coverage) + summary.about_labels(coverage)
    return {"lead": summary.lead(coverage), "rows": [], "facts": facts, "about": about}


def _add_rows(adding: RowFigures, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Returns the parts of the page that depend on there being rows."""
    coverage, targets = adding.coverage, adding.sample.targets
    sizes = adding.add_averages()
    adding.add_dots()
    adding.add_dependence()
    adding.add_surfaces(pairs)
    adding.add_dendrogram()
    metrics = {} if targets is None else adding.add_permutation(targets)
    about = summary.about_rows(coverage, adding.method, adding.n_rows, len(adding.sample), targets is not None)
    measured = summary.measured_rows(adding.n_rows, len(adding.sample))
    return {
        "lead": summary.lead(coverage, sizes, measured),
        "rows": adding.add_waterfalls(),
        "pairs": [" and ".join(short(name, 30) for name in pair) for pair in pairs],
        "facts": summary.facts(coverage, adding.n_rows, metrics, measured),
        "about": summary.about_model(coverage) + about,
    }


def _vega() -> str:
    """The JavaScript that draws the charts. Bundling it takes a second or two."""
    return vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]


def _asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
