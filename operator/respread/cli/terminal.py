"""Prints reports. Nothing given to it is read as markup, and control characters are spelt out."""

import json
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from respread.messages import harmless

WIDTH = 100
_WORDS = re.compile(r"(?:'[^']*'|\"'\"|[^\s'])+")
_JSON_BREAKS = re.compile(r"(?<=[,:]) (?=[\"{\[])")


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


def wrapped_command(command: str, width: int) -> list[str]:
    """Lines that a shell reads as the same command: JSON may break where it has a space."""
    lines = ["  "]
    for word in _WORDS.findall(command):
        pieces = _JSON_BREAKS.split(word) if word.startswith(("'{", "'[")) else [word]
        for place, piece in enumerate(pieces):
            if lines[-1].strip() and len(lines[-1]) + len(piece) + 3 > width:
                lines[-1] += "" if place else " \\"
                lines.append(f"    {piece}")
            else:
                lines[-1] += f" {piece}" if lines[-1].strip() else piece
    return [part for line in lines for part in _broken_at_slashes(line, width)]


def _broken_at_slashes(line: str, width: int) -> list[str]:
    """For a long path. The shell joins the parts, so the rest must not be indented."""
    cut = line.rfind("/", 0, width - 1)
    if len(line) <= width or cut < 5 or "'" in line or '"' in line:
        return [line]
    return [f"{line[:cut]}\\", *_broken_at_slashes(line[cut:], width)]
