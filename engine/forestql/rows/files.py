"""Files as DuckDB relations."""

from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError, listed
from forestql.store.session import plain_errors

DELIMITERS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = {*DELIMITERS, ".gz", ".parquet", ".jsonl", ".ndjson"}

# In a file with no types, these spell a gap unless the model knows them as labels.
GAP_WORDS = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "?"])


def read_file(path: Path, connection: duckdb.DuckDBPyConnection) -> tuple[duckdb.DuckDBPyRelation, bool]:
    """The rows, and whether they are all text. DuckDB's guesses at types lose digits, so it makes none."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.exists() and not any(path.parent.glob(path.name)):
        raise ForestQLError(f"There is no table, view or file {str(path)!r}.")
    with plain_errors():
        if suffix == ".parquet":
            return connection.read_parquet(str(path)), False
        if suffix in {".jsonl", ".ndjson"}:
            return connection.read_json(str(path), format="newline_delimited", sample_size=-1), False
        if suffix in DELIMITERS:
            dialect: dict[str, Any] = {
                "sep": DELIMITERS[suffix],
                "quotechar": '"',
                "escapechar": '"',
                "comment": "",
                "skiprows": 0,
            }
            return connection.read_csv(str(path), header=True, all_varchar=True, **dialect), True
    raise ForestQLError(f"Cannot read {path.name}. forestql reads {listed(sorted(SUFFIXES - {'.gz'}))}.")


def without_gap_words(texts: pa.ChunkedArray, labels: pa.Array | None = None) -> pa.ChunkedArray:
    words = GAP_WORDS if labels is None else GAP_WORDS.filter(pc.invert(pc.is_in(GAP_WORDS, labels)))
    return pc.if_else(pc.is_in(pc.utf8_trim_whitespace(texts), words), None, texts)


def typed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """A text column that the model knows nothing of, as whole numbers if that loses nothing: 7, but not 007."""
    plain = pc.match_substring_regex(texts, r"^(0|-?[1-9]\d{0,17})$")
    return texts.cast(pa.int64()) if pc.all(plain).as_py() else texts
