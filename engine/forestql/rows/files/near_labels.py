"""Labels in a file that are nearly, but not exactly, another label: `ev`, `EV.` or `EV ` for `EV`."""

import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError


def nearest(texts: pa.Array, labels: pa.Array) -> pa.Array:
    """For each text, the index of the first label that differs only in case, spacing, punctuation or Unicode form."""
    by_looks = pc.index_in(tidied(texts), tidied(labels), skip_nulls=True)
    return pc.coalesce(pc.index_in(_letters(texts), _letters(labels), skip_nulls=True), by_looks)


def refuse_near_misses(name: str, texts: pa.Array, near_labels: pa.Array) -> None:
    """Refuse a text that is nearly a label. `near_labels` has the label that each text is near, or NULL."""
    if (index := pc.index(pc.not_equal(texts, near_labels), True).as_py()) >= 0:
        found, known = texts[index].as_py(), near_labels[index].as_py()
        # Two Unicode forms of one text look alike until they are escaped.
        show = ascii if tidied(texts)[index] == tidied(near_labels)[index] else repr
        raise ForestQLError(
            f"Column {name!r} has {show(found)}, which is nearly {show(known)}. Say whether such labels are the "
            "same, with --labels loose, or different, with --labels exact (in Python, forestql.File)."
        )


def tidied(texts: pa.Array) -> pa.Array:
    """The texts without the differences that a reader cannot see."""
    visible = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "[\u00ad\u200b\u200e\u200f\ufeff]", "")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(visible, r"\s+", " "))


def _letters(texts: pa.Array) -> pa.Array:
    """What is left without case, spaces, quotes, hyphens or a full stop at the end; NULL if nothing."""
    letters = pc.replace_substring_regex(pc.utf8_lower(tidied(texts)), r"""[\s'"\p{Pi}\p{Pf}]|\b\p{Pd}\b|\.$""", "")
    return pc.if_else(pc.equal(letters, ""), None, letters)
