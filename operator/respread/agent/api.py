"""The agent's few requests to the API server, all about its own Lease."""

import http.client
import json
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from respread.messages import RespreadError
from respread.watchdog.lease import AGENT, LEASES, AgentLease, Report, annotation, parse_lease
from respread.watchdog.protocol import RENEW_EVERY

_SECONDS = 5


class ApiError(RespreadError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class OwnLease:
    def __init__(self, node: str, server: tuple[str, int], account: Path) -> None:
        """`account` is a folder with a service account's files `token` and `ca.crt`."""
        self._node, self._server, self._token = node, server, account / "token"
        self._tls = ssl.create_default_context(cafile=account / "ca.crt")
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Many clusters' CAs would fail it.
        self._connection = self._connect(_SECONDS)

    def read(self) -> AgentLease | None:
        try:
            return self._call("GET", f"{LEASES}/{self._node}")
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def write(self, lease: AgentLease | None, report: Report) -> AgentLease:
        """Stores the report in the Lease, or creates the Lease if `lease` is None.

        Raises ApiError if the Lease has changed since `lease` was read.
        """
        if lease:
            return self._call("PATCH", f"{LEASES}/{self._node}", lease.patch(report))
        metadata = {"name": self._node, "annotations": annotation(report)}
        return self._call("POST", LEASES, {"metadata": metadata})

    def watch(self) -> Iterator[AgentLease]:
        """Yields the Lease as it is now and at each change, until the server ends the watch."""
        path = f"{LEASES}?watch=true&fieldSelector=metadata.name={self._node}"
        # The agent's own renewals come through it, so a watch that is silent for longer is dead.
        with closing(self._connect(3 * RENEW_EVERY)) as connection, _closing_on_error(connection):
            for event in map(json.loads, self._send(connection, "GET", path)):
                if event["type"] != "ERROR":
                    yield parse_lease(event["object"])

    def _connect(self, seconds: float) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(*self._server, timeout=seconds, context=self._tls)

    def _call(self, method: str, path: str, body: Any = None) -> AgentLease:
        with _closing_on_error(self._connection):
            return parse_lease(json.load(self._send(self._connection, method, path, body)))

    def _send(
        self, connection: http.client.HTTPSConnection, method: str, path: str, body: Any = None
    ) -> http.client.HTTPResponse:
        headers = {
            "Authorization": f"Bearer {self._token.read_text().strip()}",  # The kubelet renews it.
            "Content-Type": f"application/{'merge-patch+' * (method == 'PATCH')}json",
            "User-Agent": AGENT,
        }
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise ApiError(json.load(response)["message"], response.status)
        return response


@contextmanager
def _closing_on_error(connection: http.client.HTTPSConnection) -> Iterator[None]:
    """Turns a network or parsing error into an ApiError, and closes the connection.

    The connection opens itself again for the next request.
    """
    try:
        yield
    except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
        connection.close()
        raise ApiError(f"no usable answer from {connection.host}: {error}") from error
