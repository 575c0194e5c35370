"""Which watchdog agents witness for which."""

import hashlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from respread.failover.members import is_control_plane
from respread.meta import ZONE
from respread.state import Node

FEWEST, MOST = 2, 4
_CONSIDERED = 24


class Witnesses:
    """Picks each node's witnesses from the nodes that follow it on a ring.

    So every node witnesses for about as many others, and a node that comes or goes changes the
    witnesses of only a few.
    """

    def __init__(self, candidates: Iterable[Node]) -> None:
        ring = sorted(candidates, key=_place)
        self._workers = [node for node in ring if not is_control_plane(node)]
        self._control_plane = [node for node in ring if is_control_plane(node)]

    def of(self, node: Node) -> list[Node]:
        """Empty if there are too few.

        Where possible, at least half are workers, and at most half are in any one other zone. So
        the loss of the control plane's machines, or of a zone, resets no other machine.
        """
        zones = Counter[str | None]()
        workers = _pick(self._workers, node, MOST, zones)
        room = min(MOST - len(workers), len(workers) or MOST)
        chosen = workers + _pick(self._control_plane, node, room, zones)
        return chosen if len(chosen) >= FEWEST else []


def _pick(ring: list[Node], node: Node, count: int, zones: Counter[str | None]) -> list[Node]:
    """Takes each witness from the zone that has the fewest so far, and counts it in `zones`."""

    def crowding(candidate: Node) -> tuple[int, bool]:
        """The node's own zone comes right before any other that has half of the witnesses."""
        zone = candidate.labels.get(ZONE)
        return (MOST // 2, False) if zone == node.labels.get(ZONE) else (zones[zone], True)

    start = bisect_right(ring, _place(node), key=_place)
    following = (ring[(start + step) % len(ring)] for step in range(min(len(ring), _CONSIDERED)))
    left, chosen = [each for each in following if each.name != node.name], list[Node]()
    while left and len(chosen) < count:
        best = min(left, key=crowding)
        left = [each for each in left if each is not best]
        zones[best.labels.get(ZONE)] += 1
        chosen.append(best)
    return chosen


def _place(node: Node) -> bytes:
    """A hash of the name, since names that sort together often share a rack."""
    return hashlib.sha256(node.name.encode()).digest()
