"""Reading charts and reports back, and a model with awkward names."""

import base64
import gzip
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


def marks(chart):
    return pd.DataFrame(json.loads(chart.data.values))


def svg_texts(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]


def unpacked(path):
    packed = re.search(r'id="figures">([^<]*)<', path.read_text(encoding="utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))
