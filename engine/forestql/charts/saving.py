"""Charts and reports as files that need no network."""

import subprocess
import sys
from pathlib import Path

from forestql.charts.picture import Chart
from forestql.duck.atomic_files import require_writable, written_aside
from forestql.errors import ForestQLError

PARQUET_SIGNATURE = b"PAR1"
PNG_SCALE = 2
START_RENDERER = """
import resource, vl_convert
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
vl_convert.vega_to_svg({})
"""


def save(chart: Chart, path: Path) -> None:
    """Save a chart as a .png, .svg or .html file."""
    require_savable(path)
    kind = path.suffix.lower().removeprefix(".")
    options: dict = {"png": {"scale_factor": PNG_SCALE}, "html": {"inline": True, "embed_options": {"actions": False}}}
    with written_aside(path) as new:
        chart.save(new, format=kind, **options.get(kind, {}))  # type: ignore[arg-type]


def require_savable(path: Path) -> None:
    """A picture may replace an earlier picture, but no store or data file, whatever its name."""
    require_writable(path)
    if path.is_file():
        if (target := path.resolve()).suffix.lower() != path.suffix.lower():
            raise ForestQLError(f"Cannot write {path}: it is a link to {target}. Choose another file.")
        with path.open("rb") as file:
            if file.read(4) == PARQUET_SIGNATURE:
                raise ForestQLError(f"Cannot write {path}: it is a Parquet file. Choose another file.")
    require_renderer()


def require_renderer() -> None:
    """Vega runs in V8, which aborts the process if it cannot reserve its address space. So a child tries first."""
    if sys.platform == "win32":
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return
    if subprocess.run([sys.executable, "-c", START_RENDERER], capture_output=True, check=False).returncode:
        raise ForestQLError(
            f"Charts cannot be drawn with virtual memory limited to {limit / 1e9:,.0f} GB: the renderer reserves far "
            "more address space than it uses. Run `ulimit -v unlimited`, or draw them on another machine."
        )
