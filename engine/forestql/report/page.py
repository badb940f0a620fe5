"""From a request to the file."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import altair as alt
import jinja2
import vl_convert

from forestql.charts.saving import require_savable
from forestql.charts.words import short
from forestql.duck.writing import written_aside
from forestql.errors import ForestQLError, listed
from forestql.execution.job import Job
from forestql.execution.row_samples import require_count
from forestql.explanations.contributions import METHODS
from forestql.names import Names
from forestql.report import model_figures, summary
from forestql.report.coverage import Contents, choose
from forestql.report.kept_rows import read_rows
from forestql.report.packing import Figures
from forestql.report.row_figures import RowFigures
from forestql.report.statements import origin_of

if TYPE_CHECKING:
    from forestql.forest import Forest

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


def write_report(forest: "Forest", job: Job, path: Path, request: Request) -> Path:
    _check(path, request)
    contents, figures = choose(job, forest.split_stats(), request.features, request.outputs), Figures()
    with ThreadPoolExecutor(1) as aside:
        vega = aside.submit(_vega)
        with_rows = None if request.rows is None else _read(forest, job, request, contents, figures)
        model_figures.add_gain(figures, contents)
        model_figures.add_cutoffs(figures, forest, contents)
        pairs = model_figures.add_interactions(figures, forest, contents)
        words = _without_rows(contents) if with_rows is None else _add_rows(with_rows, pairs)
    page = jinja2.Template(_asset("page.html"), autoescape=True).render(
        words,
        title=request.title or f"Inside the {short(forest.name, 60)} model",
        date=date.today(),
        outputs=summary.output_names(contents),
        output_word="Target" if contents.info["task"] == "regression" else "Class",
        features=[short(name, 64) for name in contents.features],
        is_tall=contents.info["n_features"] > TALL_DENDROGRAM,
        firsts=figures.firsts,
        packed=figures.packed(rows=words["rows"], features=contents.features),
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
    if request.method not in METHODS:
        raise ForestQLError(f"There is no method {request.method!r}. The methods are: {listed(METHODS)}.")
    if request.sample is not None:
        require_count("sample", request.sample)
    if request.rows is None and not (request.target is None and request.key is None):
        raise ForestQLError("A target or a key belongs to some rows. Give those too.")


def _read(forest: "Forest", job: Job, request: Request, contents: Contents, figures: Figures) -> RowFigures:
    size, outputs = request.sample or SAMPLE_ROWS[request.method], [line["position"] for line in contents.outputs]
    held = read_rows(job, request.rows, request.key, request.target, size, outputs)
    job.progress.close()
    sample, origin = held.take(held.drawn(size)), origin_of(request.rows, job.rows.source, request.key)
    return RowFigures(figures, forest, contents, request.method, held, sample, job.rows.n_read, origin)


def _without_rows(contents: Contents) -> dict[str, Any]:
    facts, about = summary.facts(contents, None, {}), summary.about_model(contents) + summary.about_labels(contents)
    return {"lead": summary.lead(contents), "rows": [], "facts": facts, "about": about}


def _add_rows(adding: RowFigures, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Returns the parts of the page that depend on there being rows."""
    contents, targets = adding.contents, adding.sample.targets
    sizes = adding.add_averages()
    adding.add_dots()
    adding.add_dependence()
    adding.add_surfaces(pairs)
    adding.add_dendrogram()
    metrics = {} if targets is None else adding.add_permutation(targets)
    about = summary.about_rows(contents, adding.method, adding.n_rows, len(adding.sample), targets is not None)
    measured = summary.measured_rows(adding.n_rows, len(adding.sample))
    return {
        "lead": summary.lead(contents, sizes, measured),
        "rows": adding.add_waterfalls(),
        "pairs": [" and ".join(short(name, 30) for name in pair) for pair in pairs],
        "facts": summary.facts(contents, adding.n_rows, metrics, measured),
        "about": summary.about_model(contents) + about,
    }


def _vega() -> str:
    """The JavaScript that draws the charts. Bundling it takes a second or two."""
    return vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]


def _asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
