"""Measures how uneven the load of a pool's nodes is.

A node's share is the fraction of an allocatable resource that is requested or used. The band is the
pool's mean share, plus or minus load.tolerance. The cost is the sum of all shares' squared
distances from the band, so it is 0 once every node is in the band.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from respread.api import LoadGoal
from respread.state import Node

WHOLE = 1_000_000
"""A share of 100%.

Shares are integers, so that rounding cannot make both a move and its reverse look like a gain.
"""
Size = tuple[int, ...]
"""An amount of each of the pool's resources."""


class Band(NamedTuple):
    low: int
    mean: int
    high: int

    def distance(self, share: int) -> int:
        """How far the share is outside the band: positive above it, negative below, 0 inside."""
        return share - self.high if share > self.high else min(share - self.low, 0)


class Shares:
    def __init__(self, goal: LoadGoal, nodes: Sequence[Node], used: Mapping[str, Size]) -> None:
        self._goal, self.resources = goal, goal.resources
        self.nodes = {node.name: node for node in nodes}
        self._used = dict(used)
        self._room = {n.name: tuple(n.allocatable.get(r, 0) for r in goal.resources) for n in nodes}
        tolerance = int(goal.tolerance.removesuffix("%")) * WHOLE // 100
        means = map(self._mean, range(len(goal.resources)))
        self.bands = [Band(mean - tolerance, mean, mean + tolerance) for mean in means]
        self.of: list[dict[str, int]] = [{} for _ in goal.resources]
        """The share of each node, by resource index and node name.

        A node that lacks the resource is left out.
        """
        self.costs: dict[str, int] = {}
        """For each node outside the band, the sum of its squared distances from the band."""
        self.cost = 0
        self._changes: dict[str, dict[tuple[Size, int], int]] = {}
        for name in self.nodes:
            self._recount(name)

    def copy(self) -> "Shares":
        return Shares(self._goal, list(self.nodes.values()), self._used)

    def gain(self, size: Size, source: str, destination: str) -> int:
        """By how much moving a pod of this size would lower the pool's cost. Negative if worse."""
        return -self._change(source, size, -1) - self._change(destination, size, +1)

    def shift(self, size: Size, source: str, destination: str) -> None:
        for name, sign in ((source, -1), (destination, +1)):
            self._used[name] = added(self._used[name], size, sign)
            self._recount(name)

    def distance(self, resource: int, name: str) -> int:
        band = self.bands[resource]
        return band.distance(self.of[resource].get(name, band.mean))

    def would_be_above(self, name: str, used: Size) -> bool:
        parts = zip(self.bands, used, self._room[name], strict=True)
        return any(some * WHOLE // room > band.high for band, some, room in parts if room)

    def sides(self, name: str) -> tuple[int, ...]:
        """For each resource: above the band (1), in it (0) or below it (-1)."""
        distances = (self.distance(each, name) for each in range(len(self.resources)))
        return tuple((distance > 0) - (distance < 0) for distance in distances)

    def _mean(self, resource: int) -> int:
        having = [name for name, room in self._room.items() if room[resource]]
        room = sum(self._room[name][resource] for name in having)
        return sum(self._used[name][resource] for name in having) * WHOLE // room if room else 0

    def _change(self, name: str, size: Size, sign: int) -> int:
        known = self._changes[name]
        if (change := known.get((size, sign))) is None:
            after = self._cost(name, added(self._used[name], size, sign))
            change = known[size, sign] = after - self.costs.get(name, 0)
        return change

    def _cost(self, name: str, used: Size) -> int:
        parts = zip(self.bands, used, self._room[name], strict=True)
        return sum(band.distance(some * WHOLE // room) ** 2 for band, some, room in parts if room)

    def _recount(self, name: str) -> None:
        for shares, some, room in zip(self.of, self._used[name], self._room[name], strict=True):
            if room:
                shares[name] = some * WHOLE // room
        cost = self._cost(name, self._used[name])
        self.cost += cost - self.costs.pop(name, 0)
        self._changes[name] = {}
        if cost:
            self.costs[name] = cost


def added(amounts: Size, size: Size, sign: int) -> Size:
    return tuple(some + sign * more for some, more in zip(amounts, size, strict=True))
