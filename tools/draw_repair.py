"""Runs the demo, and draws its first repair as docs/repair.svg, for the README."""

import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs/repair.svg"
# Rich's own template loads a font from the web.
_SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; white-space: pre }}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})"><g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""


def scene(steps: list[Text], first_words: str) -> tuple[Text, Text]:
    """The step's caption, and the nodes and pods that the demo drew after it."""
    caption, *lines = next(each for each in steps if each.plain.startswith(first_words)).split()
    return caption, Text("\n").join(line for line in lines if line.plain[:1] in "╭│├╰")


if __name__ == "__main__":
    env = os.environ | {"FORCE_COLOR": "1", "COLUMNS": "100"}
    output = subprocess.check_output([sys.executable, "-m", "respread", "demo"], env=env, text=True)
    steps = list(Text.from_ansi(output).split("\n\n"))
    side_by_side = Table.grid(padding=(0, 4))
    for parts in zip(scene(steps, "n2 is back"), scene(steps, "Spread again"), strict=True):
        side_by_side.add_row(*parts)
    console = Console(record=True, width=116, file=io.StringIO())
    console.print(side_by_side)
    console.save_svg(str(PICTURE), title="make demo", code_format=_SVG, unique_id="repair")
