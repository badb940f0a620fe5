"""A whole command against a whole script, each in a new process. Usage: python benchmarks/cold_start.py"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import forestql
from harness import compare, news_forest, news_rows, run, seconds

SCRIPT = """
import pickle, sys
import pandas as pd
import shap

model, rows = pickle.load(open("model.pickle", "rb")), pd.read_csv("rows.csv", index_col="id")
values = shap.TreeExplainer(model).shap_values(rows, approximate=sys.argv[1] == "path", check_additivity=False)
pd.DataFrame(values[..., 1], rows.index, rows.columns).stack().to_csv("theirs.csv")
"""
COMMAND = "-m forestql_cli explain store.duckdb rows.csv --key id --out ours.csv --replace --method"


def cold_start() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        news_rows(1_000).to_csv(folder / "rows.csv", index_label="id")
        (folder / "model.pickle").write_bytes(pickle.dumps(news_forest("shallow")))
        with forestql.connect(folder / "store.duckdb") as db:
            db.add(news_forest("shallow"))

        def start(*words: str) -> None:
            subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)

        for method in ("path", "shap"):
            start(*COMMAND.split(), method)  # This compiles the kernels, once for each machine.
            theirs = seconds(lambda: start("-c", SCRIPT, method), 5)
            ours = seconds(lambda: start(*COMMAND.split(), method), 5)
            found = pd.read_csv(folder / "ours.csv").query("feature != '(baseline)'").contribution.to_numpy()
            assert abs(found - pd.read_csv(folder / "theirs.csv").iloc[:, -1]).max() < 1e-6
            compare(f"`forestql explain --method {method}`, 1,000 rows", "a script with shap", theirs, ours, 2)


if __name__ == "__main__":
    run(cold_start)
