"""The operator process, from its first check to its last signal."""

import asyncio
import gc
import os
import signal

import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from respread.controllers.feed import Feed
from respread.controllers.gate import Gate
from respread.controllers.metrics import Totals
from respread.controllers.replica import Replica
from respread.controllers.server import serving
from respread.controllers.view import View
from respread.controllers.watcher import watch_cluster
from respread.kube import preflight
from respread.kube.api import Api
from respread.kube.election import Election
from respread.model.errors import RespreadError

log = structlog.get_logger()


async def operate(api: Api, host: str, port: int, *, elect: bool) -> None:
    """Run until a signal. If any task dies, all stop, and /healthz with them."""
    await preflight.check_crds(api)
    await preflight.check_permissions(api, elect=elect)

    gc.set_threshold(20_000, 20, 20)  # Most of the heap is the snapshot, which is never garbage.
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    feed = Feed()
    view = View(feed)
    gate = Gate(view, Election(api) if elect else None)
    replica = Replica(api, feed, gate, Totals(registry), os.environ.get("NODE_NAME", ""))
    registry.register(replica)
    async with serving(host, port, view, registry):
        try:
            await _until_signal(api, feed, view, replica)
        except ExceptionGroup as errors:
            log.exception("an internal task died")
            raise RespreadError("stopping, because an internal task died") from errors


async def _until_signal(api: Api, feed: Feed, view: View, replica: Replica) -> None:
    stop = asyncio.Event()

    def stop_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(replica.run()),
            group.create_task(watch_cluster(api, feed, view, on_start=stop_on_signals)),
        ]
        await stop.wait()
        log.info("stopping")
        for task in tasks:
            task.cancel()
