"""`respread drain`: previews a drain, cordons and annotates the node, and follows the operator.

The operator makes the moves, so the drain goes on whatever becomes of this command.
"""

import asyncio
import shlex
from datetime import timedelta

import click

from respread import clock
from respread.api import MOVE, PodMove
from respread.cli.cluster import read_inventory, require_placement, with_cluster
from respread.cli.plan_drain import print_left, print_preview
from respread.cli.status import read_lease
from respread.cli.terminal import Terminal
from respread.inputs.cluster import read_cluster
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of, some_of
from respread.plan.drain import DrainPreview, preview_drain
from respread.plan.overview import leads
from respread.rebalance.planners.drain.schedule import pods_to_drain
from respread.state import Node, Pod, Snapshot
from respread.state.kinds import NODE, POD
from respread.state.nodes import DRAIN
from respread.workloads.census import title_of

EMPTY, NOT_EMPTY = 0, 1
_EVERYWHERE = ""
_POLL_SECONDS = 1
_REST_PER_READ = 5
"""After a read of the whole cluster, the next waits for this many times its duration."""


def drain_node(access: Access, name: str, yes: bool, timeout: timedelta) -> int:
    inventory, out = read_inventory((), access), Terminal()
    require_placement(inventory)
    print_preview(out, preview_drain(inventory.snapshot, [name], clock.now()), inventory)
    node = inventory.snapshot.nodes.named(name)
    assert node
    if not (node.cordoned and node.drain_requested):
        if not (yes or _agrees(name)):
            raise RespreadError("nothing was changed")
        request = {"metadata": {"annotations": {DRAIN: "true"}}, "spec": {"unschedulable": True}}
        with_cluster(access, lambda api: api.merge_anyhow(NODE, node, request))
    out.say(f"{name} is cordoned. The drain goes on if this command ends. To stop it:")
    out.verbatim([f"$ kubectl uncordon {shlex.quote(name)}"], "cyan", 2)
    return with_cluster(access, lambda api: _Follower(api, out, node).follow(timeout))


def _agrees(name: str) -> bool:
    try:
        return click.confirm(f"Cordon and drain {name}?")
    except click.Abort:
        return False


class _Follower:
    def __init__(self, api: Api, out: Terminal, node: Node) -> None:
        self._api, self._out, self._node, self._began = api, out, node, clock.now()
        self._said: set[str] = set()
        self._namespaces = {_EVERYWHERE}
        """Where to look for PodMoves, besides the namespaces of the node's pods."""
        self._pods: list[Pod] = []
        self._next_read = 0.0
        self._were_all_left = False

    async def follow(self, patience: timedelta) -> int:
        while clock.now() < self._began + patience:
            try:
                if (code := await self._look()) is not None:
                    return code
            except ApiError as error:
                self._say(f"Trying again: {error}")
            await asyncio.sleep(_POLL_SECONDS)
        name = shlex.quote(self._node.name)
        return self._give_up("The timeout has passed", f"respread plan --drain {name}")

    async def _look(self) -> int | None:
        """Prints what is new. Returns the exit code once there is nothing more to wait for."""
        name, snapshot = self._node.name, Snapshot()
        await self._api.load(snapshot, NODE, fieldSelector=f"metadata.name={name}")
        await self._api.load(snapshot, POD, fieldSelector=f"spec.nodeName={name}")
        node, self._pods = snapshot.nodes.named(name), pods_to_drain(snapshot, name)
        if unreadable := next(iter(snapshot.unreadable), None):
            raise RespreadError(f"cannot tell whether {name} is empty, as {unreadable}")
        is_moving = await self._follow_moves()
        if not node or not (node.cordoned and node.drain_requested):
            return self._give_up("Someone has ended the drain, or deleted the node")
        if not self._pods and not is_moving:
            self._out.say(f"{name} is empty. Once it is patched:", "bold green")
            self._out.verbatim([f"$ kubectl uncordon {shlex.quote(name)}"], "cyan", 2)
            return EMPTY
        if self._pods and not node.ready:
            return self._give_up("The node went down in mid-drain", "respread status")
        if is_moving or clock.monotonic() < self._next_read:
            return None
        return await self._judge_what_is_left()

    async def _follow_moves(self) -> bool:
        """Prints each new phase of the moves off the node. Returns whether one is open."""
        places = self._namespaces | {pod.namespace for pod in self._pods}
        found = [m for place in places async for m in self._api.records(MOVE, place)]
        moves = [m for m in found if isinstance(m, PodMove) and m.spec.source == self._node.name]
        self._namespaces = {each.namespace for each in (*moves, *self._pods)}
        for move in sorted(moves, key=lambda each: (each.created, each.path)):
            if move.is_open or move.ended >= self._began.replace(microsecond=0):
                spec, status = move.spec, move.status
                news = status.message or f"to {spec.destinations[0]}"
                self._say(f"{move.namespace}/{(spec.vmi or spec.pod).name}: {status.phase}, {news}")
        return any(move.is_open for move in moves)

    async def _judge_what_is_left(self) -> int | None:
        """While nothing moves, plans again to learn whether anything is still going to."""
        started = clock.monotonic()
        snapshot = (await read_cluster(self._api, None)).snapshot
        self._next_read = clock.monotonic() + (clock.monotonic() - started) * _REST_PER_READ
        node = snapshot.nodes.named(self._node.name)
        if not node or not node.ready:
            return None
        found = preview_drain(snapshot, [node.name], clock.now())
        # It takes two looks, as the first may have fallen between two steps of a move.
        were_all_left, self._were_all_left = self._were_all_left, found.left == found.departures
        if were_all_left and self._were_all_left and found.left:
            return self._name_what_is_left(found)
        for each in found.blocked:
            if hold := found.holds.get(each.pod.uid):
                self._say(f"{title_of(each.pod)} waits: {hold.message}")
        if not self._were_all_left and not leads(await read_lease(self._api), clock.now()):
            self._say("Waiting for the operator, which has no leader; see: respread status")
        return None

    def _name_what_is_left(self, found: DrainPreview) -> int:
        self._out.say()
        print_left(self._out, found)
        command = f"kubectl drain {shlex.quote(self._node.name)} --ignore-daemonsets"
        command += " --delete-emptydir-data" + " --force" * any(not p.owner for p in self._pods)
        for each in found.left:
            if cost := (each.blocker.message if each.blocker else each.downtime):
                self._out.say(f"Before you evict {title_of(each.pod)}: {cost}.", "yellow")
        return self._give_up("Respread has moved all that it can", command)

    def _give_up(self, why: str, command: str | None = None) -> int:
        left = f"{count_of(len(self._pods), 'pod')} left on {self._node.name}"
        names = f": {some_of(map(title_of, self._pods))}" if self._pods else ""
        self._out.say(f"{why}, with {left}{names}.", "bold red")
        self._out.verbatim([f"$ {command}"] if command else [], "cyan", 2)
        return NOT_EMPTY

    def _say(self, news: str) -> None:
        if news not in self._said:
            self._said.add(news)
            self._out.say(f"{(clock.now() - self._began).total_seconds():4.0f} s  {news}")
