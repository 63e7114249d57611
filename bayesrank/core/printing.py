"""Text that any stream can take, such as the cp1252 of a redirected program on Windows."""

import codecs
import locale
import sys
import unicodedata

_SPELLED = {"−": "-", "–": "-", "≤": "<=", "≥": ">=", "≈": "~", "→": "->", "±": "+/-", "×": "x"}
_SPELLED |= {"α": "alpha", "β": "beta", "λ": "lambda", "σ": "sigma", "χ": "chi", "ω": "omega"}
#: The printouts' own symbols that cp1252 lacks. `print` cannot tell us which stream it writes to.
_OUR_OWN = {ord(symbol): _SPELLED[symbol] for symbol in "−χα"}


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    symbol = error.object[error.start]
    plain = _SPELLED.get(symbol) or unicodedata.normalize("NFKC", symbol)
    return plain.encode("ascii", "backslashreplace").decode(), error.start + 1


#: An error handler for encoding: α becomes alpha, and what cannot be spelled is escaped.
SPELL = "bayesrank-spell"
codecs.register_error(SPELL, _spell)


def printable(text: str) -> str:
    """The text as standard output, and a file opened with no encoding, can take it."""
    text = text.translate(_OUR_OWN)
    for encoding in (
        getattr(sys.stdout, "encoding", None) or "utf-8",
        locale.getpreferredencoding(),
    ):
        text = text.encode(encoding, SPELL).decode(encoding)
    return text


class Printable:
    """`print` shows the `repr`, made `printable`."""

    def __str__(self) -> str:
        return printable(repr(self))
