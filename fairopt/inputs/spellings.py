"""The ways to spell one label: yes, Y and TRUE; 1 and 1.0; a code with or without its zero."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairopt.inputs.printed_lists import unpacked
from fairopt.maths.numbers import Ints, Mask

WORDS = dict.fromkeys(["yes", "y", "true"], "1") | dict.fromkeys(["no", "n", "false"], "0")
YES_NO = {word: float(digit) for word, digit in (WORDS | {"t": "1", "f": "0"}).items()}
YES_NO |= {"1": 1.0, "0": 0.0}
VARIES = r"(?i:true|false)|-0|0\d+|-?\d+(\.\d*0|,\d\d?|,\d{4,})"
SEPARATORS = ",;|\n\r，、；"
BETWEEN_ANSWERS = f"[{SEPARATORS}]"
# An accent apart from its letter, a no-break space, a curly apostrophe, or a space too many.
UNSEEN = "[\u0300-\u036f\u00a0’]|  "
# A number with marks between its thousands, with a currency, or with a per cent sign.
AMOUNT = r"^\D*\d{1,3}([, ]\d{3})+(\.\d+)?\D*$|^\p{Sc} ?\d+(\.\d+)?$|^\d+(\.\d+)? ?[%\p{Sc}]$"


class Doubt(Exception):
    """Some labels, at these positions, may or may not be one."""

    def __init__(self, labels: Mask, cause: str) -> None:
        self.positions, self.cause = np.flatnonzero(labels), cause


def as_seen(text: str) -> str:
    """One text for all that a reader would not tell apart."""
    return re.sub("[ \u00a0]+", " ", normalize("NFC", text).replace("’", "'"))


def respelled(texts: Iterable[str]) -> pd.Series:
    """The same texts in every type of file: TRUE is True, 1.0 and 01 are 1, and 1,50 is 1.5.

    A comma before just three digits may part thousands, so it stays.
    """
    return _series(_respelled(_array(texts)), texts)


def canonical(texts: Iterable[str]) -> pd.Series:
    """As `respelled`, with yes and no as 1 and 0: one text for all the spellings of a label."""
    return _series(_canonical(_array(texts)), texts)


def with_true_and_false(texts: Iterable[str]) -> pd.Series:
    """As `canonical`, with T and F as 1 and 0 too, unless there are other single letters."""
    text = _canonical(_array(texts))
    if not pc.match_substring_regex(text, "^(?i:[a-eg-su-z])$").true_count:
        text = _initials_as_digits(text)
    return _series(text, texts)


def meanings(texts: Iterable[str]) -> pd.Series:
    """As `canonical`, in any case."""
    return _series(pc.utf8_lower(_canonical(_array(texts))), texts)


# The steps use Arrow itself, since pandas takes milliseconds for each, even on two labels.


def _array(texts: Iterable[str]) -> pa.Array:
    array = pa.array(texts, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _series(text: pa.Array, like: Iterable[str]) -> pd.Series:
    return pd.Series(text, like.index if isinstance(like, pd.Series) else None, "str")


def _changed(text: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """With a change to those that match."""
    if not (found := pc.match_substring_regex(text, pattern)).true_count:
        return text
    return pc.replace_with_mask(text, found.fill_null(False), change(text.filter(found)))


def _respelled(text: pa.Array) -> pa.Array:
    def plain(text: pa.Array) -> pa.Array:
        text = pc.replace_substring(pc.utf8_capitalize(text), ",", ".")
        text = pc.replace_substring_regex(text, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
        return pc.replace_substring_regex(text, r"^-(0)$|^0+(\d+)$", r"\1\2")

    return _changed(text, f"^({VARIES})$", plain)


def _as_seen(text: pa.Array) -> pa.Array:
    return _changed(text, UNSEEN, lambda some: _array(list(map(as_seen, some.to_pylist()))))


def _canonical(text: pa.Array) -> pa.Array:
    def digits(text: pa.Array) -> pa.Array:
        return _array([WORDS[word.casefold()] for word in text.to_pylist()])

    text = _as_seen(_respelled(text))
    return _changed(text, f"^(?i:{'|'.join(WORDS)})$", digits)


def _initials_as_digits(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(
        pc.replace_substring_regex(text, "^[Tt]$", "1"), "^[Ff]$", "0"
    )


def listed_in(texts: Iterable[str]) -> set[str]:
    """Every answer that some text lists."""
    return {item.strip() for text in texts for item in re.split(BETWEEN_ANSWERS, unpacked(text))}


def answers(texts: Iterable[str]) -> pd.Series:
    """The meanings of the answers that each text lists, each between two bars."""
    text = pa.array([unpacked(text).rstrip(SEPARATORS) for text in texts], pa.string())
    lists = pc.split_pattern_regex(text, rf"(?:{BETWEEN_ANSWERS}\s*)+")
    items = pc.utf8_trim_whitespace(lists.flatten())
    items = pa.array(meanings(items.to_pandas()).tolist(), pa.string())
    return (
        "|" + pc.binary_join(pa.ListArray.from_arrays(lists.offsets, items), "|").to_pandas() + "|"
    )


def usual_spellings(labels: pa.Array, decimal_comma: bool) -> Ints:
    """For each of some distinct labels, the position of the one that stands for its meaning."""
    usual, keys = np.arange(len(labels)), _initials_as_digits(_canonical(_array(labels)))
    if not keys.equals(_array(labels)) and len(pc.unique(keys)) < len(keys):
        text = labels.to_pandas()
        meaning = meanings(text)
        if not decimal_comma:  # then 1,0 lists two answers
            meaning = meaning.mask(text.str.contains(","), text.str.lower())
        meaning = _with_initials(text, meaning)
        if (shared := meaning.isin([*meaning[meaning.duplicated()]]).to_numpy()).any():
            _check_codes(text, meaning, shared)
            # The fullest spelling, which neither the order of the rows nor the file's type picks.
            spellings = pd.DataFrame({"plain": respelled(text), "text": text})[shared]
            ranked = spellings.assign(a=spellings.plain.str.len(), b=spellings.text.str.len())
            order = ranked.sort_values(["a", "plain", "b", "text"]).index.to_series()
            usual[order] = order.groupby(meaning[order]).transform("last")
    lower = pc.utf8_lower(seen := _as_seen(_array(labels)))
    if len(pc.unique(lower)) < len(labels):
        twins = pd.Series(usual).groupby(lower.to_pandas()).transform("nunique").to_numpy() > 1
        if twins.any():
            raise Doubt(twins, "differ only in case; spell each group one way")
    _check_amounts(seen, usual)
    if decimal_comma:
        _check_amounts(_changed(seen, r"\d[.,]\d", _with_marks_swapped), usual)
    return usual


def _with_marks_swapped(text: pa.Array) -> pa.Array:
    return _array([each.translate(str.maketrans(".,", ",.")) for each in text.to_pylist()])


def _check_amounts(labels: pa.Array, usual: Ints) -> None:
    """$1,000.00 may be the same label as 1000, and 50% as 0.5."""

    def bare(text: pa.Array) -> pa.Array:
        text = pc.replace_substring_regex(text, r"[, \p{Sc}]", "")
        text = _changed(text, r"^\d+(\.\d+)?%$", fractions)
        return pc.replace_substring_regex(text, r"\.0+\b|(\.\d*[1-9])0+\b", r"\1")

    def fractions(text: pa.Array) -> pa.Array:
        return _array([f"{Decimal(share[:-1]) / 100:f}" for share in text.to_pylist()])

    if (dressed := pc.match_substring_regex(labels, AMOUNT)).true_count:
        numbers = _respelled(_changed(labels, AMOUNT, bare)).to_pandas()
        twins = pd.Series(usual).groupby(numbers).transform("nunique") > 1
        if (twins := twins & numbers.isin(numbers[np.asarray(dressed)])).any():
            raise Doubt(twins.to_numpy(), "may be one number; spell each group one way")


def _with_initials(text: pd.Series, meaning: pd.Series) -> pd.Series:
    """T and F are true and false only if no other letter is there. N beside S may be north."""
    letter = text.str.lower().where(text.str.fullmatch("[A-Za-z]"))
    meaning = meaning.mask(
        ~meaning.isin(["0", "1"]) & text.str.contains(r"[^-\d.,]"), canonical(text)
    )
    if letter.dropna().isin(list("yntf")).all():
        return meaning.mask(letter == "t", "1").mask(letter == "f", "0")
    words = letter.isna() & meaning.isin(meaning[letter.isin(["y", "n"])])
    if words.any():
        doubtful = meaning.isin(meaning[words]).to_numpy()
        raise Doubt(doubtful, "may or may not mean the same; spell each group one way")
    return meaning


def _check_codes(text: pd.Series, meaning: pd.Series, shared: Mask) -> None:
    """Sections 1.1 and 1.10 are equal as numbers, and so are the codes 01 and 001."""
    padded = shared & text.str.fullmatch(r"0\d+").to_numpy()
    fractions = shared & meaning.str.contains(".", regex=False).to_numpy()
    for kind in (padded, fractions):
        lengths = text.str.len()[kind].groupby(meaning[kind]).nunique()
        if len(doubtful := lengths.index[lengths > 1]):
            cause = "may be one number or different codes; spell each group one way"
            raise Doubt(meaning.isin(doubtful).to_numpy(), cause)
