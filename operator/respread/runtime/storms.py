"""Tracks storms: times when more nodes are down than a policy's maxUnhealthyNodes allows.

Standbys track them too, so that a new leader knows how long ago the last one ended.
"""

import asyncio
from typing import NoReturn

from respread import clock
from respread.api import Policy, intent_of
from respread.failover.storms import StormFree, storm_free_since
from respread.informer.cache import Informer
from respread.meta import Record
from respread.state import Node

_LOOK_SECONDS = 0.5


class StormWatch:
    def __init__(self, informer: Informer) -> None:
        self._informer = informer
        self._free_since: StormFree = {}
        self._is_outdated = True

    def free_since(self) -> StormFree:
        if self._is_outdated:
            snapshot = self._informer.snapshot
            self._free_since = storm_free_since(snapshot, self._free_since, clock.now())
            self._is_outdated = False
        return self._free_since

    async def run(self) -> NoReturn:
        """Counts the failed nodes again twice a second, if a node or a policy has changed.

        Counting on each change would slow down the loading of a full list of nodes.
        """
        with self._informer.notifying(self._on_change):
            while True:
                self.free_since()
                await asyncio.sleep(_LOOK_SECONDS)

    def _on_change(self, before: Record | None, after: Record | None) -> None:
        self._is_outdated = self._is_outdated or bears_on_storms(before, after)


def bears_on_storms(before: Record | None, after: Record | None) -> bool:
    if isinstance(after or before, Node):
        return _standing(before) != _standing(after)
    return isinstance(after or before, Policy) and intent_of(before) != intent_of(after)


def _standing(node: Record | None) -> object:
    return (node.ready, node.never_ready, node.labels) if isinstance(node, Node) else None
