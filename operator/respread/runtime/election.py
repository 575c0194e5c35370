"""Leader election on a Lease, timed by each replica's own monotonic clock."""

import math
import secrets
import socket
from dataclasses import dataclass
from http import HTTPStatus

from respread.clock import Clock
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.state import Lease
from respread.state.kinds import LEASE

LEASE_NAME = "respread"
LEASE_SECONDS = 15
ACT_SECONDS = 10
"""A leader stops acting this long after it last renewed the Lease, well before another replica may
take over."""
STAND_BACK_SECONDS = 5
"""How long a replica that has resigned leaves the Lease to the standby, which looks every
second."""


@dataclass
class Tenure:
    """When one replica may take the Lease, and for how long it may act on it."""

    identity: str
    clock: Clock
    _renewed_at: float = -math.inf
    _seen: Lease | None = None
    _seen_at: float = -math.inf
    _stands_back: bool = False

    @property
    def leading(self) -> bool:
        return self.clock.monotonic() < self._renewed_at + ACT_SECONDS

    def may_take(self, lease: Lease | None) -> bool:
        """Whether this replica may take the Lease, as it was just read."""
        if lease and (not self._seen or lease.version != self._seen.version):
            self._seen, self._seen_at = lease, self.clock.monotonic()
        # A Lease that was deleted still has its last holder, who may not have noticed.
        holder = self._seen.holder if self._seen else ""
        if holder not in ("", self.identity):
            self._renewed_at, self._stands_back = -math.inf, False
        elif not self._stands_back:
            return True
        wait = LEASE_SECONDS * bool(holder) + STAND_BACK_SECONDS * self._stands_back
        return self.clock.monotonic() >= self._seen_at + wait

    def renew(self, written: Lease, asked_at: float) -> None:
        self._seen, self._seen_at = written, self.clock.monotonic()
        self._renewed_at, self._stands_back = asked_at, False

    def end(self) -> None:
        """Stops leading, and delays this replica's next try for the Lease so that a standby gets
        it.

        Whatever ended the term, such as an overloaded node, may happen again.
        """
        self._renewed_at, self._stands_back = -math.inf, True


class Election:
    def __init__(self, api: Api, clock: Clock) -> None:
        self._api, self._clock = api, clock
        self._identity = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._tenure = Tenure(self._identity, clock)

    @property
    def leading(self) -> bool:
        return self._tenure.leading

    async def contend(self) -> None:
        """Take or renew the Lease if it can be had."""
        started = self._clock.monotonic()
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if self._tenure.may_take(lease) and (written := await self._write(lease, self._identity)):
            self._tenure.renew(written, started)

    async def confirm(self) -> None:
        """Raises ApiError unless a fresh read shows that this replica still holds the Lease.

        This guards power commands to fence devices, which, unlike API writes, cannot be made
        conditional on a resourceVersion.
        """
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if not lease or lease.holder != self._identity:
            raise ApiError("this replica no longer holds the Lease")

    async def resign(self) -> None:
        """Free the Lease, so that a standby need not wait for it to run out."""
        self._tenure.end()
        lease = await self._api.read(LEASE, LEASE_NAME, self._api.namespace)
        if lease and lease.holder == self._identity:
            await self._write(lease, holder="")

    async def _write(self, lease: Lease | None, holder: str) -> Lease | None:
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": self._clock.now().strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        try:
            if lease:
                return await self._api.merge(LEASE, lease, {"spec": spec})
            metadata = {"name": LEASE_NAME, "namespace": self._api.namespace}
            return await self._api.create(LEASE, metadata, spec)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return None
