"""LaTeX, with booktabs."""

import re
from collections.abc import Sequence

from .cells import Cells

_SPELLINGS = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r'\texttt{"}',
        "`": r"\textasciigrave{}",
        "β": r"$\beta$",
        "ε": r"$\varepsilon$",
        "θ": r"$\theta$",
        "ρ": r"$\rho$",
        "≥": r"$\geq$",
        "−": "$-$",
    }
)
_SHRINK_TO_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
)


def _text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", text.translate(_SPELLINGS))  # two hyphens are no dash


def _line(row: Sequence[str]) -> str:
    return " & ".join(map(_text, row)) + r" \\"


def as_latex(cells: Cells) -> str:
    caption = re.sub(r"^Table \d+: ", "", cells.title)  # LaTeX numbers its tables itself
    alignments = "".join("r" if numeric else "l" for numeric in cells.numeric)
    lines = [
        r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to fit.",
        r"\begin{table}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        r"\caption{" + _text(caption) + "}",
        r"\sbox0{%",
        r"\begin{tabular}{" + alignments + "}",
        r"\toprule",
        _line(cells.header),
        r"\midrule",
        *map(_line, cells.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        _SHRINK_TO_FIT + r"\usebox0",
        *(r"\par\smallskip\parbox{\linewidth}{" + _text(note) + "}" for note in cells.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
