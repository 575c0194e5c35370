"""Phrases that messages share."""

from collections.abc import Iterable


def some_of(names: Iterable[str], most: int = 3) -> str:
    """List names in a bounded space: `a, b, c and 4 more`."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + rest


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
