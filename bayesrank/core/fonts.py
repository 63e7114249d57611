"""Fonts for labels in scripts that matplotlib's own lacks, such as Chinese."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def set_fonts(figure: Figure) -> bool:
    """Give the texts installed fonts for what their own lacks. False if some letter has none."""
    lacking = {text: letters for text in figure.findobj(Text) if (letters := _lacking(text))}
    if not lacking:
        return True
    names, complete = _covering(frozenset().union(*lacking.values()))
    for text in lacking:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *names])))
    return complete


def _lacking(text: Text) -> set[str]:
    if text.get_text().isascii():
        return set()
    font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
    printed = (each for each in text.get_text() if unicodedata.category(each)[0] != "C")
    return {each for each in printed if not font.get_char_index(ord(each))}


@cache
def _covering(letters: frozenset[str]) -> tuple[list[str], bool]:
    """Font families for these letters, those with most of them first; and whether all are met."""
    fonts, names, left = dict(_offers(letters)), [], set(letters)
    while any(own & left for own in fonts.values()):
        path = max(fonts, key=lambda path: len(fonts[path] & left))
        left -= fonts[path]
        font_manager.fontManager.addfont(path)
        names.append(font_manager.get_font(path).family_name)
    return names, not left


def _offers(letters: frozenset[str]) -> Iterator[tuple[str, set[str]]]:
    """The system is asked: matplotlib's list lacks the fonts installed since it was made."""
    paths = sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path))
    for path in paths:
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read
            font = FT2Font(path)
            plain = font.style_name in ("Regular", "Book", "Roman", "Normal", "Medium", "W3")
            if (
                font.scalable
                and plain
                and "lastresort" not in font.family_name.lower().replace(" ", "")
            ):
                yield path, {each for each in letters if font.get_char_index(ord(each))}
