"""Reading charts and reports back, and a model with awkward names."""

import base64
import gzip
import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

TAG = "</script><b id=bold>"
NUMBERS = [TAG, "a.b[0]", 'it\'s "so" \\', "価格 цена", "constructor"]
LABELS = ["<!--<script>", "__proto__", "O'Hare\n{{ 7 }}"]
CLASSES = ["</title>", "a'b", "猫"]


def awkward():
    """A model, and rows with a key and a target."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(150, len(NUMBERS))), columns=NUMBERS)
    rows["kind"] = random.choice(LABELS, len(rows))
    signal = rows[NUMBERS].sum(axis=1) + 2 * (rows["kind"] == LABELS[0])
    target = pd.qcut(signal, 3, labels=CLASSES).astype(str)
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestClassifier(5, max_depth=5, random_state=0)).fit(rows, target)
    return model, rows.assign(**{"the id": [f"<i>'{number}" for number in rows.index], "truth": target})


def reviews(forest, rows, target, by, feature):
    """A result for each chart of the review. The weak segments are made up, since these models have none."""
    stability = forest.stability(rows[:70], rows[70:])
    weak = {"rank": [1, 2], "rule": [f"{feature} > 0", f"{feature} <= -1"], "loss_ratio": [2.5, 1.5], "n_rows": 20}
    weak |= {"support": 0.1, "excess_loss": 0.1, "mean_prediction": 0.3, "target_mean": 0.6, "p_value": 0.001}
    return {
        "performance": forest.performance(rows, target, by, metric="auc"),
        "scorecard": forest.performance(rows, target),
        "calibration": forest.performance(rows, target, metric="calibration_curve"),
        "weak_segments": pd.DataFrame(weak),
        "stability": stability,
        "shift": stability[stability.feature == feature],
    }


def marks(chart):
    return pd.DataFrame(json.loads(chart.data.values))


def svg_texts(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]


def unpacked(path, part="figures"):
    packed = re.search(rf'id="{part}">([^<]*)<', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def command(path):
    """What a report says will save the files that its SQL reads."""
    return html.unescape(re.search(r'data-command="([^"]*)"', path.read_text(encoding="utf-8"))[1])


def waterfall(data, key, output=0):
    """One row's steps from unpacked(path, "waterfalls"), and the text of its prediction."""
    case = data["keys"].index(key) * len(data["outcomes"]) + output
    steps = slice(case * data["n_steps"], (case + 1) * data["n_steps"])
    names = [title + value for title, values in data["names"]["texts"] for value in values]
    moves = pd.DataFrame({column: data["moves"][f"{column}s"] for column in ("size", "text")})
    found = moves.iloc[data["moves"]["codes"][steps]].assign(name=[names[at] for at in data["names"]["codes"][steps]])
    found["end"] = data["baselines"][output][0] + found["size"].cumsum()
    return found, data["predictions"]["texts"][data["predictions"]["codes"][case]]
