"""Carries a fence out, apart from the failover loop, which a slow BMC must not hold up."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from respread.controllers import clock
from respread.controllers.gate import Gate
from respread.controllers.queue import WorkQueue
from respread.controllers.store import Store, unless_overtaken
from respread.decisions.failover import fencing
from respread.decisions.failover.guests import rule_named
from respread.decisions.failover.identity import unfit_to_fence
from respread.decisions.failover.outage import Outage, Site
from respread.decisions.failover.phases import status_now
from respread.kube.answers import ApiError
from respread.kube.events import Recorder
from respread.kube.redfish import REQUEST_SECONDS, connect_bmc, read_bmc
from respread.model.bmc import BmcError, secret_name
from respread.model.kinds import FAILOVER, NODE
from respread.model.nodefailover import Fence, NodeFailover
from respread.model.nodes import Node
from respread.model.objects import LONG_AGO, Record

_RESEND_AFTER = timedelta(seconds=30)
_POLL = timedelta(seconds=1)


class Fencer:
    def __init__(
        self,
        gate: Gate,
        store: Store,
        events: Recorder,
        fresh_site: Callable[[str], Awaitable[Site]],
    ) -> None:
        self._gate, self._store, self._events, self._fresh_site = gate, store, events, fresh_site
        self._snapshot = store.feed.snapshot
        self._sent = "", LONG_AGO
        """For which record the last command was sent, and when."""
        self.queue = WorkQueue[str](gate, self._handle)

    def wake_all(self) -> None:
        for record in self._snapshot.failovers_fencing[True]:
            self.queue.wake(record.uid)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if isinstance(after, NodeFailover):
            self.queue.wake(after.uid)

    async def _handle(self, uid: str) -> datetime | None:
        record = self._snapshot.failovers.get(uid)
        if not record or not (fence := record.status.fence) or not fence.started_at:
            return None
        node = self._snapshot.nodes.get(record.spec.node.uid)
        rule = rule_named(self._snapshot, record.status.policy)
        if not node or not rule or not rule.failover.fencing:
            return None  # The failover loop calls it off.
        timeout = rule.failover.fencing.timeout
        trouble = "the BMC did not report Off in time"
        try:
            result = await self._look(record, node, fence, timeout)
        except BmcError as error:
            trouble = str(error)
            result = fence if error.may_pass else fence.failed(trouble, clock.now())
        except ApiError as error:
            trouble, result = str(error), fence
        if result == fence and clock.now() >= (fence.commanded_at or fence.started_at) + timeout:
            result = fence.failed(trouble, clock.now())
        if result != fence:
            with unless_overtaken():
                await self._store.set_status(FAILOVER, record, record.status.but(fence=result))
                self._announce(record, node, result)
        return clock.now() + _POLL

    async def _look(
        self, record: NodeFailover, node: Node, fence: Fence, patience: timedelta
    ) -> Fence:
        api = self._store.api
        if not (bmc := await read_bmc(api, api.namespace, node.name)):
            raise BmcError(f"there is no Secret {secret_name(node.name)} in {api.namespace}")
        async with connect_bmc(bmc, min(REQUEST_SECONDS, patience.total_seconds())) as redfish:
            system = await redfish.system()
            if why := unfit_to_fence(self._snapshot, node, bmc, system):
                raise BmcError(why)
            if system.is_off:
                return fence.succeeded(clock.now())
            if not fence.commanded_at:  # Noted first, as a command can work and go unanswered.
                self._sent = record.uid, LONG_AGO
                return fence.but(commanded_at=clock.now())
            last = self._sent[1] if self._sent[0] == record.uid else fence.commanded_at
            is_due = clock.now() >= last + min(_RESEND_AFTER, patience / 2)
            if is_due and await self._may_command(record):
                self._sent = record.uid, clock.now()
                message = f"NodeFailover {record.name}: its BMC is told to cut the power"
                self._events.tell(NODE, node, "PoweringOff", message)
                await redfish.force_off(system)
            return fence

    async def _may_command(self, record: NodeFailover) -> bool:
        """The command has no precondition, so all is read again right before it."""
        await self._gate.confirm()
        site = await self._fresh_site(record.spec.node.name)
        self._gate.check()
        if not record.same_as(self._snapshot.failovers.get(record.uid)):
            return False
        outage = Outage(site, record)
        if outage.life != record.status.last_sign_of_life:
            # Only this read shows a Lease renewal. Noting it calls the fence off.
            await self._store.set_status(FAILOVER, record, status_now(outage))
            return False
        return not fencing.objection(outage)

    def _announce(self, record: NodeFailover, node: Node, fence: Fence) -> None:
        prefix = f"NodeFailover {record.name}"
        if fence.off_at:
            self._events.tell(NODE, node, "Fenced", f"{prefix}: its BMC reports that it is off")
        elif not fence.is_running:
            message = f"{prefix}: attempt {fence.attempts}: {fence.failure}"
            self._events.tell(NODE, node, "FencingFailed", message, warning=True)
