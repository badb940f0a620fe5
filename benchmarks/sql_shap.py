"""SHAP in SQL, from a plain read-only client. Usage: python benchmarks/sql_shap.py [part ...]

Both sides get one thread, since SQL has no more for so few rows.
"""

from harness import compare, news, news_forest, news_rows, run, seconds
from sql import client


def explain(connection, size, clause=""):
    """Seconds to fetch the whole result as Arrow."""
    connection.execute("set threads = 1")
    query = f"from fql.explain('model', 'rows_{size}', 'id', method := 'shap') {clause}"
    return seconds(lambda: connection.cursor().sql(query).to_arrow_table())


def one_row():
    import shap

    model, rows = news_forest("deep"), news_rows(39_000)
    connection = client("deep", model, rows, [1_000_000])
    theirs = seconds(lambda: shap.TreeExplainer(model).shap_values(rows[776:777]))
    ours = explain(connection, 1_000_000, "where row_key = 777")
    compare("SHAP for one key of 1,000,000, deep", "shap, with building its explainer", theirs, ours, 1 / 3)


def many_rows():
    import xgboost

    model, rows = xgboost.XGBClassifier(n_estimators=100, max_depth=6, n_jobs=1).fit(*news()), news_rows(1_000)
    connection = client("xgboost", model, rows, [1_000])
    connection.execute("set memory_limit = '1GB'")
    theirs = seconds(lambda: model.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True))
    compare("SHAP for 1,000 rows, XGBoost of depth 6", "`pred_contribs`", theirs, explain(connection, 1_000), 1 / 10)


if __name__ == "__main__":
    run(one_row, many_rows)
