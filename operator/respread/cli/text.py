"""Text from a cluster or a file, made fit for a terminal."""

import re

WIDTH = 100
_WORDS = re.compile(r"(?:'[^']*'|\"'\"|[^\s'])+")
_JSON_BREAKS = re.compile(r"(?<=[,:]) (?=[\"{\[])")


def harmless(text: str) -> str:
    """Spell out whatever could move the cursor, change colours or reorder the line."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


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
