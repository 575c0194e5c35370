"""One replica of the operator. It always watches, and acts only while it leads."""

import asyncio
from collections.abc import Awaitable, Iterator
from typing import NoReturn

import structlog
from prometheus_client import Metric

from respread.controllers import metrics
from respread.controllers.feed import Feed
from respread.controllers.gate import Gate
from respread.controllers.leader import Leader
from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.kube.election import Election

log = structlog.get_logger()

_ROUND_SECONDS = 1.0
_PATIENCE_SECONDS = 4.0


class Replica:
    def __init__(
        self, api: Api, feed: Feed, gate: Gate, totals: metrics.Totals, own_node: str
    ) -> None:
        self._api, self._feed, self._gate, self._totals = api, feed, gate, totals
        self._own_node = own_node
        self._leader: Leader | None = None

    async def run(self) -> None:
        if not (election := self._gate.election):
            await self._lead()
            return
        try:
            async with asyncio.TaskGroup() as tasks:
                await self._campaign(election, tasks)
        finally:
            await _briefly(election.resign())

    def collect(self) -> Iterator[Metric]:
        """Only the leader reports on the cluster, so that nothing is counted twice."""
        leader = self._leader if self._gate.leading else None
        yield from metrics.replica_gauges(leads=bool(leader), sees=not self._gate.view.blind_to())
        yield from metrics.event_counters(self._feed.received)
        if leader:
            yield from leader.collect()

    async def _campaign(self, election: Election, tasks: asyncio.TaskGroup) -> NoReturn:
        term: asyncio.Task[None] | None = None
        while True:
            unfit = self._unfit()
            if term and (unfit or not election.leading):
                log.warning("no longer leading", cause=unfit or "the Lease was not renewed")
                term.cancel()
                await asyncio.wait([term])
                term = None
                await _briefly(election.resign())
            if not unfit:
                await _briefly(election.contend())
            if election.leading and not term:
                term = tasks.create_task(self._lead())
            await asyncio.sleep(_ROUND_SECONDS / (4 if unfit else 1))

    def _unfit(self) -> str | None:
        node = self._feed.snapshot.nodes.named(self._own_node)
        if node and not node.ready:
            return f"its node {node.name} is not Ready"
        return "it has no current view" if self._gate.is_blind else None

    async def _lead(self) -> None:
        log.info("leading")
        self._leader = Leader(self._api, self._feed, self._gate, self._totals)
        try:
            await self._leader.run()
        finally:
            self._leader = None


async def _briefly(call: Awaitable[None]) -> None:
    """One request that hangs must not use up the time for renewing."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await call
    except (ApiError, TimeoutError) as error:
        log.warning("the Lease is out of reach", cause=str(error) or "no answer in time")
        await asyncio.sleep(getattr(error, "retry_after", 0))
