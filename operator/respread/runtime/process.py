"""The operator process, from its first check to its last signal, with its HTTP routes."""

import asyncio
import gc
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

import structlog
from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics
from prometheus_client.exposition import choose_encoder

from respread import clock
from respread.informer.cache import Informer
from respread.informer.sync import SyncState
from respread.informer.watcher import watch_cluster
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.messages import RespreadError
from respread.runtime import preflight
from respread.runtime.agent_leases import AgentLeases
from respread.runtime.client import WritePermit
from respread.runtime.controller import Context, Controllers
from respread.runtime.election import Election
from respread.runtime.metrics import Totals
from respread.runtime.replica import Replica
from respread.runtime.storms import StormWatch
from respread.workloads import WATCHED

log = structlog.get_logger()


async def operate(
    api: Api, build: Callable[[Context], Controllers], host: str, port: int, *, elect: bool
) -> None:
    """Run until a signal. If any task dies, all stop, and /healthz with them."""
    await preflight.check_crds(api)
    await preflight.check_permissions(api, elect=elect)

    gc.set_threshold(20_000, 10, 40)  # Most of the heap is the snapshot, which is never garbage.
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    informer = Informer()
    sync = SyncState(WATCHED, clock)
    permit = WritePermit(sync, Election(api, clock) if elect else None)
    storms, leases = StormWatch(informer), AgentLeases(api, informer.snapshot)
    context = Context(api, informer, permit, Recorder(api), Totals(registry), storms, leases)
    replica = Replica(context, build, os.environ.get("NODE_NAME", ""))
    registry.register(replica)
    async with _serving(host, port, sync, registry):
        try:
            await _until_signal(context, replica)
        except ExceptionGroup as errors:
            log.exception("an internal task died")
            raise RespreadError("stopping, because an internal task died") from errors


async def _until_signal(context: Context, replica: Replica) -> None:
    api, informer, sync = context.api, context.informer, context.permit.sync
    stop = asyncio.Event()

    def stop_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)

    async with asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(context.storms.run()),
            group.create_task(context.agent_leases.follow(lambda: context.permit.leading)),
            group.create_task(replica.run()),
            group.create_task(watch_cluster(api, informer, sync, on_start=stop_on_signals)),
        ]
        await stop.wait()
        log.info("stopping")
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def _serving(
    host: str, port: int, sync: SyncState, registry: CollectorRegistry
) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if unsynced := sync.unsynced():
            text = f"no current view of {', '.join(unsynced)}\n"
            return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text=text)
        return web.Response(text="ok\n")

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    app = web.Application()
    app.add_routes(web.get(f"/{page.__name__}", page) for page in (healthz, readyz, metrics))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except OSError as error:
            raise RespreadError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        log.info("listening", port=runner.addresses[0][1])
        yield
    finally:
        await runner.cleanup()
