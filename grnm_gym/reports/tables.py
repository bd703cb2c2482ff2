"""A table as plain text, Markdown, LaTeX, HTML or CSV. In each, a cell's text stays text."""

import csv
import html
import io
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}
# pdfLaTeX stops at a Greek letter in text, and users' names in this field are full of them.
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LATEX |= {
    letter: rf"$\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)
}
_LATEX |= {"−": "$-$", "±": r"$\pm$", "×": r"$\times$", "√": r"$\surd$", "½": "1/2", "²": "$^2$"}
_NUMBER = r"[-−]?(?:\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|inf)"
_ESTIMATE = re.compile(rf"({_NUMBER})(?: (\[{_NUMBER}, {_NUMBER}\]|± {_NUMBER}))?")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Table(NamedTuple):
    """A header and rows. A cell of None, or NaN, is left empty."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def cells(self) -> list[list[str]]:
        """The header and the rows, with each cell as one line of text."""
        rows = (self.header, *self.rows)
        return [["" if _empty(c) else " ".join(str(c).split()) for c in row] for row in rows]

    def text(self) -> str:
        """Aligned columns."""
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows
        )

    def markdown(self) -> str:
        """A pipe table."""
        rows = [[_markdown(cell) for cell in row] for row in self.cells()]
        rows.insert(1, ["---"] * len(self.header))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def latex(self) -> str:
        """A tabular for the booktabs package. Numbers line up, and intervals stand beside them."""
        kinds, *columns = zip(*map(_latex_column, zip(*self.cells(), strict=True)), strict=True)
        # The braces keep a row that starts with [ or * from being read as part of the line end.
        header, *rows = (
            "{}" * (not row[0].startswith(r"\multicolumn")) + " & ".join(row) + r" \\"
            for row in columns
        )
        opening = rf"\begin{{tabular}}{{{''.join(kinds)}}}"
        lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines)

    def html(self) -> str:
        """A table element."""
        lines = []
        for index, row in enumerate(self.cells()):
            tag = "td" if index else "th"
            lines.append("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row))
        return "<table>\n" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "\n</table>"

    def csv(self) -> str:
        """Numbers in full. Text that a spreadsheet would run as a formula gets an apostrophe."""
        stream = io.StringIO()
        rows = ([_csv(cell) for cell in row] for row in (self.header, *self.rows))
        csv.writer(stream).writerows(rows)
        return stream.getvalue()


def titled(tables: Mapping[str, Table], suffix: str) -> str:
    """Tables under their titles, as the text of a ".txt", ".md" or ".tex" file."""
    layout, render = {
        ".txt": ("{}\n{}\n", Table.text),
        ".md": ("**{}**\n\n{}\n", Table.markdown),
        ".tex": ("% {}\n{}\n", Table.latex),
    }[suffix]
    return "\n".join(layout.format(title, render(table)) for title, table in tables.items())


def escaped_for_latex(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return text.translate(str.maketrans(_LATEX))


def _latex_column(cells: Sequence[str]) -> list[str]:
    """A column's kind, and then its header and its cells."""
    title, *texts = map(escaped_for_latex, cells)
    found = [_ESTIMATE.fullmatch(cell) for cell in cells[1:]]
    if not any(found) or any(
        cell and not each for cell, each in zip(cells[1:], found, strict=True)
    ):
        return ["l", title, *texts]
    # Unseen digits after the shorter numbers bring the decimal points into line.
    fractions = [re.search(r"(\.\d+)?$", each[1] if each else "")[0] for each in found]  # type: ignore[index]
    longest = re.sub(r"\d", "0", max(fractions, key=len))
    values = [
        _maths(each[1]) + (rf"\phantom{{{rest}}}" if (rest := longest[len(own) :]) else "")
        if each
        else ""
        for each, own in zip(found, fractions, strict=True)
    ]
    if not any(each and each[2] for each in found):
        return ["r", title, *values]
    intervals = [_maths(each[2]) if each and each[2] else "" for each in found]
    pairs = map(" & ".join, zip(values, intervals, strict=True))
    return [r"r@{\,}l", rf"\multicolumn{{2}}{{c}}{{{title}}}", *pairs]


def _maths(numbers: str) -> str:
    numbers = re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", numbers.replace("−", "-"))
    numbers = re.sub(r",(?=\d)", "{,}", numbers)
    return "$" + numbers.replace("inf", r"\infty").replace("±", r"\pm") + "$"


def _empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _markdown(text: str) -> str:
    # A bracket makes a link only if something follows it, so intervals can stay readable.
    marks = r"[\\`*_|$~^{}@]|\](?=[(\[])|=(?==)|:(?=//|[\w+-]+:)|(?<=www)\."
    return re.sub(marks, r"\\\g<0>", html.escape(text, quote=False))


def _csv(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return "'" + cell
    return "" if _empty(cell) else cell
