"""Numbers as people write them: with a decimal comma, thousands separators or a currency."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairopt.maths.numbers import Floats, Mask

CURRENCY = r"(?:(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr\.?|zł)"
SPACE = "[\\s\u00a0\u202f\u2009]"
OTHER = {".": ",", ",": "."}


def bare(text: pd.Series) -> pd.Series:
    """The text without its currency, and with a plain minus for "−5", "(5)" and "5-"."""
    for pattern, replacement in [
        ("\u2212", "-"),
        (rf"^([-+(]?){SPACE}*{CURRENCY}{SPACE}*", r"\1"),
        (rf"{SPACE}*{CURRENCY}(\)?)$", r"\1"),
        (r"^\((.*)\)$", r"-\1"),
        (r"^([\d.,]+)-$", r"-\1"),
        (rf"(\d)(?:{SPACE}|['’])(\d\d\d)", r"\1_\2"),
        (rf"(\d)(?:{SPACE}|['’])(\d\d\d)", r"\1_\2"),
        (rf"{SPACE}+%$", "%"),
    ]:
        text = replace(text, pattern, replacement)
    return text


def replace(text: pd.Series, pattern: str, replacement: str) -> pd.Series:
    replaced = pc.replace_substring_regex(pa.array(text), pattern, replacement)
    return pd.Series(replaced, text.index, "str")


def fits(text: pd.Series, mark: str) -> pd.Series:
    """Which bare texts are numbers if `mark` is the decimal mark."""
    gap = f"[{OTHER[mark]}_]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:{gap}\d\d)+{gap}\d{{3}})"
    number = rf"[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+|%)?"
    return text.str.fullmatch(number.replace(r"\d", "[0-9]"))


def votes(text: pd.Series) -> dict[str, int]:
    """For each decimal mark, how many of the bare texts are numbers only with that mark."""
    point, comma = fits(text, "."), fits(text, ",")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def standard(text: pd.Series, mark: str) -> pd.Series:
    """Bare texts as Python writes numbers; missing where they are not numbers."""
    digits = replace(text.where(fits(text, mark)), f"[{OTHER[mark]}_]", "")
    return digits.str.replace(",", ".").str.replace("%", "e-2")


def stray_among_percentages(values: Floats, percent: Mask) -> Mask:
    """The bare numbers that are so large that they seem to have lost their sign: 60 beside 85%."""
    size = np.nan_to_num(abs(values))
    if not (largest := size[percent].max(initial=0)):
        return percent.any() & (size > 1)
    usual = percent.sum() >= np.count_nonzero(size[~percent])
    return (size > max(1, 2 * largest)) | usual & (size >= 20 * largest)
