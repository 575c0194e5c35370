"""Chooses each node's witnesses: the watchdog agents on other nodes that it asks whether it is cut
off, when it cannot reach the API server."""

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
        """The node's witnesses: up to MOST, or none if fewer than FEWEST can be found.

        Where possible, at least half are workers, and at most half are in any one zone other than
        the node's. If so, the node does not reset itself when the control plane or another zone is
        lost.
        """
        zones = Counter[str | None]()
        workers = _pick(self._workers, node, MOST, zones)
        room = min(MOST - len(workers), len(workers) or MOST)
        chosen = workers + _pick(self._control_plane, node, room, zones)
        return chosen if len(chosen) >= FEWEST else []


def _pick(ring: list[Node], node: Node, count: int, zones: Counter[str | None]) -> list[Node]:
    """Picks up to `count` witnesses among the nodes that follow `node` on the ring.

    Each comes from the zone that `crowding` ranks first. `zones` counts the witnesses picked so far
    per zone, and is updated.
    """

    def crowding(candidate: Node) -> tuple[int, bool]:
        """The sort key of a candidate; the lowest is picked. Other zones come first, the least used
        first, until each has half of MOST witnesses. From then on the node's own zone is
        preferred."""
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
    """The node's position on the ring: a hash of its name, as similar names often share a rack."""
    return hashlib.sha256(node.name.encode()).digest()
