"""A report: one HTML file that holds its own pictures and style, and runs no script."""

import base64
from collections.abc import Sequence
from html import escape

from grnm_gym import __version__, files
from grnm_gym.reports.tables import Table
lazy from grnm_gym.reports.plots.style import Picture

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #22262b; background: white;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
p { max-width: 48rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d9dde2 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3rem .7rem }
th { border-bottom: 2px solid #22262b }
tr:nth-child(odd) td { background: #f4f5f7 }
figure { margin: 1.5rem 0 }
img { max-width: 100% }
figcaption, footer { color: #5b636d; font-size: 14px }
footer { margin-top: 3rem }
"""


class Report:
    """Add parts in reading order, then `save`. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts: list[str] = []

    def heading(self, text: str, level: int = 2) -> None:
        """Add a heading."""
        self._parts.append(f"<h{level:d}>{escape(text)}</h{level:d}>")

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Add a table."""
        self._parts.append(f'<div class="wide">{Table(header, rows).html()}</div>')

    def figure(self, picture: Picture, caption: str) -> None:
        """Add a picture from `plots.style.new_picture`."""
        source = "data:image/png;base64," + base64.b64encode(picture.encoded("png")).decode()
        image = f'<img src="{source}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>")

    def html(self) -> str:
        """The whole page."""
        title = escape(self.title)
        head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
        body = "\n".join([f"<h1>{title}</h1>", *self._parts])
        return (
            f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head>\n<body>\n{body}\n'
            f"<footer>Made by grnm-gym {__version__}</footer>\n</body></html>\n"
        )

    def save(self, path: files.PathLike) -> None:
        """Write the page, atomically."""
        files.write_atomically(path, self.html().encode(errors="replace"))
