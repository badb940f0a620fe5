"""Charts as files that need no network."""

from pathlib import Path

from forestql.charts.picture import Chart


def save(chart: Chart, path: Path) -> None:
    """As .png, .svg or .html."""
    kind = path.suffix.lower().removeprefix(".")
    options: dict = {"png": {"scale_factor": 2}, "html": {"inline": True, "embed_options": {"actions": False}}}
    chart.save(path, format=kind, **options.get(kind, {}))  # type: ignore[arg-type]
