"""From a request to the file."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Any

import altair as alt
import jinja2
import vl_convert

from forestql.charts.saving import require_renderer
from forestql.charts.words import short, shortened
from forestql.duck.atomic_files import written_aside
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.explanations import trees
from forestql.explanations.contributions import average_contributions
from forestql.report import findings, inputs, model_figures, review_figures, summary
from forestql.report.coverage import Coverage, chosen_features, chosen_outputs, inputs_of, sizes_of
from forestql.report.draft import Draft
from forestql.report.inputs import Rows
from forestql.report.packing import Figures
from forestql.report.request import PICTURES, Request
from forestql.report.row_figures import RowFigures
from forestql.report.row_picker import RowPicker
from forestql.report.row_picture import write_picture
from forestql.report.running import frame_of
from forestql.report.saved_data import SavedData, command
from forestql.report.vocabulary import Vocabulary

VEGA_LITE = alt.VEGALITE_VERSION.rsplit(".", 1)[0]
MAX_BYTES = 4_990_000
TALL_DENDROGRAM = 24  # With more features than this, it stands beside the other two charts.


def write_report(context: Context, path: Path, request: Request) -> Path:
    request.check(path)
    if path.suffix.lower() in PICTURES:
        write_picture(context, path, request)
        return path
    require_renderer()
    saved, keys = SavedData(request.save_data), request.included_keys()
    outputs = chosen_outputs(context, request.outputs)
    features = chosen_features(context, request.features, len(outputs))
    with ThreadPoolExecutor(1) as aside:
        vega = aside.submit(_vega)
        rows = None if request.rows is None else inputs.read(context, request, outputs, keys, saved)
        reference = None if request.reference is None else inputs.read_reference(context, request, saved)
        start = partial(_start, context, request, rows, outputs, features, saved)
        try:
            draft = start(frozenset())
            parts = _add_figures(draft, request, rows, reference)
        except ForestQLError:  # Another value of an input may give a row that is refused, as by a division by zero.
            if rows is None or not (fixed := inputs_of(context.model)):
                raise
            draft = start(fixed)
            parts = _add_figures(draft, request, rows, reference)
    parts |= {"command": command(context, request, keys, saved.name), "vega": vega.result()}
    page = _page(draft, request, rows, parts)
    saved.write()
    with written_aside(path) as new:
        new.write_text(page, encoding="utf-8")
    return path


def _start(
    context: Context,
    request: Request,
    rows: Rows | None,
    outputs: list[str],
    features: list[str] | None,
    saved: SavedData,
    fixed: frozenset[str],
) -> Draft:
    """Rank the features, since everything else follows that order."""
    stats, averages = frame_of(context, trees.split_stats), None
    if rows is not None:
        averages = frame_of(context, average_contributions, rows.sample.rows, method=request.method, scale="prediction")
    coverage = Coverage(context.model, stats, outputs, sizes_of(stats, averages, outputs), features, fixed)
    words = Vocabulary.read(context, rows.target_names if rows else None)
    draft = Draft(context, coverage, words, saved, Figures(saved))
    if rows is not None and averages is not None:
        RowFigures(draft, rows, request.method).add_averages(averages)
    return draft


def _add_figures(draft: Draft, request: Request, rows: Rows | None, reference: Rows | None) -> dict[str, Any]:
    """Returns the parts of the page that depend on what was added."""
    coverage = draft.coverage
    facts, about = summary.counts(coverage, rows), summary.about_model(coverage)
    model_figures.add_gain(draft, is_main_ranking=rows is None)
    model_figures.add_cutoffs(draft)
    pairs = model_figures.add_interactions(draft)
    if rows is None:
        if coverage.used:
            findings.add_from_trees(draft)
        findings.add_unused(draft)
        return {"facts": facts, "about": about + summary.about_labels(coverage), "pairs": [], "metrics": []}
    adding = RowFigures(draft, rows, request.method)
    adding.add_dots()
    if coverage.varied:
        findings.add_from_curves(draft, rows, adding.add_dependence())
    findings.add_unused(draft)
    adding.add_surfaces(pairs)
    adding.add_dendrogram()
    adding.add_waterfall()
    metrics = []
    if rows.columns.targets:
        adding.add_permutation()
    if rows.columns.targets and not review_figures.can_review(draft):
        about.append("There is no review, since this model gives a score that cannot be compared with the true values.")
    elif rows.columns.targets:
        facts |= review_figures.add_performance(draft, rows)
        metrics = review_figures.add_segments(draft, rows)
        review_figures.add_weak_segments(draft, rows)
    if reference is not None:
        review_figures.add_stability(draft, reference, rows)
    if rows.columns.targets or reference is not None:
        review_figures.add_monotonicity(draft, rows)
    titles = dict(zip(draft.words.titles, shortened(draft.words.titles.values(), 30), strict=True))
    return {
        "facts": facts,
        "about": about + summary.about_rows(draft, rows, request.method),
        "pairs": [" and ".join(titles[name] for name in pair) for pair in pairs],
        "metrics": metrics,
    }


def _page(draft: Draft, request: Request, rows: Rows | None, parts: dict[str, Any]) -> str:
    """The rows of the picker come last, and take the room that is left."""
    coverage, words = draft.coverage, draft.words
    indexes = {name: index for index, name in enumerate(coverage.features)}
    packed = draft.figures.packed(
        outputs=coverage.outputs,
        features=coverage.features,
        titles=[words.titles[name] for name in coverage.features],
        unused=[index for name, index in indexes.items() if name not in coverage.used],
        rankings=[[indexes[name] for name in coverage.ranking(each) if name in indexes] for each in coverage.outputs],
        n_rows=rows.n_rows if rows else 0,
    )
    template = jinja2.Template(_asset("page.html"), autoescape=True)
    parts |= {
        "title": request.title or f"Inside the {short(draft.model, 60)} model",
        "date": date.today(),
        "lead": summary.lead(draft, rows),
        "outputs": summary.output_names(draft),
        "output_word": "Target" if coverage.info["task"] == "regression" else "Class",
        "is_tall": coverage.info["n_features"] > TALL_DENDROGRAM,
        "firsts": draft.figures.firsts,
        "packed": packed,
        "css": _asset("page.css"),
        "script": "\n".join(map(_asset, ["charts.js", "waterfall.js", "page.js"])),
    }
    page = template.render(parts)
    if rows is None:
        return page
    picker = RowPicker(words, coverage.outputs, request.method, coverage.withheld)
    return template.render(parts, rows=picker.packed(rows.kept, MAX_BYTES - len(page.encode())))


@cache
def _vega() -> str:
    """The JavaScript that draws the charts. Bundling it takes a second or two."""
    return vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]


def _asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")
