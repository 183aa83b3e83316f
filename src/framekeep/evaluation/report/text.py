"""Sections as plain text for a terminal, and as Markdown."""

import re
from collections.abc import Callable, Iterable

from framekeep.evaluation.report.tables import Drawing, Section, Table
from framekeep.evaluation.report.words import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")


def as_text(sections: Iterable[Section]) -> str:
    lines: list[str] = []
    for section in sections:
        lines += ["", printable(section.title)]
        for block in section.blocks:
            if isinstance(block, str):
                lines.append(printable(block))
            elif isinstance(block, Drawing):
                lines += ["", *map(printable, block.lines), ""]
            else:
                lines += ["", *("  ".join(row).rstrip() for row in _padded(block, printable)), ""]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip())


def as_markdown(sections: Iterable[Section]) -> str:
    blocks = []
    for section in sections:
        blocks.append(f"## {_escaped(section.title)}")
        for block in section.blocks:
            if isinstance(block, Drawing):
                blocks.append("\n".join(f"    {printable(line)}".rstrip() for line in block.lines))
            else:
                blocks.append(_escaped(block) if isinstance(block, str) else _markdown_table(block))
    return "\n\n".join(blocks)


def _markdown_table(table: Table) -> str:
    header, *rows = _padded(table, _escaped)
    rule = [
        "-" * (len(cell) - 1) + (":" if name in table.figures else "-")
        for name, cell in zip(table.header, header, strict=True)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def _padded(table: Table, clean: Callable[[str], str]) -> list[list[str]]:
    rows = [[clean(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if name in table.figures else str.ljust for name in table.header]
    return [
        [pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)]
        for row in rows
    ]


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", printable(text))
