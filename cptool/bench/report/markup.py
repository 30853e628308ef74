"""A table of text, and how it is written as Markdown or LaTeX."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cptool.text import printable

# What fits a page of a plain article, in small type.
_MOST_LINES, _MOST_COLUMNS, _LETTERS_ACROSS = 28, 5, 90
_LONGEST_HEADING, _LONGEST_CELL = 14, 40  # longer ones wrap
_SHORTEST_CELL = 10  # a short word cannot wrap, so it needs more than its share
_FLOATS_AT_ONCE = 12  # LaTeX stops when too many are waiting for a place


class ReportTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell to stress."""
    note: str = ""


def styled_rows(table: ReportTable, escape: Callable[[str], str], stress: str) -> list[list[str]]:
    """The header and the rows, each cell escaped, and the bold ones put into `stress`."""
    return [
        [
            (stress if (row, column) in table.bold else "%s") % escape(text)
            for column, text in enumerate(cells)
        ]
        for row, cells in enumerate([table.header, *table.rows], -1)
    ]


def markdown(tables: Iterable[ReportTable]) -> str:
    parts = []
    for table in tables:
        header, *rows = styled_rows(table, _markdown_text, "**%s**")
        lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
        parts += [f"## {_markdown_text(table.title)}", "\n".join(lines), _markdown_text(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|$&~]|<(?! )", r"\\\g<0>", " ".join(printable(text).split()))


def latex(tables: Iterable[ReportTable]) -> str:
    """Floats for an article of one column or two. They need no package."""
    floats: list[str] = []
    uses = Counter[str]()
    for table in tables:
        name = "-".join(re.findall("[a-z0-9]+", table.title.lower()))
        for part, lines in enumerate(_page_parts(table)):
            uses[name] += 1
            label = name if uses[name] == 1 else f"{name}:{uses[name]}"
            caption = f"{table.title} (continued)." if part else f"{table.title}. {table.note}"
            if floats and not uses.total() % _FLOATS_AT_ONCE:
                floats.append(r"\clearpage")
            floats.append(_float(lines, caption, label))
    return "\n\n".join(floats) + "\n"


def _page_parts(table: ReportTable) -> Iterator[list[list[tuple[str, str]]]]:
    """Cells as plain text and as LaTeX. Each part repeats the header and the first column."""
    styled = styled_rows(table, _latex_text, r"\textbf{%s}")
    plain = [table.header, *table.rows]
    header, *rows = (list(zip(*pair, strict=True)) for pair in zip(plain, styled, strict=True))
    for left in range(1, len(header), _MOST_COLUMNS - 1):
        top, *body = ([it[0], *it[left : left + _MOST_COLUMNS - 1]] for it in (header, *rows))
        step = max(1, _MOST_LINES // math.ceil(sum(_letters([top, *body])) / _LETTERS_ACROSS))
        for start in range(0, len(body), step):
            yield [top, *body[start : start + step]]


def _letters(lines: list[list[tuple[str, str]]]) -> list[int]:
    """The room that each column asks for."""
    limits = [_LONGEST_HEADING, *[_LONGEST_CELL] * (len(lines) - 1)]
    return [
        2 + max(_SHORTEST_CELL, *map(min, (len(plain) for plain, _ in column), limits))
        for column in zip(*lines, strict=True)
    ]


def _float(lines: list[list[tuple[str, str]]], caption: str, label: str) -> str:
    """The columns share the width of the line, so long names wrap and nothing sticks out."""
    letters = _letters(lines)
    kind = "table*" if sum(letters) > _LETTERS_ACROSS / 2 else "table"
    shares = [1000 * count // sum(letters) / 1000 for count in letters]
    columns = "".join(rf"p{{\dimexpr{share}\linewidth-2\tabcolsep\relax}}" for share in shares)
    header, *rows = (
        rf"\raggedright {first}"
        + "".join(rf" & \raggedleft {cell}" for _, cell in others)
        + r" \tabularnewline"
        for (_, first), *others in lines
    )
    return "\n".join(
        [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{_latex_text(caption)}}}\label{{tab:{label}}}",
            r"\medskip\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            r"\renewcommand{\arraystretch}{1.15}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            *(r"\end{tabular}", rf"\end{{{kind}}}"),
        ]
    )


_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_LONG_WORD, _PIECE = 16, 6


def _latex_text(text: str) -> str:
    return " ".join(map(_latex_word, unicodedata.normalize("NFC", printable(text)).split()))


def _latex_word(word: str) -> str:
    """A long word, such as a file's name, gets places to break. Signs are wider than letters."""
    signs = list(map(_latex_sign, word))
    step = _PIECE if len("".join(signs)) > _LONG_WORD else len(signs)
    return r"\-".join("".join(signs[at : at + step]) for at in range(0, len(signs), step))


def _latex_sign(sign: str) -> str:
    if sign in _SIGNS or " " < sign <= "~":
        return _SIGNS.get(sign, sign)
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f" U+{ord(sign):04X}"  # plain LaTeX has no font for it
