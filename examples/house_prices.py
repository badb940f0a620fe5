"""Interpreting a random forest on Kaggle's House Prices (De Cock, 2011), from the fit to the last figure.

python examples/house_prices.py ../shared/data --figures figures
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import forestql

TARGET = "LogPrice"  # Kaggle scores the log of the price, so a contribution of 0.1 is about 10% of it.


def read_houses(path: Path) -> pd.DataFrame:
    houses = pd.read_csv(path / "house_prices_train.csv" if path.is_dir() else path, index_col="Id")
    labels = houses.select_dtypes(exclude="number").columns
    houses[labels] = houses[labels].fillna("None")  # In these columns, NA means that there is no pool, say.
    return houses.assign(**{TARGET: np.log(houses.SalePrice)}).drop(columns="SalePrice")


def fit(houses: pd.DataFrame) -> Pipeline:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((one_hot, make_column_selector(dtype_exclude="number")), remainder="passthrough")
    forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.3, n_jobs=-1, random_state=0)
    return make_pipeline(encoder, forest).fit(houses.drop(columns=TARGET), houses[TARGET])


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(4).to_string(index=False, na_rep='')}")


def main(data: Path, figures: Path | None) -> None:
    def save(name: str, result: pd.DataFrame | dict[str, pd.DataFrame], **options: object) -> None:
        if figures is not None:
            figures.mkdir(parents=True, exist_ok=True)
            forestql.chart(result, **options).save(figures / f"{name}.png", scale_factor=2)

    train, valid = train_test_split(read_houses(data), test_size=0.25, random_state=0)
    with forestql.connect() as db:
        model = fit(train)
        full = db.add(model, "full", target_names=TARGET)

        shuffled = full.permutation_importance(valid, TARGET, repeats=10)
        ranking = shuffled.groupby("feature", sort=False).importance.agg(["mean", "std"]).reset_index()
        show("1. What matters? The loss of R2 when a column is shuffled", ranking.head(8))
        save("1_permutation_importance", shuffled)

        useful = list(ranking.feature.head(30))
        redundant = full.redundant_features(train, features=useful)
        show("2. Which of the best 30 columns repeat each other?", redundant)
        save("2_dendrogram", full.feature_dendrogram(train, useful))

        kept = [name for name in useful if name not in set(redundant.feature[~redundant.keep])]
        lighter = fit(train[[*kept, TARGET]])
        forest = db.add(lighter, "lighter", target_names=TARGET)
        for each in (model, lighter):
            score = each.score(valid[each.feature_names_in_], valid[TARGET])
            print(f"R2 on held-out houses with {each.n_features_in_} columns: {score:.3f}")

        house = valid.head(1)
        why = forest.explain(house)
        largest = why.sort_values("contribution", key=abs, ascending=False).head(8)
        show(f"3. Why is house {house.index[0]} priced at ${np.exp(why.contribution.sum()):,.0f}?", largest)
        save("3_waterfall", why)

        averages = {"train": forest.average_contributions(train), "validation": forest.average_contributions(valid)}
        show("4. What does each column contribute on average?", averages["validation"].head(8))
        save("4_average_contributions", averages)

        curve = forest.partial_dependence(train, "OverallQual")
        show("5. What is quality worth, all else being equal?", curve[["feature", "value", "prediction"]])
        save("5_partial_dependence", curve, rows=train)
        save("5_each_house", forest.partial_dependence(train, "GrLivArea", ice=100))

        pairs = forest.interaction_strength(train, 5)
        show("6. Which columns interact?", pairs)
        save("6_surface", forest.dependence_surface(train, pairs.feature[0], pairs.other_feature[0]))

        clusters = forest.row_clusters(train, n_clusters=4, traits=2)
        show("7. Which houses does the model treat alike?", clusters[["cluster", "n_rows", "mean_prediction", "trait"]])
        show(f"The houses most like house {house.index[0]}", forest.similar_rows(house, k=3, among=train))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default="../shared/data", help="the CSV file, or its folder")
    parser.add_argument("--figures", type=Path, help="a folder to save the figures in")
    main(**vars(parser.parse_args()))
