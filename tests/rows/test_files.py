"""Files as people save them give the clean file's result, or a message that says why not."""

import gzip
from functools import partial

import numpy as np
import pandas as pd
import pytest

import forestql
import zoo
from forestql import File, ForestQLError

TRIPS, TARGETS = zoo.trips(90)
ROWS = TRIPS.round(2).assign(
    id=range(101, 191),
    distance=(TRIPS.distance * 3).round(1),
    city=["Zürich", "São Paulo", "NA"] * 30,
    code=["007", "020", "1.10"] * 30,
    paid=["yes", "no"] * 45,
    member=[True, False, False] * 30,
)
CLEAN = ROWS.to_csv(index=False, lineterminator="\n")
csv = partial(ROWS.to_csv, index=False, lineterminator="\n")


@pytest.fixture(scope="module")
def forest():
    with forestql.connect() as db:
        target = TARGETS["number"] + (ROWS.code == "007") + (ROWS.paid == "yes") + ROWS.member
        db.fit(ROWS.assign(delay=target), "delay", drop="id", trees=9)
        yield db["delay"]


def assert_as_clean(forest, rows):
    found = forest.explain(rows, "id")
    zoo.assert_same_rows(found, forest.explain(ROWS, "id"))
    assert found.row_key.dtype == np.int64


TEXTS = {
    "clean.csv": CLEAN.encode(),
    "tabs.tsv": csv(sep="\t").encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "european.csv": csv(sep=";", decimal=",").encode("cp1252"),
    "quoted commas.csv": csv(decimal=",").encode(),
    "thousands.csv": csv(float_format="{:,.2f}".format).encode(),
    "unicode text.txt": csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "mac unicode text.txt": csv(sep="\t", lineterminator="\r").encode("utf-16"),
    "padded.csv": ROWS.assign(note="x\0").to_csv(index=False, lineterminator="\n").encode(),
    "bom.CSV": CLEAN.encode("utf-8-sig"),
    "titled.csv": ("Trips, by distance,,,,,,,,,\n\n" + CLEAN.replace("\n", "\n,,,,,,,,,,\n", 3) + "\n \n").encode(),
    "spaced.csv": CLEAN.replace(",", ", ").encode(),
    "headers.csv": csv(header=[f" {name.upper()} " for name in ROWS]).encode(),
    "missing.csv": ROWS.astype({"load": object}).fillna({"load": "?"}).to_csv(na_rep="NA").encode(),
    "respelt.csv": ROWS.assign(code=[7, 20, 1.1] * 30, paid=["TRUE", "FALSE"] * 45).to_csv().encode(),
    "aligned.txt": "\n".join(
        "|".join(f"{field:<20}" for field in row.split(",")) for row in CLEAN.split("\n")
    ).encode(),
    "lines [1].jsonl": ROWS.to_json(orient="records", lines=True).encode(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(forest, tmp_path, name):
    (tmp_path / name).write_bytes(TEXTS[name])
    assert_as_clean(forest, tmp_path / name)


def test_typed_files(forest, tmp_path):
    ROWS.to_feather(tmp_path / "rows.arrow")
    assert_as_clean(forest, tmp_path / "rows.arrow")
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        pd.DataFrame({"note": ["Exported today"]}).to_excel(book, sheet_name="About")
        ROWS.to_excel(book, sheet_name="Trips", startrow=2, index=False)
    assert_as_clean(forest, tmp_path / "rows.xlsx")
    ROWS[:40].astype({"refund": int}).to_parquet(tmp_path / "a.parquet")
    ROWS[40:].iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    assert_as_clean(forest, str(tmp_path / "*.parquet"))
    ROWS[:1].drop(columns="load").to_parquet(tmp_path / "c.parquet")
    with pytest.raises(ForestQLError, match="differ in the columns 'load'"):
        forest.explain(str(tmp_path / "*.parquet"))


def test_a_folder_of_parquet_files_with_partitions(forest, tmp_path):
    ROWS.to_parquet(folder := tmp_path / "parts", partition_cols=["paid", "stops"])
    (folder / "_temporary").mkdir()
    ROWS.to_parquet(folder / "_temporary" / "unfinished.parquet")
    for rows in [folder, f"{folder}/paid=*/*/*.parquet"]:
        found = forest.predict(rows, "id").sort_values("row_key", ignore_index=True)
        zoo.assert_same_rows(found, forest.predict(ROWS, "id"))


def test_a_folder_is_read_whole_or_refused(forest, tmp_path, tmp_path_factory):
    (tmp_path / "linked").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    (tmp_path / "linked" / "loop").symlink_to(tmp_path)
    for start, name in enumerate(["a.parquet", "000000_0", "b.PARQUET", "linked/c.parquet"]):
        ROWS[start::4].to_parquet(tmp_path / name, index=False)
    (tmp_path / "notes.txt").write_text("Not data.")
    assert sorted(forest.predict(tmp_path, "id").row_key) == ROWS.id.tolist()
    (tmp_path / "gone.parquet").symlink_to("nowhere")
    with pytest.raises(ForestQLError, match=r"Cannot read .*gone\.parquet"):
        forest.predict(tmp_path, "id")
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "v1.metadata.json").touch()
    with pytest.raises(ForestQLError, match="an Iceberg table"):
        forest.predict(tmp_path, "id")


@pytest.mark.parametrize("option", ["key", "keep"])
def test_copied_text_is_not_decoded_by_guessing(forest, tmp_path, option):
    rows = ROWS.assign(city="NA", shop=[f"Łódź {number}" for number in ROWS.id])
    rows.to_csv(path := tmp_path / "rows.csv", index=False, encoding="cp1250")
    with pytest.raises(ForestQLError, match=r"'shop'.*--encoding"):
        forest.predict(path, **{option: "shop"})
    assert forest.predict(File(path, encoding="cp1250"), **{option: "shop"}).isin(["Łódź 101"]).any(axis=None)


def test_exact_labels_score_as_in_a_dataframe(forest, tmp_path):
    rows = ROWS.assign(paid=ROWS.paid.str.title(), city=ROWS.city.replace("Zürich", "Zürich "))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    zoo.assert_same_rows(forest.explain(File(tmp_path / "rows.csv", labels="exact"), "id"), forest.explain(rows, "id"))


def test_labels_that_were_fitted_with_a_files_padding_match_that_file(one_db, tmp_path):
    (path := tmp_path / "rows.csv").write_text("y, kind\n" + "1, a\n9, b\n" * 20)
    one_db.fit(frame := pd.read_csv(path), "y", "model", trees=2)
    zoo.assert_same_rows(one_db["model"].explain(path), one_db["model"].explain(frame))


def test_a_late_point_that_could_be_either_is_not_guessed(forest, tmp_path):
    rows = pd.concat([ROWS.assign(distance="999", load=1, refund=0)] * 120)
    rows.iloc[-1, rows.columns.get_loc("distance")] = "8.999"
    rows.to_csv(tmp_path / "rows.csv", sep=";", index=False)
    with pytest.raises(ForestQLError, match=r"'8\.999' in 'distance' could be.*--decimal"):
        forest.predict(tmp_path / "rows.csv")


def test_a_row_of_numbers_is_not_taken_for_a_header(one_db, tmp_path):
    rows = pd.DataFrame([[1, 5], [7, 8], [2, 1], [3, 4]] * 5, columns=["1", "2"])
    one_db.fit(rows.assign(y=np.arange(20.0)), "y", "model", trees=2)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert len(one_db["model"].predict(tmp_path / "rows.csv")) == 20
    rows.to_csv(tmp_path / "rows.csv", index=False, header=False)
    with pytest.raises(ForestQLError, match=r"no column '2'.*--columns"):
        one_db["model"].predict(tmp_path / "rows.csv")


def test_a_key_with_thousands_is_a_number(forest, tmp_path):
    ROWS.assign(id=[f"{20 * each:,}" for each in range(90)]).to_csv(tmp_path / "rows.csv")
    assert forest.predict(tmp_path / "rows.csv", "id").row_key.tolist() == list(range(0, 1800, 20))


def test_a_late_fraction_or_text_key_is_not_lost(forest, tmp_path):
    rows = pd.concat([ROWS] * 400, ignore_index=True).astype({"stops": object})
    rows["id"], rows.loc[len(rows) - 1, "stops"] = [*map(str, range(len(rows) - 1)), "007"], 1.6
    rows.to_csv(tmp_path / "long.csv", index=False)
    last = forest.explain(tmp_path / "long.csv", "id").query("row_key == '007' and feature == 'stops'")
    assert last.value.tolist() == [1.6]


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (csv(header=False).encode(), "no column 'distance'.*--columns", {"columns": list(ROWS)}),
        (CLEAN.replace(",EV,", ",ev,").encode(), "'ev', which is nearly 'EV'.*--labels", {"labels": "loose"}),
        (CLEAN.replace(",yes,", ",Yes,").encode(), "'Yes', which is nearly 'yes'", {"labels": "loose"}),
        (CLEAN.replace(",yes,", ",1,").encode(), "'1', which is nearly 'yes'", {"labels": "loose"}),
        (CLEAN.replace(",EV,", ",EV ,", 1).encode(), "'EV ', which is nearly 'EV'", {"labels": "loose"}),
        (CLEAN.replace("ü", "u\u0308").encode(), r"'Zu\\u0308rich', which is nearly", {"labels": "loose"}),
        (CLEAN.encode("utf-32"), "--encoding|no column", {"encoding": "utf-32"}),
        (CLEAN.encode("mac_roman"), "'ZŸrich', read as Windows-1252.*--encoding", {"encoding": "mac_roman"}),
    ],
    ids=["no header", "case", "yes", "1", "spacing", "Unicode form", "rare encoding", "another single-byte encoding"],
)
def test_an_option_settles_what_a_file_cannot_say(forest, tmp_path, content, message, options):
    (tmp_path / "rows.csv").write_bytes(content)
    with pytest.raises(ForestQLError, match=message):
        forest.explain(tmp_path / "rows.csv", "id")
    assert_as_clean(forest, File(tmp_path / "rows.csv", **options))


def test_a_mark_that_could_be_either_is_not_guessed(forest, tmp_path):
    ROWS[:1].assign(distance="1,500", load=1, refund=0).to_csv(tmp_path / "rows.csv", sep=";")
    with pytest.raises(ForestQLError, match=r"'1,500' in 'distance' could be.*--decimal"):
        forest.explain(tmp_path / "rows.csv")
    assert [forest.explain(File(tmp_path / "rows.csv", decimal=mark)).value[0] for mark in ".,"] == [1500, 1.5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "is empty"),
        ("long.csv", (CLEAN + "1,2,3,4,5,6,7,8,9,10,11,12\n").encode(), "Expected 11 columns, got 12"),
        ("cut.csv", CLEAN.encode()[:-25], "Expected 11 columns"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-40], "Cannot read cut.csv.gz"),
        ("sums.csv", (CLEAN + "Total,9,,,,,,,,,\n").encode(), "row of totals"),
        ("text.parquet", CLEAN.encode(), "Cannot read text.parquet"),
        ("text.xlsx", CLEAN.encode(), "Cannot read text.xlsx"),
        ("text.arrow", CLEAN.encode(), "Cannot read text.arrow"),
        ("rows.pdf", CLEAN.encode(), "Cannot tell what rows.pdf is"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_broken_file_is_refused(forest, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ForestQLError, match=message):
        forest.explain(tmp_path / name)


@pytest.mark.parametrize("name", ["european.csv", "titled.csv", "spaced.csv", "unicode text.txt"])
def test_fit_learns_the_same_from_an_untidy_file(db, tmp_path, name):
    for own in ("clean.csv", name):
        (tmp_path / own).write_bytes(TEXTS[own])
        # With no model to say so, 1.10 could be a number, and contradict the commas.
        options = {"decimal": ",", "encoding": "cp1252"} if own == "european.csv" else {}
        db.fit(File(tmp_path / own, **options), "distance", own, drop="id", trees=5)
    untidy, clean = (db[own].explain(ROWS, "id").drop(columns=["model", "model_id"]) for own in (name, "clean.csv"))
    zoo.assert_same_rows(untidy, clean)
    assert db.sql("select label from fql.labels where feature = 'code' limit 3").label.tolist() == [
        "007",
        "020",
        "1.10",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("labels", [["Ä", "Ö"], ["£5 fee", "£9 fee"], ["Créé", "été"]])
def test_labels_that_look_like_no_language_are_decoded_right(one_db, tmp_path, encoding, labels):
    pd.DataFrame({"x": labels * 30, "y": range(60)}).to_csv(tmp_path / "rows.csv", index=False, encoding=encoding)
    one_db.fit(tmp_path / "rows.csv", "y", "model", trees=2)
    assert sorted(one_db.sql("from fql.labels").label) == labels


def test_fit_names_the_column_with_an_infinity(db):
    with pytest.raises(ForestQLError, match="infinity, which is in 'load'"):
        db.fit(ROWS.fillna({"load": np.inf}), "paid")


def test_fit_refuses_numbers_with_a_unit(db, tmp_path):
    ROWS.assign(distance=ROWS.distance.map("${:,.2f}".format)).to_csv(tmp_path / "rows.csv")
    with pytest.raises(ForestQLError, match=r"'distance' holds numbers, but also '\$"):
        db.fit(tmp_path / "rows.csv", "paid")


ADULT = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "years",
    "married",
    "job",
    "relation",
    "race",
    "sex",
    "gain",
    "loss",
    "hours",
    "country",
    "income",
]


@pytest.mark.parametrize(
    ("name", "options", "target", "n_rows", "floor", "feature", "label"),
    [
        ("house_prices_train.csv", {}, "SalePrice", 1460, 0.7, "Alley", "NA"),
        ("AmesHousing.csv", {}, "SalePrice", 2930, 0.7, "MS SubClass", "020"),
        ("california_housing.csv", {}, "median_house_value", 20640, 0.6, "ocean_proximity", "ISLAND"),
        ("adult.data", {"columns": ADULT}, "income", 32561, 0.8, "workclass", "Private"),
    ],
)
def test_fit_takes_real_files_as_they_are(db, data, name, options, target, n_rows, floor, feature, label):
    db.sql("set memory_limit = '1GB'; set max_temp_directory_size = '0MB'")  # A bad join order fails at once.
    fit = db.fit(File(data / name, **options), target, trees=15).iloc[0]
    assert fit.n_rows == n_rows
    assert fit.oob_score > floor
    assert label in set(db.sql("from fql.labels where feature = ?", [feature]).label)
    assert len(db[target].predict(File(data / name, **options))) == n_rows


def test_a_header_with_spaces_after_its_commas(db, data):
    clean = pd.read_csv(data / "online_news_spaced_header.csv", skipinitialspace=True, float_precision="round_trip")
    db.fit(clean, "shares", drop="url", trees=15)
    pd.testing.assert_frame_equal(
        db["shares"].predict(data / "online_news_spaced_header.csv"), db["shares"].predict(clean)
    )
