"""Reads the metrics API, while a policy balances by usage."""

from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta

from respread import clock
from respread.api import Policy, intent_of
from respread.findings import Topic
from respread.kube.errors import ApiError
from respread.kube.usage import read_usage
from respread.meta import Record
from respread.rebalance.planners.load.pools import Pool, pools_of, shares_of, with_readings
from respread.runtime.controller import ClusterController, Context
from respread.state.kinds import READ_BY_ALL
from respread.state.usage import UNREAD

_LONGEST_PAUSE = timedelta(seconds=15)


class UsageController(ClusterController):
    reads = READ_BY_ALL

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.snapshot.usage = UNREAD

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if isinstance(after or before, Policy) and intent_of(before) != intent_of(after):
            self.enqueue_all()

    async def reconcile(self, key: None) -> datetime | None:
        snapshot, api = self.snapshot, self.client.api
        if not (pools := [pool for pool in pools_of(snapshot) if pool.is_measured]):
            snapshot.usage = UNREAD
            return None
        try:
            snapshot.usage = with_readings(snapshot, await read_usage(api, "nodes"))
            # They are many, and matter only for a move.
            pods = await read_usage(api, "pods") if any(map(self._is_uneven, pools)) else {}
            snapshot.usage = replace(snapshot.usage, pods=pods)
        except ApiError as error:
            snapshot.usage = replace(snapshot.usage, trouble=str(error))
        self.findings.announce(Topic.USAGE)
        return clock.now() + min(_LONGEST_PAUSE, *(pool.spread.stable_for / 2 for pool in pools))

    def _is_uneven(self, pool: Pool) -> bool:
        """By the nodes' usage alone, from which that of Jobs has yet to be taken."""
        alone = copy(self.snapshot)
        alone.usage = replace(alone.usage, pods={})
        shares = shares_of(alone, pool, clock.now())
        return not isinstance(shares, str) and shares.cost > 0
