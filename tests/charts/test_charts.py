import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forestql
import pictures
import zoo
from forestql import ForestQLError, chart
from forestql.charts.choosing import KINDS
from forestql.charts.saving import save
from forestql.charts.words import distinct_numbers, number, percent, points, shortened, with_scale
from forestql_sql import meanings, relations
from forestql_sql import results as results_of_python
from pictures import marks, svg_texts

PUBLIC = [relation for relation in relations() if relation.is_public]


@pytest.fixture(scope="module")
def trips():
    with forestql.connect() as db:
        model, rows, _ = zoo.fitted("forest")
        yield db.add(model), rows


@pytest.fixture(scope="module")
def results():
    """One for each kind of chart, from a model whose names would break careless HTML, SVG or Vega."""
    model, rows = pictures.awkward()
    with forestql.connect() as db:
        forest, tag = db.add(model), pictures.TAG
        explained = forest.explain(rows[:20], "the id")
        drift = forest.drift(explained, forest.explain(rows[20:40], "the id"))
        return {
            "thresholds": forest.threshold_histogram(tag),
            "labels": forest.label_histogram("kind"),
            "beeswarm": explained,
            "waterfall": explained[explained.row_key == "<i>'3"],
            "contribution": explained[explained.feature == tag],
            "drivers": forest.drivers(explained, rows, "the id", segment="kind"),
            "drift": drift,
            "trend": pd.concat([drift.assign(period=period) for period in pictures.LABELS], ignore_index=True),
            "compare": forest.compare(forest),
            "compare_runs": forest.compare_runs(explained, explained),
            "rules": forest.rules(rows, "truth", top=12, output=pictures.CLASSES[0]),
            "flips": forest.flips(rows[:40], "the id"),
            "average_contributions": forest.average_contributions(rows, by="kind"),
            "dependence_surface": forest.dependence_surface(rows, tag, "kind", points=4),
            "partial_dependence": forest.partial_dependence(rows, tag, points=5, ice=5),
            "permutation_importance": forest.permutation_importance(rows, "truth", 2),
            "split_stats": forest.split_stats(),
            "feature_dendrogram": forest.feature_dendrogram(rows),
            "feature_correlations": forest.feature_correlations(rows),
            "interactions": forest.interactions(),
            "interaction_strength": forest.interaction_strength(rows, 15, sample=10),
            "monotonicity": forest.monotonicity(rows=rows[:20]),
            **pictures.reviews(forest, rows, "truth", "kind", tag),
        }


@pytest.mark.parametrize("kind", KINDS)
def test_each_result_gets_its_chart_and_names_stay_text(results, kind, tmp_path):
    result = results[kind]
    output = pictures.CLASSES[0] if "output" in result else None
    drawn = chart(result, output=output)
    assert drawn.title == chart(result, kind, output=output).title
    drawn.save(tmp_path / "chart.svg")
    texts = " ".join(svg_texts(tmp_path / "chart.svg")).replace("\N{WORD JOINER}", "")
    expected = {"labels": pictures.LABELS[:2], "rules": ["a.b[0]", "価格"]} | dict.fromkeys(
        ["thresholds", "contribution", "dependence_surface", "partial_dependence"], pictures.NUMBERS[:1]
    )
    expected |= {
        "performance": pictures.LABELS[:2],
        "scorecard": ["AUC"],
        "calibration": ["Mean"],
        "shift": [pictures.TAG],
    }
    expected["weak_segments"] = pictures.NUMBERS[:1]
    assert all(name in texts for name in expected.get(kind, pictures.NUMBERS))
    spec = drawn.to_json(validate=False)  # What a notebook or an HTML file puts in a <script>.
    assert "</" not in spec
    assert "<!--" not in spec


def test_a_histogram_draws_far_out_bins_as_wide_as_the_rest_and_missing_values_apart():
    edges = pd.DataFrame({"low": [-900, 1, 2, 3, np.nan], "high": [1, 2, 3, 5000, np.nan], "weight": [1, 2, 3, 4, 10]})
    drawn = chart(edges.assign(feature="x", chirality="greater"))
    bars = marks(drawn)
    assert list(bars.part) == ["bin"] * 4 + ["missing"]
    np.testing.assert_allclose(bars[["left", "right"]][:4], [[0, 1], [1, 2], [2, 3], [3, 4]], atol=1e-6)
    np.testing.assert_allclose(bars.share, [0.05, 0.1, 0.15, 0.2, 0.5])
    assert "900 and 5000" in " ".join(drawn.title.subtitle)


def test_a_waterfall_ends_at_the_prediction_with_missing_values_named_and_small_steps_gathered(trips):
    forest, rows = trips
    row = rows[rows.load.isna()][:1]
    explained = forest.explain(row)
    assert "load = missing" in set(marks(chart(explained)).name)
    steps = marks(chart(explained, top=2))
    assert list(steps.name[[0, 3, 4]]) == ["Baseline", "2 other features", "Prediction"]
    assert steps.end.iloc[-1] == pytest.approx(zoo.fitted("forest").model.predict_proba(row)[0, 1])
    np.testing.assert_allclose(steps.start[1:], steps.end[:-1])


def test_sets_stand_side_by_side(trips):
    forest, rows = trips
    sets = {"train": forest.average_contributions(rows[:300]), "valid": forest.average_contributions(rows[300:])}
    bars = marks(chart(sets))
    valid = bars[bars.set.str.endswith("valid (100 rows)")]
    np.testing.assert_allclose(valid["mean"], sets["valid"]["mean"])
    assert len(bars) == 2 * len(valid)


def test_dependence_shows_the_mean_of_all_rows_some_of_their_lines_and_their_spread(trips):
    forest, rows = trips
    drawn = marks(chart(forest.partial_dependence(rows, "stops", ice=True), rows=rows))
    model = zoo.fitted("forest").model
    brute = [model.predict_proba(rows.assign(stops=stops))[:, 1].mean() for stops in range(6)]
    np.testing.assert_allclose(drawn[drawn.part == "mean"].prediction, brute)
    assert drawn[drawn.part == "ice"].set.nunique() == 40
    counts = np.bincount(rows.stops)
    np.testing.assert_allclose(drawn[drawn.part == "spread"].height, counts / counts.max())


def test_the_spread_covers_any_range(trips):
    forest, rows = trips
    for high in np.linspace(0.1, 3, 30):
        drawn = marks(chart(forest.partial_dependence(rows, "load", [-0.7, high]), rows=rows))
        assert drawn[drawn.part == "spread"].right.max() == pytest.approx(high)


def test_an_exact_curve_is_flat_between_boundaries(trips):
    forest, rows = trips
    steps = forest.partial_dependence(rows, "stops", exact=True)
    line = marks(chart(steps)).query("part == 'mean'")
    np.testing.assert_allclose(line.prediction, steps.prediction.repeat(2))
    np.testing.assert_allclose(line.value[1:-1], steps.high[:-1].repeat(2))


def test_sampling_and_scale_are_labelled(trips):
    forest, rows = trips
    drawn = chart(forest.explain(pd.concat([rows] * 2, ignore_index=True)))
    assert len(marks(drawn)) == 500 * 4
    assert "500 of 800 rows, drawn at random" in " ".join(drawn.title.subtitle)
    assert "Contribution (percentage points, path method)" in drawn.to_json(validate=False)


def test_each_output_gets_a_panel(results):
    titles = [panel.title.text for panel in chart(results["labels"]).vconcat]
    assert len(titles) == 3
    assert "Labels of kind, output 猫" in titles


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        ("labels", {"kind": "pie"}, "no chart 'pie'"),
        ("labels", {"kind": "waterfall"}, "needs the columns 'row_key'"),
        ("labels", {"output": "dog"}, "no output 'dog'"),
        ("labels", {"row": 1}, "no column 'row_key'"),
        ("labels", {"top": 0}, "top must be"),
        ("thresholds", {"top": 3}, "top= does not apply"),
        ("beeswarm", {"kind": "waterfall"}, "60 charts"),
        ("contribution", {"kind": "waterfall", "row": "<i>'3"}, "baseline"),
        ("partial_dependence", {"rows": pd.DataFrame()}, "rows= must be"),
    ],
)
def test_a_bad_request_is_named(results, result, options, message):
    with pytest.raises(ForestQLError, match=message):
        chart(results[result], **options)


def test_what_cannot_be_drawn_is_named(results):
    for result, message in (
        (pd.DataFrame({"a": [1]}), "No chart suits"),
        (results["labels"][:0], "no rows"),
        ([], "list"),
    ):
        with pytest.raises(ForestQLError, match=message):
            chart(result)


def test_a_result_with_no_chart_of_its_own_is_refused(db):
    model, rows, _ = zoo.fitted("pipeline")
    forest, rows = db.add(model, "m"), rows[:60].assign(id=range(60))
    forest.explain(rows, "id", into="why")
    for result in [
        forest.predict(rows),
        forest.splits(),
        forest.redundant_features(rows, threshold=0.01),
        forest.shap_interactions(rows[:2]),
        db.sql("from fql.reasons('why')"),
    ]:
        assert len(result)
        with pytest.raises(ForestQLError, match=r"No chart suits|would misread it"):
            chart(result)
    with pytest.raises(ForestQLError, match="would misread it"):
        chart(forest.flips(rows, "id", features=["distance"]), "partial_dependence")
    chart(forest.explain(rows.assign(rank=1), "id", keep=["rank"]))
    chart(forest.average_contributions(rows.assign(segment="a"), by="segment"))


DRAWN = {"drift_within", *(kind.source for kind in KINDS.values())}


@pytest.mark.parametrize("name", sorted({*results_of_python(), *(each.name[4:] for each in PUBLIC)} - DRAWN))
def test_no_documented_result_is_drawn_as_another(name):
    result = pd.DataFrame({column: [1.0] for column in meanings(name)})
    for kind in [None, *KINDS]:
        with pytest.raises(ForestQLError, match=r"No chart suits|would misread it|needs the columns"):
            chart(result, kind)


@pytest.mark.parametrize(("name", "title"), [("hist", "log-odds"), ("hist three", "raw score")])
def test_only_a_logistic_score_is_called_log_odds(name, title):
    assert with_scale("Total", zoo.added(name).explain(zoo.fitted(name).rows[:1])) == f"Total ({title}, path method)"


def test_close_numbers_get_the_digits_that_tell_them_apart():
    assert distinct_numbers([40.7012, 40.7024, np.nan]) == ["40.701", "40.702", "missing"]


def test_a_chart_never_replaces_data_and_a_failed_one_replaces_nothing(results, tmp_path):
    drawn = chart(results["split_stats"])
    forestql.connect(tmp_path / "store.svg").close()
    (tmp_path / "rows.csv").write_text("a\n1\n")
    (tmp_path / "link.svg").symlink_to(tmp_path / "rows.csv")
    (tmp_path / "old.svg").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, message in [("store.svg", "a DuckDB database"), ("link.svg", "a link to")]:
        with pytest.raises(ForestQLError, match=message):
            save(drawn, tmp_path / name)

    class Failing:
        def save(self, path, **_):
            path.write_text("half")
            raise OSError("No space left on device")

    with pytest.raises(ForestQLError, match="No space"):
        save(Failing(), tmp_path / "old.svg")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_numbers_are_written_as_people_write_them():
    values = [1999, 180921.2, 0.012345, -0.5, 0, 1e-9, np.nan]
    assert list(map(number, values)) == ["1999", "180,921", "0.0123", "\N{MINUS SIGN}0.5", "0", "1e-09", "missing"]


def test_a_probability_is_written_as_in_sql(trips):
    shares = np.r_[0, 1, 0.1, 0.9, 0.995, 0.01, 1e-9, np.random.default_rng(0).beta(0.2, 0.2, 300)]
    texts = trips[0]._session.run(
        "select fql_private.percent(p), fql_private.amount(p, 'probability', null, null) "
        "from (select unnest(?::double[]) as p)",
        shares.tolist(),
    )
    assert [percent(share) for share in shares] == [text for text, _ in texts]
    assert [points(share) for share in shares[7:] if share > 1e-6] == [
        f"+{text}" for share, (_, text) in zip(shares[7:], texts[7:], strict=True) if share > 1e-6
    ]
    assert list(map(percent, [0.2312, 0.9951, 0.00134, 0.1, 1])) == ["23%", "99.51%", "0.13%", "10%", "100%"]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(["a", "b_", "…", "long_" * 5]), max_size=7).map("".join)), st.integers(8, 40))
def test_shortened_names_stay_distinct(names, length):
    texts = shortened(names, length)
    assert len(set(texts)) == len(set(names)) == len(set(zip(names, texts, strict=True)))


def test_a_shortened_name_keeps_the_word_that_differs():
    names = [f"number_of_support_tickets_{word}_in_the_last_90_days" for word in ("opened", "closed")]
    assert shortened(names, 30) == ["number_of_…opened_in_the_last…", "number_of_…closed_in_the_last…"]


@pytest.mark.parametrize("name", ["lightgbm", "hist poisson"])
def test_a_waterfall_of_scores_names_the_prediction(name):
    model, rows, _ = zoo.fitted(name)
    drawn = chart(zoo.added(name).explain(rows[:1]))
    text = percent(model.predict_proba(rows)[0, 1]) if name == "lightgbm" else number(model.predict(rows)[0])
    assert drawn.title.text.startswith(f"Why row 0 gets {text}")
    assert marks(drawn).text.iloc[-1].startswith(f"{text} (score ")


def test_out_saves_a_chart(run, tmp_path):
    store = str(tmp_path / "store.duckdb")
    with forestql.connect(store) as db:
        db.add(zoo.fitted("forest").model)
    for command, name, start in (
        (["thresholds", store, "distance"], "a.PNG", b"\x89PNG"),
        (["sql", store, "from fql.split_stats"], "b.svg", b"<svg"),
        (["splits", store], "c.html", b"<!DOCTYPE"),
    ):
        run([*command, "--out", name])
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "<script src" not in (tmp_path / "c.html").read_text(encoding="utf-8")


def test_altair_loads_only_for_a_chart():
    check = "import sys, forestql_cli.app; sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_row_whose_search_was_cut_short_is_not_drawn_as_a_flip():
    found = zoo.added("forest").flips(zoo.fitted("forest").rows[:10])
    undecided = found[:1].assign(row_key=-1, feature=None, option=0, n_changes=0)
    words = " ".join(chart(pd.concat([found, undecided])).to_dict()["title"]["subtitle"])
    assert f"Of the {found.row_key.nunique()} rows" in words
    assert "cut short for 1 other row." in words
    with pytest.raises(ForestQLError, match="cut short"):
        chart(undecided)
