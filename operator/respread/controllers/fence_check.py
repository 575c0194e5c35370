"""Periodically reads the power state from the fence devices of Ready nodes, to find a broken device
before it is needed."""

import asyncio
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from prometheus_client import Metric

from respread import clock
from respread.api import Policy, intent_of
from respread.failover.devices import Power, Trouble, Trust
from respread.failover.fence_checks import LevelCheck, drivers_to_check
from respread.fencing import levels_of, list_secrets, secret_names
from respread.fencing.device import FenceError, Target
from respread.fencing.trust import TrustByLevel, read_trust, write_trust
from respread.findings import Topic
from respread.kube.errors import ApiError
from respread.meta import Json, Record
from respread.runtime import metrics
from respread.runtime.controller import Context, Controller
from respread.state import Node
from respread.state.kinds import READ_BY_ALL

_READ_SECRETS_EVERY = timedelta(minutes=1)
_AGAIN_IF_WELL = timedelta(minutes=30)
_AGAIN_IF_BROKEN = timedelta(minutes=10)
_AT_ONCE = 4
_CALL_SECONDS = 60
_CHECK, _STORE = "check", "store"


class _Schedule(NamedTuple):
    basis: object
    """What the last check depended on. If it changes, the node is checked again at once."""
    due: datetime | None
    """None while the check is running."""


class FenceCheckController(Controller[str]):
    reads = READ_BY_ALL

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._trust: dict[str, TrustByLevel] | None = None
        """What each node's devices have reported, by node UID.

        None until the ConfigMap has been read.
        """
        self._unstored: dict[str, list[LevelCheck]] = {}
        """Check results, by node name, that changed the `Trust` of a fence level.

        They are reported only once the new `Trust` has been written to its ConfigMap.
        """
        self._schedules: dict[str, _Schedule] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def enqueue_all(self) -> None:
        self.queue.enqueue(_CHECK)

    def on_change(self, before: Record | None, after: Record | None) -> None:
        match after or before:
            case Policy() if intent_of(before) != intent_of(after):
                self.enqueue_all()
            case Node() if _standing(before) != _standing(after):
                self.queue.enqueue_within(_CHECK, 2)

    def collect(self) -> Iterable[Metric]:
        return metrics.fence_gauges(
            self.snapshot, self.findings.fence_checks, self.findings.agent_leases
        )

    async def reconcile(self, key: str) -> datetime | None:
        if key == _STORE:
            await self._store()
            return None
        wanted, api = drivers_to_check(self.snapshot), self.client.api
        try:
            secrets = await list_secrets(api, api.namespace) if wanted else {}
            self.findings.fence_secrets_error = None
        except FenceError as error:
            wanted, secrets, self.findings.fence_secrets_error = {}, {}, str(error)
        except ApiError as error:
            self.findings.fence_secrets_error = f"the Secrets cannot be listed: {error}"
            self.findings.announce(Topic.FENCES)
            raise
        for name in self._schedules.keys() - wanted.keys():
            del self._schedules[name]
            self.findings.fence_checks.pop(name, None)
            self._unstored.pop(name, None)
        if wanted:
            stored = await read_trust(api)
            if self._trust is None:
                self._trust = stored
            elif stored != self._trust_to_store():  # Such as after someone has deleted it.
                self.queue.enqueue(_STORE)
        # Only Ready nodes: a check must not use a device while a fence may be using it.
        for node in self.snapshot.nodes_by_readiness[True]:
            if node.name in wanted:
                self._start_if_due(node, wanted[node.name], secrets)
        self.findings.announce(Topic.FENCES)
        is_needed = wanted or self.findings.fence_secrets_error
        return clock.now() + _READ_SECRETS_EVERY if is_needed else None

    def _start_if_due(
        self, node: Node, drivers: frozenset[str], secrets: Mapping[str, Json]
    ) -> None:
        own = (secrets.get(name) for name in secret_names(node, drivers))
        versions = [secret and secret["metadata"]["resourceVersion"] for secret in own]
        basis = drivers, versions, node.since, node.system_uuid
        last = self._schedules.get(node.name)
        if not last or last.basis != basis or (last.due and last.due <= clock.now()):
            self._schedules[node.name] = schedule = _Schedule(basis, None)
            target = Target(node, self.snapshot, secrets, _CALL_SECONDS)
            self.queue.spawn(self._check(target, drivers, schedule))

    async def _check(self, target: Target, drivers: frozenset[str], schedule: _Schedule) -> None:
        name, found = target.node.name, []
        reports: dict[str, Power | Trouble] = {}
        async with self._turns:
            await asyncio.sleep(0)  # A check that fails at once would never yield.
            for level in levels_of(target, drivers):
                if self._schedules.get(name) is not schedule:
                    return
                reports[level.digest] = report = await level.read()
                found.append(LevelCheck(level.name, level.driver.field, report))
        if self._schedules.get(name) is not schedule:
            return
        node = self.snapshot.nodes.get(target.node.uid)
        if not node or not node.ready:  # A check counts only if the node is still Ready.
            del self._schedules[name]
            return
        pause = _AGAIN_IF_BROKEN if any(each.problem for each in found) else _AGAIN_IF_WELL
        self._schedules[name] = schedule._replace(due=clock.now() + pause)
        if self._note(node, reports) or name in self._unstored:
            self._unstored[name] = found
            # Each write replaces the whole ConfigMap, so large clusters batch their results.
            self.queue.enqueue_within(_STORE, len(self._schedules) / 200)
        else:
            self.findings.fence_checks[name] = found
            self.findings.announce(Topic.FENCES)

    def _note(self, node: Node, reports: Mapping[str, Power | Trouble]) -> bool:
        """Updates the `Trust` of the node's fence levels from a check, and returns whether it
        changed.

        A level that gives no answer keeps the `Trust` that it had.
        """
        assert self._trust is not None
        earlier, now = self._trust.get(node.uid, {}), clock.now()
        answered = {level: each for level, each in reports.items() if isinstance(each, Power)}
        trust = {level: earlier.get(level, Trust()).after(r, now) for level, r in answered.items()}
        is_whole = reports and len(answered) == len(reports)
        self._trust[node.uid] = trust if is_whole else {**earlier, **trust}
        return self._trust[node.uid] != earlier

    def _trust_to_store(self) -> dict[str, TrustByLevel]:
        nodes = self.snapshot.nodes
        return {uid: each for uid, each in (self._trust or {}).items() if each and nodes.get(uid)}

    async def _store(self) -> None:
        self._trust, checks = self._trust_to_store(), dict(self._unstored)
        await write_trust(self.client.api, self._trust)
        for name, found in checks.items():
            if self._unstored.get(name) is found:
                self.findings.fence_checks[name] = self._unstored.pop(name)
        self.findings.announce(Topic.FENCES)


def _standing(node: Record | None) -> object:
    return (node.ready, node.labels, node.system_uuid) if isinstance(node, Node) else None
