"""Keeps the watchdog agents' Leases in every replica of the operator, with when each changed.

A machine is proven to have reset only after its Lease has gone unrenewed for long enough, so a
standby has to time that too, in case it takes over. The Leases are listed and not watched, since on
a large cluster they change a hundred times a second.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from respread import clock
from respread.failover.arming import watchdog_policies
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.watchdogs import list_leases
from respread.state import Snapshot
from respread.watchdog.proof import Sighting, sighted

LIST_EVERY = 5


class AgentLeases:
    def __init__(self, api: Api, snapshot: Snapshot) -> None:
        self._api, self._snapshot = api, snapshot
        self._one_at_a_time = asyncio.Lock()
        self.sightings: dict[str, Sighting] = {}
        """The last seen Lease of each node's agent, with its timing, by node name.

        Each read builds a new dictionary, so one that a caller holds never changes.
        """

    async def read(self, only: str | None = None) -> dict[str, Sighting]:
        """Reads all Leases, or one node's, and returns those that it found."""
        async with self._one_at_a_time:  # Or an older answer could replace a newer one.
            sent_at = clock.monotonic()
            leases = await list_leases(self._api, only)
            earlier, now = self.sightings, clock.monotonic()
            found = {e.node: sighted(earlier.get(e.node), e, sent_at, now) for e in leases}
            self.sightings = {n: each for n, each in earlier.items() if only and n != only} | found
            return found

    async def follow(self, is_leading: Callable[[], bool]) -> NoReturn:
        """Lists the Leases every few seconds while this replica is a standby and a policy uses the
        watchdog. On the leader, ArmingController lists them instead."""
        while True:
            if not is_leading() and watchdog_policies(self._snapshot):
                with suppress(ApiError):
                    await self.read()
            await asyncio.sleep(LIST_EVERY)
