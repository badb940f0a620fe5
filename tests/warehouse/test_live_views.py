"""Views that publish keeps over a table in a real PostgreSQL."""

import itertools
import signal

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import deliveries
import warehouses
import zoo
from forestql import ForestQLError
from forestql.publishing.postgres_login import in_transaction
from forestql.publishing.postgres_statements import Statements

VIEWS = [f"fql.trips_late_{result}" for result in ("scores", "explanations", "reasons")]
PUBLISH = """
import forestql, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
forestql.connect(sys.argv[1], read_only=True).publish(sys.argv[2])
"""
db, original = deliveries.db, deliveries.original


@pytest.fixture(scope="module")
def server(need):
    with warehouses.started("postgres", need) as engine:
        engine.run("create role analyst")
        yield engine


@pytest.fixture
def postgres(server):
    server.run("reset role; reset enable_seqscan; drop schema if exists fql, public cascade; create schema public")
    server.load("trips", deliveries.trips(20).rename(columns={"stops": "STOPS"}).assign(region="north"))
    return server


def publish(db, postgres, **options):
    return db.publish(postgres.url, views_over="public.trips", key="id", **options)


def views(postgres):
    return set(postgres.run("select 'fql.' || viewname as name from pg_views where schemaname = 'fql'").name)


def test_a_new_row_is_explained_at_once(db, postgres):
    assert list(publish(db, postgres, keep="region").published[-3:]) == VIEWS
    postgres.run("insert into trips values (777, 1500, 4, 'south')")
    row = pd.DataFrame({"id": [777], "distance": [1500.0], "stops": [4], "region": ["south"]})
    scores, explanations, reasons = (postgres.run(f"select * from {view} where row_key = 777") for view in VIEWS)
    zoo.assert_same_rows(scores, db["late"].predict(row, "id", keep="region"))
    zoo.assert_same_rows(explanations, db["late"].explain(row, "id", keep="region"))
    expected = db["late"].reasons(db["late"].explain(row, "id"))
    zoo.assert_same_rows(reasons.drop(columns="period"), expected.drop(columns="period").assign(region="south"))

    db["late"].annotate(pd.DataFrame({"feature": ["distance", "stops"], "group": "The route", "unit": ["km", None]}))
    db.publish(postgres.url)
    [sentence] = postgres.run(f"select sentence from {VIEWS[2]} where row_key = 777").sentence
    assert sentence.startswith("The route: distance of 1500 km, with related features, adds ")


def test_labels_match_in_padded_and_decimal_columns(db, postgres):
    rows = pd.DataFrame({"sale": ["WD ", "New"] * 8 + ["WD ", "AB ", "WD ", "New"], "rate": [0.5] * 19 + [0.1]})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor(max_depth=1))
    forest = db.add(model.fit(rows, [9, 0] * 10), "price")
    postgres.run("create table sales (id integer, sale char(3), rate numeric(6, 2))")
    postgres.run("insert into sales values (17, 'AB ', 0.5), (18, 'WD ', 0.5), (19, 'New', 0.1), (20, 'Con', 0.2)")
    db.publish(postgres.url, views_over="sales", key="id", model="price")
    expected = forest.explain(pd.concat([rows[17:], pd.DataFrame({"sale": "Con", "rate": 0.2}, [20])]))
    found = postgres.run("table fql.sales_price_explanations")
    assert found.value_text[found.is_unseen.isna()].str.strip().isin(["AB", "Con", "New", "0.50", "0.10", "0.20"]).all()
    zoo.assert_same_rows(*(each.drop(columns=["value_text", "is_unseen"]) for each in (found, expected)))


def test_a_filter_on_the_key_reaches_the_tables_index(db, postgres):
    db["late"].annotate(pd.DataFrame({"feature": ["distance", "stops"], "group": "The route"}))
    publish(db, postgres)
    postgres.run("create index on trips (id); set enable_seqscan = off")
    for view in VIEWS:
        assert "Index Cond: (id = 7)" in "".join(
            postgres.run(f"explain select * from {view} where row_key = 7").iloc[:, 0]
        )


def test_the_planner_has_no_reason_or_way_to_compile_the_trees(db, postgres):
    def nodes(plan):
        return [plan, *(node for child in plan.get("Plans", []) for node in nodes(child))]

    publish(db, postgres)
    postgres.run("analyze trips")
    for kind, inline in itertools.product(["predict", "explain"], [True, False]):
        query = db["late"].to_sql(kind, "trips", "id", dialect="postgres", inline=inline, columns={"stops": "STOPS"})
        plan = postgres.run(f"explain (format json) {query}").iloc[0, 0][0]["Plan"]
        assert plan["Total Cost"] < plan["Plan Rows"] == 20 * {"predict": 1, "explain": 3}[kind]
        # Without a subplan, PostgreSQL would also prepare the trees anew for each row, which is 100 times as slow.
        in_values = [node["Plans"][0] for node in nodes(plan) if node["Node Type"] == "Values Scan"]
        assert [node["Parent Relationship"] for node in in_values] == ["SubPlan"] * inline


def test_every_type_of_text_is_checked_even_if_no_score_is_read(db, postgres):
    postgres.run("create domain code as text; create table typed (id integer, distance code, stops char(3))")
    postgres.run("insert into typed values (1, '1500', '4'), (2, 'far', '4'), (3, '1500', 'two')")
    db.publish(postgres.url, views_over="typed", key="id")
    expected = db["late"].predict(pd.DataFrame({"id": [1], "distance": [1500], "stops": [4]}), "id")
    zoo.assert_same_rows(postgres.run("select * from fql.typed_late_scores where row_key = 1"), expected)
    for key, column in [(2, "distance"), (3, "stops")]:
        with pytest.raises(Exception, match=f"'{column}' must hold numbers"):
            postgres.run(f"select count(*) from fql.typed_late_scores where row_key = {key}")


def test_any_later_publish_brings_the_views_up_to_date(db, postgres):
    publish(db, postgres)
    postgres.run(f"create view dashboard as select * from {VIEWS[0]}; alter table trips rename to journeys")
    postgres.run(f"grant usage on schema fql to analyst; grant select on {VIEWS[0]}, journeys to analyst")
    retrained = db.add(deliveries.model(seed=1), "late", replace=True)
    db.publish(postgres.url)
    expected = retrained.predict(deliveries.trips(20), "id")
    zoo.assert_same_rows(postgres.run("table dashboard"), expected)
    postgres.run("set role analyst")
    zoo.assert_same_rows(postgres.run(f"table {VIEWS[0]}"), expected)


def test_views_do_not_get_round_the_tables_grants(db, postgres):
    publish(db, postgres, keep="region")
    postgres.run("grant usage on schema fql to analyst; grant select on all tables in schema fql to analyst")
    publish(db, postgres)  # With other columns, so that the views are made anew.
    postgres.run("set role analyst")
    for view in VIEWS:
        with pytest.raises(Exception, match="permission denied for table trips"):
            postgres.run(f"table {view}")


def test_a_model_that_the_table_cannot_feed_publishes_nothing(db, postgres):
    publish(db, postgres)
    before = postgres.run("select model_id from fql.models").model_id[0]
    db.add(deliveries.model(), "late", feature_names=["distance", "halts"], replace=True)
    with pytest.raises(ForestQLError, match=r"trips_late_\* over trips. The rows have no column 'halts'"):
        db.publish(postgres.url)
    assert postgres.run(f"select model_id from fql.models union select model_id from {VIEWS[0]}").values == [[before]]


def test_a_column_of_the_wrong_type_is_named(db, postgres):
    postgres.run("alter table trips alter distance type date using current_date")
    with pytest.raises(ForestQLError, match="'distance' must hold numbers, but its type is date"):
        publish(db, postgres)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_publish_stopped_at_its_views_changes_nothing_and_blocks_nobody(db, postgres, tmp_path, how):
    publish(db, postgres)
    before = postgres.run(state := f"select model_id from fql.models union select model_id from {VIEWS[0]}")
    db.add(deliveries.model(seed=1), "late", replace=True)
    db.close()
    waiting = "select pid from pg_locks where not granted"
    store = tmp_path / "store.duckdb"
    with postgres.connection.transaction(), deliveries.python(PUBLISH, store, postgres.url) as publisher:
        postgres.run(f"table {VIEWS[2]}")
        deliveries.wait_until(lambda: len(postgres.run(waiting)))
        publisher.send_signal(how)
        message = publisher.communicate(timeout=10)[1]
        deliveries.wait_until(lambda: postgres.run(waiting).empty, seconds=10)
    assert message.endswith("KeyboardInterrupt\n") == (how == signal.SIGINT)
    assert postgres.run(state).equals(before)


def test_a_lost_connection_is_reported_without_the_views_query(postgres):
    with pytest.raises(ForestQLError, match=r"(?s)due to administrator command.*Nothing was published") as caught:
        in_transaction(
            postgres.url, lambda cursor: Statements(cursor).run_all("select pg_terminate_backend(pg_backend_pid())")
        )
    assert "pg_backend_pid" not in str(caught.value)


def test_views_go_with_their_model_and_stay_dropped(db, postgres):
    db.add(deliveries.model(), "other")
    for name in db:
        publish(db, postgres, model=name)
    postgres.run(f"drop view {', '.join(VIEWS)}")
    db.remove("other")
    db.publish(postgres.url)
    assert views(postgres) == set()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views_over": "trips"}, "both a table and its key"),
        ({"views_over": "absent", "key": "id"}, 'no table or view "absent"'),
        ({"views_over": "trips", "key": "ID2"}, "no column 'ID2'"),
        ({"views_over": "trips", "key": "id", "scale": "odds"}, "no scale 'odds'"),
    ],
)
def test_mistakes_are_named_and_publish_nothing(db, postgres, options, message):
    with pytest.raises(ForestQLError, match=message):
        db.publish(postgres.url, **options)
    assert postgres.run("select * from pg_namespace where nspname = 'fql'").empty
