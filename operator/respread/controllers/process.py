"""The operator process, from its first check to its last signal."""

import asyncio
import signal

import structlog
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from respread.controllers.feed import Feed
from respread.controllers.gate import Gate
from respread.controllers.leader import Leader
from respread.controllers.metrics import Totals
from respread.controllers.server import serving
from respread.controllers.view import View
from respread.controllers.watcher import watch_cluster
from respread.kube import preflight
from respread.kube.api import Api

log = structlog.get_logger()


async def operate(api: Api, host: str, port: int) -> None:
    """Run until a signal. If any task dies, all stop, and the process fails with its error."""
    await preflight.check_crds(api)
    await preflight.check_permissions(api)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    feed = Feed()
    view = View(feed)
    leader = Leader(api, feed, Gate(view), Totals(registry))
    registry.register(leader)
    stop = asyncio.Event()

    def stop_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with serving(host, port, view, registry), asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(leader.run()),
            group.create_task(watch_cluster(api, view, on_start=stop_on_signals)),
        ]
        await stop.wait()
        log.info("stopping")
        for task in tasks:
            task.cancel()
