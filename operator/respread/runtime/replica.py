"""One replica of the operator. It always watches, and acts only while it leads."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

import structlog
from prometheus_client import Metric

from respread.findings import Findings
from respread.informer.sync import UNSYNCED_AFTER_SECONDS
from respread.kube.errors import ApiError
from respread.kube.events import Recorder
from respread.runtime import metrics
from respread.runtime.controller import Context, Controllers
from respread.runtime.election import Election
from respread.workloads import WATCHED

log = structlog.get_logger()

_ROUND_SECONDS = 1.0
_PATIENCE_SECONDS = 4.0
_LOOK_SECONDS = 0.5


class Replica:
    def __init__(
        self, context: Context, build: Callable[[Context], Controllers], node: str
    ) -> None:
        self._context, self._build, self._own_node = context, build, node
        self._informer, self._permit = context.informer, context.permit
        self._controllers: Controllers = ()
        """The controllers of the current term as the leader."""

    async def run(self) -> None:
        if not (election := self._permit.election):
            await self._lead()
            return
        try:
            async with asyncio.TaskGroup() as tasks:
                await self._campaign(election, tasks)
        finally:
            await _briefly(election.resign())

    def collect(self) -> Iterator[Metric]:
        """This replica's own metrics, and its controllers' metrics if it leads.

        Only the leader reports on the cluster, so that nothing is counted twice.
        """
        acting = self._controllers if self._permit.leading else ()
        sees = not self._permit.sync.unsynced()
        yield from metrics.replica_metrics(bool(acting), sees, self._informer.received)
        for controller in acting:
            yield from controller.collect()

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
        node = self._informer.snapshot.nodes.named(self._own_node)
        if node and not node.ready:
            return f"its node {node.name} is not Ready"
        return "one of its watches is down" if self._permit.is_unsynced else None

    async def _lead(self) -> None:
        log.info("leading")
        context = replace(self._context, events=Recorder(self._context.api), findings=Findings())
        self._controllers = self._build(context)
        context.findings.listeners = [each.on_news for each in self._controllers]
        try:
            await self._permit.until_open()
            with suppress(TimeoutError):  # Or each start would report some watches as down.
                async with asyncio.timeout(UNSYNCED_AFTER_SECONDS):
                    await self._permit.sync.until_current()
            with self._informer.notifying(*(each.on_change for each in self._controllers)):
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._note_unsynced())
                    tasks.create_task(context.events.run())
                    for controller in self._controllers:
                        controller.enqueue_all()
                        tasks.create_task(controller.queue.run())
        finally:
            last, self._controllers = self._controllers, ()
            for controller in last if self._permit.leading else ():
                await _briefly(controller.on_exit(), "a controller did not finish")

    async def _note_unsynced(self) -> NoReturn:
        snapshot = self._informer.snapshot
        while True:
            if (unsynced := frozenset(self._permit.sync.unsynced(WATCHED))) != snapshot.unsynced:
                snapshot.unsynced = unsynced
                for controller in self._controllers:
                    controller.enqueue_all()
            await asyncio.sleep(_LOOK_SECONDS)


async def _briefly(call: Awaitable[None], failure: str = "the Lease cannot be reached") -> None:
    """Awaits a call with a short time limit. A timeout or an API error is logged, not raised.

    So one request that hangs cannot use up the time for renewing the Lease.
    """
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await call
    except (ApiError, TimeoutError) as error:
        log.warning(failure, cause=str(error) or "no answer in time")
        await asyncio.sleep(getattr(error, "retry_after", 0))
