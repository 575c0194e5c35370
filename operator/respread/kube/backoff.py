"""How long to wait before trying again."""

import random

_FIRST = 0.5
_LONGEST = 15.0


def backoff(failures: int, retry_after: float = 0) -> float:
    """Seconds, doubling with each failure, with jitter, and never fewer than the server asked."""
    ceiling: float = min(_FIRST * 2 ** min(failures, 10), _LONGEST)
    return retry_after + random.uniform(ceiling / 2, ceiling)
