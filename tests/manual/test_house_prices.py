"""The example runs on the real data, and finds what is known of it."""

import runpy
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "house_prices.py"


def test_the_example_runs_from_start_to_end(data, capsys):
    runpy.run_path(str(EXAMPLE))["main"](data, None)
    importance, redundancy, *rest = capsys.readouterr().out.strip().split("\n\n")
    assert {line.split()[0] for line in importance.splitlines()[2:4]} == {"OverallQual", "GrLivArea"}
    assert {"GarageCars", "GarageArea"} <= set(redundancy.split())
    assert len(rest) == 6
