"""Writes each watchdog agent's orders to its Lease, and deletes the Leases of deleted nodes.

The orders say whether to arm, on what terms the agent may feed its watchdog, and for which other
agents it is a witness.
"""

import asyncio
import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from respread import clock
from respread.api import NodeFailover, Policy, intent_of
from respread.failover import READ_BY_FAILOVER
from respread.failover.arming import new_orders, watchdog_policies
from respread.findings import Topic
from respread.kube.errors import ApiError, ignoring_conflicts
from respread.kube.watchdogs import delete_lease, write_orders
from respread.meta import LONG_AGO, Record
from respread.runtime.agent_leases import LIST_EVERY
from respread.runtime.controller import ClusterController, Context
from respread.runtime.slices import in_slices
from respread.watchdog.lease import AgentLease, Orders
from respread.watchdog.proof import Sighting, Sightings

_AT_ONCE = 16
_HURRY_FOR = timedelta(seconds=5)
"""For this long after orders change, the agents' Leases are read every second, to see their answers
sooner."""


class ArmingController(ClusterController):
    reads = READ_BY_FAILOVER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._leases, self._turns = context.agent_leases, asyncio.Semaphore(_AT_ONCE)
        self._hurries_until = LONG_AGO

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy() if intent_of(before) != intent_of(after):
                self.enqueue_all()
            case NodeFailover() if self._leases.sightings:  # Its agent's Lease may be closed now.
                self.queue.enqueue_within(None, 1)

    async def reconcile(self, key: None) -> datetime | None:
        try:
            self.findings.agent_leases = sightings = await self._leases.read()
        except ApiError:
            self.findings.agent_leases = None
            raise
        finally:
            self.findings.announce(Topic.WATCHDOGS)
        changes: list[tuple[AgentLease, Orders]] = []
        await in_slices(self._find_changes(sightings, changes))
        for result in await asyncio.gather(
            *(self._write(*c) for c in changes), return_exceptions=True
        ):
            if result:
                raise result
        if changes:
            self._hurries_until = clock.now() + _HURRY_FOR
        if not (watchdog_policies(self.snapshot) or any(map(_has_terms, sightings.values()))):
            return None
        return clock.now() + timedelta(
            seconds=1 if clock.now() < self._hurries_until else LIST_EVERY
        )

    def _find_changes(
        self, sightings: Sightings, changes: list[tuple[AgentLease, Orders]]
    ) -> Iterator[None]:
        token = partial(secrets.token_hex, 16)
        for lease, orders in new_orders(self.snapshot, sightings, token, clock.now()):
            if orders != lease.orders or not self.snapshot.nodes.named(lease.node):
                changes.append((lease, orders))
            yield

    async def _write(self, lease: AgentLease, orders: Orders) -> None:
        """Writes the orders to the agent's Lease, or deletes the Lease if its Node is gone.

        A conflict is ignored, and the next reconcile tries again. Conflicts are common, since the
        agent keeps renewing the same Lease.
        """
        async with self._turns:
            with ignoring_conflicts():
                if self.snapshot.nodes.named(lease.node) or self.snapshot.unreadable_about(
                    lease.node
                ):
                    await write_orders(self.client.api, lease, orders)
                else:
                    await delete_lease(self.client.api, lease)


def _has_terms(sighting: Sighting) -> bool:
    lease = sighting.lease
    return lease.orders != Orders() or lease.acknowledged is not None
