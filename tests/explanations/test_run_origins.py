"""Results say what produced them, so a copy is checked as a stored run is."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import forestql
import zoo
from forestql import ForestQLError
from forestql_cli.terminal import print_table

LONG = "row_key, output, feature, value, value_text, contribution"
CARS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["model", "scale", "age"])
ROWS = CARS.assign(id=range(1, 61), half=np.arange(60) % 2)


@pytest.fixture(scope="module")
def store():
    """Each model's run has the model's name. `old` and `old_boosted` are as release 0.1.0 stored them."""
    with forestql.connect() as db:
        db.connection.from_df(ROWS).create("cars")
        for name, kind in {"forest": RandomForestClassifier, "boosted": GradientBoostingClassifier}.items():
            model = kind(n_estimators=3, max_depth=2, random_state=0).fit(CARS, CARS.age + CARS.scale > 0.3)
            db.add(model, name).explain("cars", "id", into=name)
        db["forest"].explain("cars", "id", method="shap", into="by_shap")
        for name, model in {"old": "forest", "old_boosted": "boosted"}.items():
            db[model].explain("cars", "id", into=name)
            for column in ("is_unseen", "model", "model_id", "method", "scale"):
                db.sql(f"alter table {name} drop column {column}")
        db.sql(
            f"""
            create table copied as from boosted;
            create table bare as select {LONG} from boosted;
            create view over_old as from old;
            create view with_kept as select *, row_key % 3 as model, 'card ' || row_key % 2 as method from old;
            create view halves as from forest where row_key <= 30 union all from by_shap where row_key > 30;
            create view partly as from forest where row_key <= 30 union all by name from old where row_key > 30;
            create view outdated as select * replace (model_id || (feature = 'age') as model_id) from forest;
            create view one_bad as from forest union all from forest where row_key = 60;
            """
        )
        yield db


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("from fql.compare_runs('forest', 'copied')", "different scales"),
        ("with c as (from boosted) from fql.compare_rows('forest', 'c')", "different scales"),
        ("from fql.compare_runs('old', 'old_boosted')", "different scales"),
        ("from fql.compare_runs('over_old', 'bare')", "different scales"),
        ("from fql.drift('old', 'by_shap')", "different methods"),
        ("from fql.drivers('halves', 'cars', 'id', 'half')", "different methods"),
        ("from fql.drift_within('halves', 'cars', 'id', 'half', 0, 1)", "different methods"),
        ("from fql.drift('partly', 'forest')", "Only some rows of 'partly'"),
        ("from fql.reasons('outdated') where rank = 9", "from different models"),
        ("select 1 from fql.reasons('one_bad') limit 1", "'60' more than once"),
    ],
)
def test_copies_are_checked(store, query, message):
    with pytest.raises(ForestQLError, match=message):
        store.sql(query)


def test_files_and_frames_without_attrs_are_checked(store, tmp_path):
    store["boosted"].explain(ROWS, "id", into=tmp_path / "why.parquet")
    with pytest.raises(ForestQLError, match="different scales"):
        store.sql("from fql.compare_runs('forest', ?)", [str(tmp_path / "why.parquet")])
    with pytest.raises(ForestQLError, match="different scales"):
        store["forest"].compare_runs("forest", store.sql("from boosted"))
    with pytest.raises(ForestQLError, match="different methods"):
        store["forest"].reasons(store.sql("from halves"))
    with pytest.raises(ForestQLError, match="different methods"):
        store["forest"].drift("forest", store["forest"].explain(ROWS, "id", method="shap").iloc[:, :6])


@pytest.mark.parametrize("run", ["old", "over_old", "with_kept"])
def test_runs_without_the_columns_are_read(store, run):
    """A view over such a run does not say which model or scale it is of, so its sentences name neither."""
    for query in [
        "select output, feature, change, standard_error, missing_change, n_before from fql.drift('{}', 'forest')",
        "select row_key, output, rank, feature, value, contribution from fql.reasons('{}')",
    ]:
        zoo.assert_same_rows(*(store.sql(query.format(each)) for each in (run, "forest")))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("reasons('cars')", "not a long result"),
        ("reasons('forest', k := 0)", "k must be"),
        ("drift('forest', 'cars')", "not a long result"),
        ("drivers('forest', 'cars', 'id', 'nope')", "no column 'nope'"),
        ("drift_within('forest', 'cars', 'nope', 'half', 0, 1)", "no column 'nope'"),
    ],
)
def test_errors_come_when_the_query_is_bound(store, call, message):
    with pytest.raises(duckdb.Error, match=f"forestql: .*{message}"):
        store.connection.execute(f"describe from fql.{call}")


def test_reasons_explain_only_the_row_that_is_asked_for(store):
    """Any other row would be refused, since its age is not a number."""
    store.sql(
        """
        create table one_good as select * replace (case when id = 7 then age::varchar else 'old' end as age) from cars;
        create view live as from fql.explain('forest', 'one_good', 'id');
        """
    )
    expected = store.sql("from fql.reasons('forest', row_key := 7)")
    assert len(expected)
    zoo.assert_same_rows(store.sql("from fql.reasons('live') where row_key = 7"), expected)
    zoo.assert_same_rows(store["forest"].reasons("live", row_key=7), expected)


def test_a_feature_may_have_the_name_of_an_origin_column(store):
    wide, long = store["forest"].explain(ROWS, "id", wide=True), store["forest"].explain(ROWS, "id")
    np.testing.assert_array_equal(wide["scale"], long.contribution[long.feature == "scale"])
    with pytest.raises(ForestQLError, match="keep names 'model', which the result has already"):
        store["forest"].explain(ROWS, "id", keep="model")


def test_charts_are_labelled_from_the_columns(store):
    assert "log-odds, path method" in forestql.chart(store.sql("from copied"), row=7).to_json()
    with pytest.raises(ForestQLError, match="cannot share a chart"):
        forestql.chart(store.sql("from halves"))


def test_the_terminal_says_the_origin_once(store, capsys):
    print_table(store.sql("from boosted where row_key = 7"))
    printed = capsys.readouterr().out
    assert printed.count("log_odds") == 1
    assert "model: boosted" in printed
