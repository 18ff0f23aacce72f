"""Users' text in a terminal or a spreadsheet, and what goes to standard error."""

import html
import re
import sys
import warnings
from collections.abc import Iterable, Mapping

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ENDLESS = re.compile(r"\S{300,}")

# In a CSV file, a text that a spreadsheet would run is guarded by a leading apostrophe.
# A text that looks guarded is guarded again, so that reading gives back just what was written.
_FORMULA = r"'*\s*[=+\-@]"
RISKY = f"^{_FORMULA}"
GUARDED = f"^'({_FORMULA})"
UNGUARDED = r"^\s*[=+\-@]"
HARMLESS = r"\s*(?:[+\-]|[+\-](?:[0-9.,]+(?:[eE][+\-]?[0-9]+)?%?|inf))\s*"  # a sign, or a number


def printable(text: object) -> str:
    """Text whose control characters are spelt out, so that a name cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def abridged(text: str) -> str:
    """Without the middle of any word that is longer than a path or a name would be."""
    return _ENDLESS.sub(lambda match: f"{match[0][:30]}...{match[0][-10:]}", text)


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def html_text(text: str) -> str:
    """A notebook reads text between two dollar signs as mathematics, but not across elements."""
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def html_lines(lines: Iterable[str] | Mapping[str, str]) -> str:
    """For a notebook: a paragraph for each text, or a table of names and texts."""
    if not isinstance(lines, Mapping):
        return "".join(f"<p>{html_text(line)}</p>" for line in lines)
    cell = '<{0} style="text-align:left">{1}</{0}>'.format
    rows = (cell("th", html_text(name)) + cell("td", html_text(lines[name])) for name in lines)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    warnings.warn(text, stacklevel=3)
