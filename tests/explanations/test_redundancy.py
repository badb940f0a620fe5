"""Correlations, the dendrogram and its groups, on data with planted duplicates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import forestql
import zoo
from forestql import ForestQLError

NUMBERS = ["area", "cost", "rooms", "age", "region_code"]
UNRELATED = ["area", "rooms", "age", "same", "empty", "region", "street"]


@pytest.fixture(scope="module")
def planted():
    random, n = np.random.default_rng(0), 600
    area, region = random.normal(size=n), random.integers(0, 4, n)
    rows = pd.DataFrame(
        {
            "area": area,
            "cost": np.where(random.random(n) < 0.3, np.nan, -np.exp(area)),
            "rooms": random.integers(1, 5, n),
            "age": np.where(random.random(n) < 0.2, np.nan, random.random(n)),
            "same": 1.0,
            "empty": np.nan,
            "region": pd.Categorical(np.array(["n", "e", "s", "w"])[region]),
            "region_name": pd.Categorical(np.array(["up", "right", None, "left"])[region]),
            "region_code": np.array([30, 10, 40, 20])[region],
            "street": pd.Categorical(random.integers(0, 150, n)),
        }
    )
    with forestql.connect() as db:
        yield db, db.add(zoo.lgbm().fit(rows, area + (region == 1) > 0), "m"), rows


def test_numbers_get_spearmans_correlation_on_the_rows_they_share(planted):
    _, forest, rows = planted
    found = forest.feature_correlations(rows, NUMBERS)
    assert len(found) == 10
    assert set(found.measure) == {"spearman"}
    assert found.correlation.abs().is_monotonic_decreasing
    for pair_row in found.itertuples():
        both = rows[[pair_row.feature, pair_row.other_feature]].dropna()
        assert (pair_row.correlation, pair_row.n_rows) == pytest.approx((stats.spearmanr(both).statistic, len(both)))


def test_categories_get_measures_that_discount_chance(planted):
    _, forest, rows = planted
    rows = rows.assign(rooms=rows.rooms + (rows.region == "n"), street=rows.street.where(rows.region != "e", 3))
    found = forest.feature_correlations(rows).set_index(["feature", "other_feature"])
    fisher = stats.f_oneway(*(part for _, part in rows.rooms.rank().groupby(rows.region, observed=True))).statistic
    assert found.correlation["rooms", "region"] ** 2 == pytest.approx((fisher - 1) / (fisher + (600 - 4) / 3))
    test = stats.chi2_contingency(pd.crosstab(rows.region, rows.street))
    chance = test.dof / 599
    assert found.correlation["region", "street"] ** 2 == pytest.approx((test.statistic / 600 - chance) / (3 - chance))
    assert list(found.measure[[("rooms", "region"), ("region", "street")]]) == ["correlation_ratio", "cramers_v"]


def test_constant_and_empty_columns_have_no_correlation(planted):
    _, forest, rows = planted
    found = forest.feature_correlations(rows)
    is_blank = found.feature.isin(["same", "empty"]) | found.other_feature.isin(["same", "empty"])
    assert list(found.correlation.isna()) == list(is_blank)


def test_planted_duplicates_are_found_and_nothing_else(planted):
    _, forest, rows = planted
    groups = [group for _, group in forest.redundant_features(rows).groupby("feature_group")]
    assert [set(group.feature) for group in groups] == [{"area", "cost"}, {"region", "region_name", "region_code"}]
    importance = forest.split_stats().set_index("feature").importance
    for group in groups:
        assert list(group.feature[group.keep]) == [importance[group.feature].idxmax()] == list(set(group.kept_feature))
        np.testing.assert_allclose(group.correlation.abs(), 1)
    assert len(forest.redundant_features(rows, 1)) == 5
    assert forest.redundant_features(rows, 0.3, features=UNRELATED).empty


@pytest.mark.parametrize("linkage", ["average", "complete", "single"])
def test_the_dendrogram_is_scipys(planted, linkage):
    _, forest, rows = planted
    joins = hierarchy.linkage(squareform(1 - rows[NUMBERS].corr("spearman").abs(), checks=False), linkage)
    drawn = hierarchy.dendrogram(joins, labels=NUMBERS, no_plot=True)
    found = forest.feature_dendrogram(rows, NUMBERS, linkage=linkage)
    assert list(found.dropna(subset="feature").sort_values("position").feature) == drawn["ivl"]
    np.testing.assert_allclose(found.distance[5:], joins[:, 2], atol=1e-12)
    assert [list(part) for _, part in found.groupby("parent").node] == joins[:, :2].tolist()
    np.testing.assert_allclose(sorted(found.position[5:]), sorted((np.mean(drawn["icoord"], axis=1) - 5) / 10))


def test_one_feature_or_one_row_breaks_nothing(planted):
    _, forest, rows = planted
    assert forest.feature_correlations(rows, "area").empty
    assert list(forest.feature_dendrogram(rows, "area").feature) == ["area"]
    assert forest.redundant_features(rows, features="area").empty
    assert forest.redundant_features(rows.head(1)).empty


def test_results_can_be_stored_and_joined(planted):
    db, forest, rows = planted
    forest.redundant_features(rows, into="spare")
    assert len(db.sql("from spare join fql.features using (feature) where not keep")) == 3


def test_bad_input_is_named(planted):
    _, forest, rows = planted
    with pytest.raises(ForestQLError, match="threshold must be"):
        forest.redundant_features(rows, 80)
    with pytest.raises(ForestQLError, match="no linkage 'ward'"):
        forest.feature_dendrogram(rows, linkage="ward")
    with pytest.raises(ForestQLError, match="no feature 'nope'"):
        forest.feature_correlations(rows, ["area", "nope"])
