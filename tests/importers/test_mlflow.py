"""MLflow's folders and URIs, from a store of local files, and the tags that record where a model came from."""

import os
import sys

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # It is read on import.

import mlflow
import numpy as np
import pytest
from mlflow.models import infer_signature
from typer.testing import CliRunner

import forestql
import zoo
import zoo_catboost
from forestql import ForestQLError
from forestql_cli.app import app

pytestmark = pytest.mark.filterwarnings("ignore")
TREE, ROWS, TARGET = zoo.fitted("tree")
PLAIN = {"pip_requirements": []}  # MLflow would start a process to work them out.
SAFE = PLAIN | {"serialization_format": "skops", "skops_trusted_types": ["sklearn.tree._tree.Tree"]}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "saved"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run that logged a model, which is registered as version 1 of churn, with the alias champion."""
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    with mlflow.start_run() as started:
        mlflow.sklearn.log_model(TREE, name="tree", registered_model_name="churn", **SAFE)
    mlflow.MlflowClient().set_registered_model_alias("churn", "champion", "1")
    return started.info.run_id


def assert_predicts_as(forest, model):
    np.testing.assert_allclose(forest.predict(ROWS).prediction, model.predict_proba(ROWS)[:, 1], atol=1e-6)


def tags(db, name="model"):
    query = "select tags::json::map(varchar, varchar) from fql.models where model = ?"
    return db.connection.execute(query, [name]).fetchone()[0]


@pytest.mark.parametrize(
    ("flavour", "make", "options"),
    [
        ("sklearn", lambda: TREE, SAFE),
        ("xgboost", lambda: zoo.fitted("xgboost").model, PLAIN),
        ("lightgbm", lambda: zoo.lgbm().fit(ROWS, TARGET), PLAIN | {"serialization_format": "skops"}),
        ("catboost", lambda: zoo_catboost.cat().fit(ROWS, TARGET), PLAIN),
    ],
)
def test_a_folder_of_each_flavour(db, folder, flavour, make, options):
    model = make()
    getattr(mlflow, flavour).save_model(model, folder, **options)
    assert_predicts_as(db.add(folder), model)


def test_the_signature_names_columns_that_the_model_does_not(db, folder):
    model = zoo.forest().fit(ROWS.to_numpy(), TARGET)
    mlflow.sklearn.save_model(model, folder, signature=infer_signature(ROWS), **SAFE)
    assert set(db.add(folder).split_stats().feature) == set(ROWS.columns)
    assert set(db.add(folder, "renamed", feature_names=list("abcd")).split_stats().feature) == set("abcd")


@pytest.mark.parametrize("form", ["cloudpickle", "skops"])
def test_a_folders_code_runs_only_with_trust_pickle(db, folder, tmp_path, monkeypatch, form):
    (tmp_path / "own_code.py").write_text("from sklearn import tree\nclass Tree(tree.ExtraTreeClassifier): pass\n")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        model = __import__("own_code").Tree().fit(ROWS, TARGET)
        trusted = {"serialization_format": form, "skops_trusted_types": ["sklearn.tree._tree.Tree", "own_code.Tree"]}
        mlflow.sklearn.save_model(model, folder, code_paths=[tmp_path / "own_code.py"], **PLAIN, **trusted)
    del sys.modules["own_code"]
    for trust in (None, "own_code.Tree"):
        with pytest.raises(ForestQLError, match=r"trust|own_code"):
            db.add(folder, trust=trust)
    assert "own_code" not in sys.modules
    assert_predicts_as(db.add(folder, trust_pickle=True), model)
    assert str(folder / "code") not in sys.path
    del sys.modules["own_code"]


def test_uris_record_the_run_and_the_version(db, run):
    assert_predicts_as(db.add("models:/churn@champion", tags={"owner": "risk", "mlflow_name": "mine"}), TREE)
    expected = {"mlflow_run_id": run, "mlflow_version": "1", "mlflow_name": "mine", "owner": "risk"}
    assert tags(db).items() >= expected.items()
    assert_predicts_as(db.add(f"runs:/{run}/tree", "logged"), TREE)
    assert_predicts_as(db.add(mlflow.pyfunc.load_model("models:/churn/1"), "loaded"), TREE)
    assert tags(db, "logged")["mlflow_run_id"] == tags(db, "loaded")["mlflow_run_id"] == run
    with pytest.raises(ForestQLError, match="MLflow cannot fetch models:/churn/2"):
        db.add("models:/churn/2", "absent")


def test_the_command_names_a_model_as_the_registry_does(run, tmp_path):
    store, add = tmp_path / "store.duckdb", ["add", str(tmp_path / "store.duckdb"), "models:/churn/latest"]
    assert CliRunner().invoke(app, [*add, "--tag", "note=a=b", "--tag", "team=risk"]).exit_code == 0
    with forestql.connect(store) as db:
        assert tags(db, "churn").items() >= {"note": "a=b", "team": "risk", "mlflow_version": "1"}.items()
    assert "NAME=VALUE" in str(CliRunner().invoke(app, [*add, "--tag", "note"]).exception)


def test_tags_are_text_and_go_with_their_model(db):
    db.add(TREE, tags={"run": 41, "it's": "'; --", "none": None})
    assert tags(db) == {"run": "41", "it's": "'; --", "none": None}
    db.add(TREE, replace=True)
    assert tags(db) is None


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (None, "no MLmodel file"),
        ("flavors: {python_function: {}}", "'python_function', whose code forestql cannot follow"),
        ("flavors: {sklearn: {}}", "damaged"),
        ("flavors: [", "damaged"),
        ("flavors: {xgboost: {data: gone.ubj}}", "no model file"),
    ],
)
def test_other_folders_are_refused(db, tmp_path, description, message):
    if description:
        (tmp_path / "MLmodel").write_text(description)
    with pytest.raises(ForestQLError, match=message):
        db.add(tmp_path)
