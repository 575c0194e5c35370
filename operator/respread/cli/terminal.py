"""Prints reports. Nothing given to it is read as markup, and control characters are spelt out."""

import json
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from respread.cli.text import WIDTH, harmless


class Terminal:
    def __init__(self) -> None:
        terminal = Console()
        self.width = min(terminal.width, WIDTH) if terminal.is_terminal else WIDTH
        self._console = Console(
            width=self.width, color_system=None if terminal.no_color else "auto"
        )

    def say(self, text: str = "", style: str = "", indent: int = 0) -> None:
        for line in styled(text, style).wrap(self._console, self.width - indent):
            line.rstrip()
            self._console.print(Text(" " * indent) + line)

    def verbatim(self, lines: Iterable[str], style: str, indent: int) -> None:
        """Never wrapped, so that it can be pasted."""
        for line in lines:
            self._console.print(styled(" " * indent + line, style), soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for header in headers:
            table.add_column(header, overflow="fold")
        for row in rows:
            table.add_row(*(cell if isinstance(cell, Text) else styled(cell) for cell in row))
        for line in self._console.render_lines(table, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            text.rstrip()
            self._console.print(text)


def styled(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def dump_json(report: object) -> None:
    print(json.dumps(report, indent=2))
