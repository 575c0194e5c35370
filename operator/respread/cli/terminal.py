"""Prints reports. Text is never parsed as Rich markup, and control characters are escaped."""

import json
import os
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import pairwise

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from respread.api import timestamp
from respread.messages import harmless

WIDTH = 100
_LABEL_WIDTH = 12
_GAP = 2
_LEAST_FOR_PROSE = 24
_UPDATE_EVERY = 500
_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))
_WORDS = re.compile(r"(?:'[^']*'|\"'\"|[^\s'])+")
_JSON_BREAKS = re.compile(r"(?<=[,:]) (?=[\"{\[])")


class Terminal:
    def __init__(self) -> None:
        terminal = Console()
        has_a_width = terminal.is_terminal or "COLUMNS" in os.environ
        self.width = min(terminal.width, WIDTH) if has_a_width else WIDTH
        self._console = Console(
            width=self.width, color_system=None if terminal.no_color else "auto"
        )

    def say(self, text: str = "", style: str = "", indent: int = 0) -> None:
        for line in styled(text, style).wrap(self._console, self.width - indent):
            line.rstrip()
            self._console.print(Text(" " * indent) + line)

    def verbatim(self, lines: Iterable[str], style: str, indent: int) -> None:
        """Prints lines without wrapping them, so that they can be pasted."""
        for line in lines:
            self._console.print(styled(" " * indent + line, style), soft_wrap=True)

    def field(
        self, label: str, text: str | Text, style: str = "", width: int = _LABEL_WIDTH
    ) -> None:
        """A label, and its text beside it."""
        body = text if isinstance(text, Text) else styled(text, style)
        room = self.width - width
        lines = textwrap.wrap(body.plain, room, break_long_words=False, break_on_hyphens=False)
        for place, line in enumerate(lines):
            lead = ("" if place else label).ljust(width), "dim"
            self._console.print(Text.assemble(lead, Text(line, body.style)), soft_wrap=True)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
        """Prints a table. Words are never split across lines, so that grep finds a name.

        If the columns cannot fit the terminal, each row is printed as a paragraph instead.
        """
        cells = [[each if isinstance(each, Text) else styled(each) for each in row] for row in rows]
        columns = [[header, *(row[n].plain for row in cells)] for n, header in enumerate(headers)]
        widths = _widths(columns, self.width - _GAP * (len(headers) - 1))
        if not widths:
            self._paragraphs(headers, cells)
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for header, width in zip(headers, widths, strict=True):
            table.add_column(header, width=width)
        for row in cells:
            table.add_row(*row)
        for line in self._console.render_lines(table, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            text.rstrip()
            self._console.print(text)

    def _paragraphs(self, headers: Sequence[str], rows: list[list[Text]]) -> None:
        width = max(map(len, headers)) + _GAP
        for place, row in enumerate(rows):
            if place:
                self.say()
            for header, cell in zip(headers, row, strict=True):
                if cell:
                    self.field(header, cell, width=width)


def _widths(columns: list[list[str]], room: int) -> list[int] | None:
    """Column widths that fit in `room`, or None if the columns cannot fit.

    The widest shrink first, and none below its longest word or _LEAST_FOR_PROSE.
    """
    widths = [max(map(cell_len, column)) for column in columns]
    words = (max(cell_len(word) for text in each for word in text.split()) for each in columns)
    least = [min(w, max(word, _LEAST_FOR_PROSE)) for w, word in zip(widths, words, strict=True)]
    if sum(least) > room:
        return None
    while sum(widths) > room:
        yielding = (n for n in range(len(widths)) if widths[n] > least[n])
        widths[max(yielding, key=widths.__getitem__)] -= 1
    return widths


@contextmanager
def progress() -> Iterator[Callable[[str], None] | None]:
    """Shows a count of the objects read on standard error, if that is a terminal, and erases it at
    the end."""
    console, counts = Console(stderr=True), Counter[str]()
    if not console.is_terminal:
        yield None
        return
    with console.status("Reading") as line:

        def on_read(plural: str) -> None:
            counts[plural] += 1
            if counts[plural] % _UPDATE_EVERY == 1:
                line.update(f"Reading {plural}; {counts.total():,} objects so far")

        yield on_read


def styled(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def span(duration: timedelta) -> str:
    """A duration in its two largest units, such as `2m05s` or `3d04h`."""
    seconds = max(int(duration.total_seconds()), 0)
    for (large, unit), (small, part) in pairwise(_UNITS):
        if seconds >= large:
            return f"{seconds // large}{unit}{seconds % large // small:02}{part}"
    return f"{seconds}s"


def since(moment: datetime, now: datetime) -> str:
    return f"for {span(now - moment)}, since {timestamp(moment)}"


def dump_json(report: object) -> None:
    print(json.dumps(report, indent=2))


def wrapped_command(command: str, width: int) -> list[str]:
    """Wraps a shell command so that it still works when pasted.

    Lines end in a backslash, except inside quoted JSON, which is broken where it has a space.
    """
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
    """Breaks an overlong line of a shell command before a slash, unless the line has quotes.

    Each break ends in a backslash. The next line is not indented, as that would split the path.
    """
    cut = line.rfind("/", 0, width - 1)
    if len(line) <= width or cut < 5 or "'" in line or '"' in line:
        return [line]
    return [f"{line[:cut]}\\", *_broken_at_slashes(line[cut:], width)]
