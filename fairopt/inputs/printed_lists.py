"""Lists of answers as JSON, Python and NumPy print them, such as ["Carer", "Veteran"]."""

import re

IN_QUOTES = r"""(["'])((?:\\.|(?!\1)[^\\])*)\1"""
# Inside brackets, spaces may part the answers. Outside them, quotes must enclose a whole answer.
ITEM = re.compile(rf"(?<![^\s,;]){IN_QUOTES}(?![^\s,;])")
ANSWER = re.compile(rf"(?<![^,;|\n])\s*{IN_QUOTES}\s*(?![^,;|\n])")
ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|.)")
NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]\d\d)?")
CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
CONSTANTS = "True", "False", "None", "nan"


def unpacked(text: str) -> str:
    """Without the brackets and the quotes, and with commas between the answers."""
    if not (text.startswith("[") and text.endswith("]")):
        return ANSWER.sub(lambda match: _unescaped(match[2]), text)
    words = (text := text[1:-1].strip()).split()
    if all(word in CONSTANTS or NUMBER.fullmatch(word) for word in words):
        return ",".join(map(_plain, words))  # NumPy puts only spaces between them
    return ITEM.sub(lambda match: f",{_unescaped(match[2])},", text).strip(",")


def _plain(word: str) -> str:
    return word if word in CONSTANTS or word.isdigit() else f"{float(word):.15g}"


def _unescaped(text: str) -> str:
    def character(match: re.Match) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if code[1:] else CONTROLS.get(code, code)

    halves = ESCAPE.sub(character, text)  # JSON writes an emoji as two
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
