"""Texts that a spreadsheet would run. In a CSV file, each is guarded by a leading apostrophe."""

# A text that looks guarded is guarded again, so that reading gives back just what was written.
_FORMULA = r"'*\s*[=+\-@]"
RISKY = f"^{_FORMULA}"
GUARDED = f"^'({_FORMULA})"
UNGUARDED = r"^\s*[=+\-@]"
HARMLESS = r"\s*(?:[+\-]|[+\-](?:[0-9.,]+(?:[eE][+\-]?[0-9]+)?%?|inf))\s*"  # a sign, or a number
