"""The base class of errors that users read, and helpers that format the text of messages."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

MOST_NAMED = 3


class RespreadError(Exception):
    """An error for the user. Its text names the cause in a line or two, and is printed as it is."""


def some_of(names: Iterable[str], most: int = MOST_NAMED, of: int = 0) -> str:
    """Sorts the names and lists the first few, as in `a, b, c and 4 more`.

    `of` is the total, if `names` is only the start of a longer list.
    """
    ordered = sorted(names)
    more = max(len(ordered), of) - most
    rest = f" and {more} more" if more > 0 else ""
    return ", ".join(ordered[:most]) + rest


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def no_view_of(plurals: Iterable[str]) -> str:
    return f"there is no current view of {some_of(plurals)} (the watch is down or not yet synced)"


def harmless(text: str) -> str:
    """Escapes unprintable characters, line breaks included, so that text is safe in a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@lru_cache(maxsize=4096)
def is_typo_of(typed: str, right: str) -> bool:
    """Whether two words differ only in capitals, the order of letters, or a letter or two."""
    a, b = typed.lower(), right.lower()
    alike = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return sorted(a) == sorted(b) or max(len(a), len(b)) - alike <= (1 if len(b) < 8 else 2)
