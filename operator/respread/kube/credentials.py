"""Who each request is sent as. Credentials are read again when they expire or are refused."""

import asyncio
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import structlog
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config.kube_config import KubeConfigLoader

from respread.kube.exec_plugin import run_plugin
from respread.kube.kubeconfig import Access, KubeContext
from respread.messages import RespreadError
from respread.meta import Json

log = structlog.get_logger()

_REREAD_AFTER = timedelta(minutes=1)
_SECONDS_BETWEEN_RELOADS = 1.0
# With any of these, kubectl does not run the exec plugin.
_STATIC = {"token", "tokenFile", "username", "client-certificate", "client-certificate-data"}


@dataclass(frozen=True)
class Login:
    context: KubeContext = field(repr=False)
    configuration: Configuration = field(repr=False)
    headers: list[tuple[str, str]] = field(repr=False)
    expires: datetime | None


class Credentials:
    def __init__(self, access: Access, login: Login) -> None:
        # Switching contexts in the file must not take a running process to another cluster.
        self._access = replace(access, context=login.context.name or None)
        self._login = login
        self._reload: asyncio.Task[None] | None = None
        self._was_refused = False
        self.server: str = login.configuration.host
        self.proxy: str | None = login.configuration.proxy or _ambient_proxy(self.server)
        self.namespace = login.context.namespace
        with _explaining(access):
            self.tls: ssl.SSLContext = RESTClientObject(login.configuration).ssl_context

    async def renew_if_expired(self) -> None:
        if self._login.expires and self._login.expires <= datetime.now(UTC):
            if not self._reload or self._reload.done():
                self._reload = asyncio.create_task(self._load_again())
            await asyncio.shield(self._reload)

    async def sign(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """An aiohttp middleware that adds the credentials to a request to the API server.

        After a 401 they are reloaded for the next request. The refused one is not sent again.
        """
        await self.renew_if_expired()
        login = self._login
        request.headers.update(login.headers)
        request.server_hostname = login.configuration.tls_server_name
        if self._was_refused:  # A connection keeps the client certificate that it began with.
            request.headers["Connection"] = "close"
        response = await send(request)
        self._was_refused = response.status == HTTPStatus.UNAUTHORIZED
        if self._was_refused and login is self._login:
            self._login = replace(login, expires=datetime.now(UTC))
        return response

    async def _load_again(self) -> None:
        """Reloads the credentials.

        If that fails, the old ones stay in use, and a later request tries again.
        """
        try:
            login = await log_in(self._access)
            with _explaining(self._access):
                if login.configuration.host != self.server:
                    raise ValueError("the configuration now names a different API server")
                if certificate := login.configuration.cert_file:
                    self.tls.load_cert_chain(certificate, login.configuration.key_file)
            self._login = login
        except RespreadError as error:
            log.warning("the credentials were not reloaded", cause=str(error))
            soon = datetime.now(UTC) + timedelta(seconds=_SECONDS_BETWEEN_RELOADS)
            self._login = replace(self._login, expires=soon)


async def log_in(access: Access) -> Login:
    with _explaining(access):
        context = access.read()
        _refuse_what_is_not_honoured(context)
        # kubectl sends no credentials in the clear.
        is_tls = context.cluster["server"].startswith("https://")
        user, expires = await _resolved_user(context) if is_tls else ({}, None)
        configuration = await _configuration(context.cluster, user)
        token = configuration.api_key.get("BearerToken")
        headers = [*([("Authorization", token)] if token else []), *_impersonation(context.user)]
        if not all(value.isprintable() for _, value in headers):
            raise ValueError("a token or an impersonated name has a line break")
        return Login(context, configuration, headers, expires)


def _refuse_what_is_not_honoured(context: KubeContext) -> None:
    cluster, user = context.cluster, context.user
    if not cluster["server"].startswith(("https://", "http://")):
        raise ValueError("server has to start with https:// or http://")
    if not cluster.get("proxy-url", "http://").startswith(("https://", "http://")):
        raise ValueError("proxy-url is honoured for http and https, but not for socks5")
    if (provider := user.get("auth-provider", {}).get("name", "oidc")) != "oidc":
        raise ValueError(f"auth-provider {provider} is not honoured; use an exec plugin")
    if "as" not in user and (strays := user.keys() & {"as-uid", "as-groups", "as-user-extra"}):
        raise ValueError(f"{min(strays)} needs a user to act as, in the field `as`")


async def _resolved_user(context: KubeContext) -> tuple[Json, datetime | None]:
    """The kubeconfig's user entry, with credentials from its token file or exec plugin filled in.

    Also returns when to fetch them again, or None if no such time is known.
    """
    user = {key: value for key, value in context.user.items() if key not in ("exec", "tokenFile")}
    if file := context.user.get("tokenFile"):
        token = await asyncio.to_thread(Path(file).read_text)
        return user | {"token": token.strip()}, datetime.now(UTC) + _REREAD_AFTER
    if "exec" in context.user and _STATIC.isdisjoint(user):
        issued = await run_plugin(context)
        return user | issued.as_user(), issued.expiration_timestamp
    return user, None


async def _configuration(cluster: Json, user: Json) -> Configuration:
    """Has the Kubernetes client library load the certificates, token, password or OIDC login."""
    parts = {"cluster": cluster, "user": user, "context": {"cluster": "only", "user": "only"}}
    document = {f"{part}s": [{"name": "only", part: body}] for part, body in parts.items()}
    configuration = Configuration()
    # Python 3.13 would refuse the CA certificates of many clusters that kubectl accepts.
    configuration.disable_strict_ssl_verification = True
    await KubeConfigLoader(document, "only", config_base_path="").load_and_set(configuration)
    return configuration


def _ambient_proxy(server: str) -> str | None:
    """The proxy that the environment sets for this server. None for localhost and NO_PROXY hosts.

    aiohttp's own lookup would also read ~/.netrc, and send its passwords.
    """
    url = urlsplit(server)
    is_direct = url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc)
    return None if is_direct else getproxies().get(url.scheme)


def _impersonation(user: Json) -> Iterator[tuple[str, str]]:
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if key in user:
            yield header, str(user[key])
    yield from (("Impersonate-Group", group) for group in user.get("as-groups", ()))
    for key, values in user.get("as-user-extra", {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values)


@contextmanager
def _explaining(access: Access) -> Iterator[None]:
    try:
        yield
    except RespreadError:
        raise
    except Exception as error:  # A malformed file can raise nearly anything.
        cause = " ".join(str(error).split())
        raise RespreadError(f"cannot use {access.source}: {cause}") from error
