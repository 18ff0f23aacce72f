"""The package under which the folders `datasets`, `methods` and `reports` are imported.

A wheel holds them here. In a checkout they are at the repository's root.
"""

from pathlib import Path

ROOT = Path(__file__).parent
if not (ROOT / "methods").is_dir():
    ROOT = ROOT.parent.parent
    __path__.append(str(ROOT))
