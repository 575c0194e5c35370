"""Serves /healthz, /readyz and /metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

import structlog
from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from respread.controllers.view import View
from respread.model.errors import RespreadError

log = structlog.get_logger()


@asynccontextmanager
async def serving(
    host: str, port: int, view: View, registry: CollectorRegistry
) -> AsyncIterator[None]:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if blind_to := view.blind_to():
            text = f"no current view of {', '.join(blind_to)}\n"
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
