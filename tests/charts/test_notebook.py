"""What a notebook shows."""

from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest

import forestql
import pictures
import zoo
from forestql.charts.style import WIDTH

STATS = pd.DataFrame({"model": ["a", "b"], "feature": "x", "importance": 1.0, "n_splits": 3})


def texts(html):
    """Parsing fails, or loses the text, if a name is read as markup."""
    return " ".join(ElementTree.fromstring(html).itertext())


def test_summaries_name_the_models_features_and_results_as_text(tmp_path):
    model, rows = pictures.awkward()
    name = "<b>&m"
    with forestql.connect(tmp_path / "<i>.duckdb") as db:
        assert "0 models" in texts(db._repr_html_())
        forest = db.add(model, name, tags={"<run>": "<41>"})
        forest.predict(rows, into="<scores>")
        leading = forest.split_stats().iloc[0]
        for shown in [name, "<i>.duckdb", "<scores>", "RandomForestClassifier", "150"]:
            assert shown in texts(db._repr_html_())
        for shown in [
            name,
            *pictures.NUMBERS,
            *pictures.CLASSES,
            "<run> = <41>",
            f"{leading.importance:.1%}",
            "<scores>",
        ]:
            assert shown in texts(forest._repr_html_())

        db.add(zoo.fitted("forest").model, name, replace=True)
        assert "has been replaced" in forest._repr_html_()
        db.remove(name)
        assert "has been removed" in forest._repr_html_()
    assert "is closed" in db._repr_html_()
    assert "is closed" in forest._repr_html_()


@pytest.mark.parametrize("n_panels", [1, 2])
def test_a_chart_shows_as_an_image_even_after_a_change(n_panels):
    data, metadata = forestql.chart(STATS[:n_panels]).properties(padding=9)._repr_mimebundle_()
    assert list(data) == ["image/png"]
    assert data["image/png"].startswith(b"\x89PNG")
    assert WIDTH < metadata["image/png"]["width"] < 1.5 * WIDTH


def test_the_users_own_charts_and_renderer_are_left_alone():
    drawn = forestql.chart(STATS[:1])
    own = alt.layer(alt.Chart(STATS).mark_bar())
    assert "text/html" in own._repr_mimebundle_()
    assert type(alt.Chart.from_dict(own.to_dict())) is alt.LayerChart
    assert type(alt.Chart.from_dict(alt.vconcat(own).to_dict())) is alt.VConcatChart
    with alt.renderers.enable("html"):
        assert "text/html" in drawn._repr_mimebundle_()
