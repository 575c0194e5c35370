"""Leader election on a Lease, timed by each replica's own monotonic clock."""

import math
import secrets
import socket
import time
from datetime import UTC, datetime
from http import HTTPStatus

from respread.kube.answers import ApiError
from respread.kube.api import Api
from respread.model.kinds import LEASE
from respread.model.leases import Lease

LEASE_NAME = "respread"
LEASE_SECONDS = 15
ACT_SECONDS = 10
"""A leader stops this long after its last renewal, well before anyone may take over."""


class Election:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._identity = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._renewed_at = -math.inf
        self._seen: Lease | None = None
        self._seen_at = -math.inf

    @property
    def leading(self) -> bool:
        return time.monotonic() < self._renewed_at + ACT_SECONDS

    async def contend(self) -> None:
        """Take or renew the Lease if it can be had."""
        started = time.monotonic()
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if lease and (not self._seen or lease.version != self._seen.version):
            self._seen, self._seen_at = lease, time.monotonic()
        # A Lease that was deleted still has its last holder, who may not have noticed.
        if self._seen and self._seen.holder not in ("", self._identity):
            self._renewed_at = -math.inf
            if time.monotonic() < self._seen_at + LEASE_SECONDS:
                return
        if await self._write(lease, self._identity):
            self._renewed_at = started

    async def confirm(self) -> None:
        """Ask the API server, for an act that no precondition can call back."""
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if not lease or lease.holder != self._identity:
            raise ApiError("this replica no longer holds the Lease")

    async def resign(self) -> None:
        """Free the Lease, so that a standby need not wait for it to run out."""
        self._renewed_at = -math.inf
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if lease and lease.holder == self._identity:
            await self._write(lease, holder="")

    async def _write(self, lease: Lease | None, holder: str) -> bool:
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        try:
            if lease:
                self._seen = await self._api.merge(LEASE, lease, {"spec": spec})
            else:
                metadata = {"name": LEASE_NAME, "namespace": self._api.namespace}
                self._seen = await self._api.create(LEASE, metadata, spec)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return False
        return True
