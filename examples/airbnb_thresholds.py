"""Airbnb's "Unboxing the Random Forest Classifier: The Threshold Distributions" (Shih-ho Cheng, 2015), redone.

    python examples/airbnb_thresholds.py online_news_first39000.csv.gz figures

The data is UCI's Online News Popularity (Fernandes, Vinagre, Cortez and Sernadela, 2015).
README.md, beside this file, compares the results with the article's.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import forestql

FEATURES = ["num_hrefs", "global_rate_positive_words", "global_rate_negative_words"]
RULES = ["rate", "majority"]

PEAKS = """
select chirality, sum(share) as weight, arg_max(low, share) as peak_low, arg_max(high, share) as peak_high,
    max(share) as peak_weight
from fql.threshold_histogram('news', ?, rule := ?)
group by chirality
order by chirality
"""


def main(data: Path, figures: Path, seed: int) -> None:
    news = pd.read_csv(data, skipinitialspace=True).drop(columns=["url", "timedelta"], errors="ignore")
    model = RandomForestClassifier(100, max_depth=8, random_state=seed, n_jobs=-1)
    model.fit(news.drop(columns="shares"), news.shares >= 1400)
    figures.mkdir(parents=True, exist_ok=True)

    with forestql.connect() as db:
        forest = db.add(model, "news", target_names="popular")
        print("The article's table, one row per split:")
        columns = ["feature", "threshold", "cover", "chirality", "majority_side", "impurity_decrease", "tree"]
        print(forest.splits()[columns].head().to_string(index=False))

        for feature in FEATURES:
            print(f"\n{feature}: each bin's share of the weight")
            histograms = {rule: forest.threshold_histogram(feature, rule=rule) for rule in RULES}
            both = pd.concat(histograms, names=["rule"]).reset_index("rule")
            shares = both.pivot_table("share", ["low", "high"], ["rule", "chirality"], sort=False)
            print(shares.map("{:.1%}".format).rename(index="{:.4g}".format).to_string())
            for rule, histogram in histograms.items():
                for peak in db.sql(PEAKS, [feature, rule]).itertuples():
                    print(
                        f"{rule:>8} rule, {peak.chirality:<10}: {peak.weight:.0%} of the weight, "
                        f"peak of {peak.peak_weight:.1%} from {peak.peak_low:.3g} to {peak.peak_high:.3g}"
                    )
                chart = forestql.chart(histogram)
                chart.title.text = f"Cutoffs of {feature}, by the {rule} rule"
                chart.save(figures / f"{feature}_{rule}.png", scale_factor=2)
    print(f"\nThe figures are in {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the Online News Popularity file")
    parser.add_argument("figures", type=Path, help="the folder to save the figures in")
    parser.add_argument("--seed", type=int, default=0, help="the forest's seed")
    main(**vars(parser.parse_args()))
