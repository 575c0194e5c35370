"""A proxy on loopback between one operator and the real API server, which lets a test do harm."""

import asyncio
import ssl
import threading
from contextlib import suppress

import aiohttp
from aiohttp import web

from respread.sandbox.processes import free_port


class Proxy:
    def __init__(self, installation):
        plane = self._plane = installation.plane
        self._port = free_port()
        user, server = {"token": installation.token}, f"https://127.0.0.1:{self._port}"
        self.kubeconfig = plane.write_kubeconfig("proxied", user, "respread-system", server)
        self.before = lambda request: None
        """May return an answer, in which case the API server never sees the request."""
        self.after = lambda request: None
        """Called once the API server has answered, before the operator hears of it."""
        self.swallows = lambda request: False
        """While true of a watch, its connection stays open and nothing comes through."""
        self._streams = {}
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._do(self._start())
        return self

    def __exit__(self, *_):
        self._do(self._runner.cleanup())
        self._do(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def cut_connections(self, only=""):
        for transport, path in list(self._streams.items()):
            if path.startswith(only):
                self._loop.call_soon_threadsafe(transport.abort)

    def _do(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        context = ssl.create_default_context(cafile=self._plane.certificate)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=context, limit=0))
        server = web.Server(self._pass_on, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(
            self._runner, "127.0.0.1", self._port, ssl_context=serving_tls(self._plane)
        ).start()

    async def _pass_on(self, request):
        if (answer := self.before(request)) is not None:
            return answer
        headers = {
            k: v for k, v in request.headers.items() if k in ("Authorization", "Content-Type")
        }
        url, transport = self._plane.server + request.raw_path, request.transport
        self._streams[transport] = request.path
        with suppress(aiohttp.ClientError, ConnectionError):
            body = await request.read() or None
            async with self._session.request(
                request.method, url, headers=headers, data=body
            ) as real:
                self.after(request)
                response = web.StreamResponse(status=real.status)
                response.content_type = real.content_type
                await response.prepare(request)
                async for chunk in real.content.iter_any():
                    if "watch" in request.query and self.swallows(request):
                        await asyncio.Event().wait()
                    await response.write(chunk)
                return response
        transport.abort()
        return web.Response(status=502)


def serving_tls(plane):
    """The API server's own certificate, which is good for 127.0.0.1."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(plane.certificate, plane.certificate.with_suffix(".key"))
    return context


def failure(status, **headers):
    return web.json_response({"message": "injected"}, status=status, headers=headers)
