"""The table of arms as LaTeX."""

import re
from collections.abc import Sequence

from framekeep.evaluation.report import words
from framekeep.evaluation.report.arms import arm_notes, arms_table
from framekeep.evaluation.scoring.summary import Group

_TEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "/": r"/\allowbreak{}",
}


def as_latex(groups: Sequence[Group]) -> str:
    """A `table` float with the notes in its caption. It needs only the booktabs package."""
    table = arms_table(groups)
    wrapping = table.header[-len(table.figures) - 1]
    wide = r"p{0.21\linewidth}" if wrapping == "Settings" else r"p{0.35\linewidth}"
    columns = ["r" if n in table.figures else wide if n == wrapping else "l" for n in table.header]

    def row(cells: Sequence[str]) -> str:
        written = [
            rf"\raggedright {_tex(cell)}" if name == wrapping else _tex(cell)
            for name, cell in zip(table.header, cells, strict=True)
        ]
        return " & ".join(written) + r" \\"

    lines = [
        r"% In the preamble: \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\scriptsize\setlength{\tabcolsep}{2.5pt}",
        rf"\caption{{{_tex(' '.join(arm_notes(groups)))}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{@{{}}{''.join(columns)}@{{}}}}",
        r"\toprule",
        row(table.header),
        r"\midrule",
        *map(row, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _tex(text: str) -> str:
    escaped = "".join(_TEX.get(char, char) for char in words.printable(text))
    return re.sub(r"-(?=-)", "-{}", escaped)
