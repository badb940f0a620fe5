"""Each inspection command gives what its method gives."""

import json

import pytest

import forestql
import zoo


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspection")
    model, rows, target = zoo.fitted("pipeline")
    rows.assign(late=target, id=rows.index + 10).head(100).to_csv(folder / "rows.csv", index=False)
    with forestql.connect(folder / "store.duckdb") as db:
        db.add(model, "m")
    return folder


def arguments(folder, line):
    command, *words = (str(folder / "rows.csv") if word == "ROWS" else word for word in line.split())
    return [command, str(folder / "store.duckdb"), *words, "--format", "json"]


@pytest.mark.parametrize(
    ("line", "method", "options"),
    [
        ("dependence ROWS --points 3 --by gate", "partial_dependence", {"points": 3, "by": "gate"}),
        (
            "dependence ROWS --grid load=1.5, --grid carrier=EV,AA",
            "partial_dependence",
            {"grid": {"load": [1.5, None], "carrier": ["EV", "AA"]}},
        ),
        (
            "dependence ROWS --feature carrier --exact --sample 2 --key id",
            "partial_dependence",
            {"features": "carrier", "exact": True, "ice": 2, "key": "id"},
        ),
        (
            "dependence ROWS --feature stops --against gate",
            "dependence_surface",
            {"feature": "stops", "other_feature": "gate"},
        ),
        (
            "importance ROWS --target late --metric auc --group trip=stops,distance --seed 3",
            "permutation_importance",
            {"target": "late", "metric": "auc", "groups": {"trip": ["stops", "distance"]}, "seed": 3},
        ),
        ("features ROWS --threshold 0.05", "redundant_features", {"threshold": 0.05}),
        ("features ROWS --show correlations", "feature_correlations", {}),
        ("features ROWS --show dendrogram --linkage single", "feature_dendrogram", {"linkage": "single"}),
        ("features --show interactions", "interactions", {}),
        ("features ROWS --show strength --pairs 2", "interaction_strength", {"pairs": 2}),
        (
            "features ROWS --show strength --feature load --feature gate",
            "interaction_strength",
            {"pairs": ["load", "gate"]},
        ),
        ("clusters ROWS --count 2", "row_clusters", {"n_clusters": 2}),
        ("clusters ROWS --members --key id", "row_clusters", {"members": True, "key": "id"}),
        ("clusters ROWS --similar 2 --among ROWS", "similar_rows", {"k": 2, "among": "ROWS"}),
    ],
)
def test_commands_equal_their_methods(run, folder, line, method, options):
    options = options | ({"rows": "ROWS"} if "ROWS" in line else {})
    options = {name: folder / "rows.csv" if value == "ROWS" else value for name, value in options.items()}
    with forestql.connect(folder / "store.duckdb", read_only=True) as db:
        expected = getattr(db["m"], method)(**options)
    assert expected.attrs["kind"] == method
    assert len(expected)
    records = expected.astype(object).where(expected.notna(), None).to_dict("records")
    assert json.loads(run(arguments(folder, line))) == [pytest.approx(record) for record in records]


def test_a_result_can_be_stored(run, folder):
    (row,) = json.loads(run(arguments(folder, "importance ROWS --target late --into shuffled")))
    assert (row["table_name"], row["method"], row["n_rows"]) == ("shuffled", "permutation_importance", 100)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dependence ROWS --against gate", "exactly one --feature"),
        ("dependence ROWS --feature load --against gate --ice", "--ice does not go with --against"),
        ("dependence ROWS --grid 1,2", "--grid takes a name"),
        ("features", "needs DATA"),
        ("features ROWS --show interactions", "use --show strength"),
        ("features ROWS --show dendrogram --threshold 0.5", "--threshold does not go with --show dendrogram"),
        ("clusters ROWS --similar 2 --count 3", "--count does not go with"),
    ],
)
def test_options_that_clash_are_named(run, folder, line, message):
    assert message in run(arguments(folder, line), fails=True)
