"""Carries a fence out, apart from the failover loop, which a slow BMC must not hold up."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from respread import clock
from respread.api import FAILOVER, NodeFailover
from respread.api.v1alpha1.nodefailover import Fence
from respread.api.v1alpha1.policy import Fencing
from respread.failover import READ_BY_FAILOVER
from respread.failover.fencing import Power, PowerOff, Trouble, fence_objection, next_fence_step
from respread.failover.members import failover_policy
from respread.failover.outage import NodeState, Outage
from respread.failover.phases import status_now
from respread.fencing import DEVICES, find_device
from respread.fencing.device import REQUEST_SECONDS, FenceError
from respread.kube.errors import ApiError, unless_overtaken
from respread.meta import LONG_AGO, Record
from respread.runtime.controller import Context, Controller
from respread.state import Node
from respread.state.kinds import NODE

_POLL = timedelta(seconds=1)


class FenceController(Controller[str]):
    reads = READ_BY_FAILOVER

    def __init__(
        self, context: Context, fresh_state: Callable[[str], Awaitable[NodeState]]
    ) -> None:
        super().__init__(context)
        self._fresh_state = fresh_state
        self._sent = "", LONG_AGO
        """For which record the last command was sent, and when."""

    def enqueue_all(self) -> None:
        for record in self.snapshot.failovers_fencing[True]:
            self.queue.enqueue(record.uid)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        if isinstance(after, NodeFailover):
            self.queue.enqueue(after.uid)

    async def reconcile(self, uid: str) -> datetime | None:
        record = self.snapshot.failovers.get(uid)
        if not record or not (fence := record.status.fence) or not fence.started_at:
            return None
        node = self.snapshot.nodes.get(record.spec.node.uid)
        policy = failover_policy(self.snapshot, record.status.policy)
        if not node or not policy or not policy.failover.fencing:
            return None  # The failover loop calls it off.
        result = await self._attempt(record, node, fence, policy.failover.fencing)
        if result != fence:
            if result.is_running:  # The command is announced, and is due at once.
                self._sent = uid, LONG_AGO
            with unless_overtaken():
                await self.client.set_status(FAILOVER, record, record.status.replace(fence=result))
                self._announce(record, node, result)
        return clock.now() + _POLL

    async def _attempt(
        self, record: NodeFailover, node: Node, fence: Fence, spec: Fencing
    ) -> Fence:
        api, seconds = self.client.api, min(REQUEST_SECONDS, spec.timeout.total_seconds())
        sent_at = self._sent[1] if self._sent[0] == record.uid else fence.commanded_at

        def step_after(report: Power | Trouble) -> Fence | PowerOff:
            return next_fence_step(fence, report, sent_at or LONG_AGO, spec.timeout, clock.now())

        try:
            enabled = [each for each in DEVICES if getattr(spec, each.field) is not None]
            kind, secret = await find_device(api, [api.namespace], node, enabled)
            async with kind.connect(secret, seconds) as device:
                is_off = await device.is_off(self.snapshot, node)
                step = step_after(Power.OFF if is_off else Power.ON)
                if isinstance(step, PowerOff) and await self._may_command(record):
                    self._sent = record.uid, clock.now()
                    message = f"NodeFailover {record.name}: its BMC is told to cut the power"
                    self.events.emit(NODE, node, "PoweringOff", message)
                    await device.power_off()
        except (FenceError, ApiError) as error:
            step = step_after(Trouble(str(error), isinstance(error, ApiError) or error.may_pass))
        return step if isinstance(step, Fence) else fence

    async def _may_command(self, record: NodeFailover) -> bool:
        """The command has no precondition, so all is read again right before it."""
        await self.guard.confirm()
        state = await self._fresh_state(record.spec.node.name)
        self.guard.check()
        if not record.same_as(self.snapshot.failovers.get(record.uid)):
            return False
        outage = Outage(state, record)
        if outage.life != record.status.last_sign_of_life:
            # Only this read shows a Lease renewal. Noting it calls the fence off.
            await self.client.set_status(FAILOVER, record, status_now(outage))
            return False
        return not fence_objection(outage)

    def _announce(self, record: NodeFailover, node: Node, fence: Fence) -> None:
        prefix = f"NodeFailover {record.name}"
        if fence.off_at:
            self.events.emit(NODE, node, "Fenced", f"{prefix}: its BMC reports that it is off")
        elif not fence.is_running:
            message = f"{prefix}: attempt {fence.attempts}: {fence.failure}"
            self.events.emit(NODE, node, "FencingFailed", message, warning=True)
