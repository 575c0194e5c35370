"""What users read: the one kind of error, and phrases that messages share."""

from collections.abc import Iterable


class RespreadError(Exception):
    """Its text names the cause in a line or two, and is shown as it is."""


def some_of(names: Iterable[str], most: int = 3) -> str:
    """List names in a bounded space: `a, b, c and 4 more`."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + rest


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def harmless(text: str) -> str:
    """Spell out whatever could move the cursor, change colours or reorder the line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
