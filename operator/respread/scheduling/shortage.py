"""Works out what a Pending pod lacks."""

from collections.abc import Callable
from typing import NamedTuple

from respread.messages import count_of, some_of
from respread.scheduling import Placer, unjudgeable
from respread.scheduling.simulation import Simulation
from respread.state import Node, Pod, Snapshot


class Lack(NamedTuple):
    message: str
    fitting: str | None = None
    """A node where the pod fits after all."""
    full: tuple[Node, ...] = ()
    """The nodes that lack only room for the pod, the one that lacks least first."""


def lack_of(snapshot: Snapshot, pod: Pod, is_usable: Callable[[Node], bool] = bool) -> Lack:
    # For a PVC that waits for its first pod, only the scheduler knows the cause.
    heard = f"; the scheduler says: {pod.why_pending}" if pod.why_pending else ""
    if what := unjudgeable(snapshot, pod):
        return Lack(f"it uses {what}, so Respread cannot tell what it lacks{heard}")
    index = snapshot.node_index
    placer = Placer(Simulation(snapshot, pod), among=index.ready)
    suitable = placer.allowed
    if node := next(placer.nodes([suitable]), None):
        return Lack(f"it seems to fit on {node.name}{heard}", node.name)
    room = pod.needs.room
    lacks = [
        (node, lack)
        for node in index.members(suitable & index.taking_pods)
        if all(node.allocatable.get(resource, 0) >= amount for resource, amount in room.items())
        and is_usable(node)
        and (lack := lack_on(snapshot, pod, node))
    ]
    if not lacks:
        refused = (f"{why} ({index.some_of(nodes)})" for why, nodes in placer.refused.items())
        return Lack(f"no node could take it: {some_of(refused) or 'none is Ready'}{heard}")
    lacks.sort(key=lambda each: sum(amount / room[r] for r, amount in each[1].items()))
    nearest, lack = lacks[0]
    amounts = " and ".join(_amount(*each) for each in lack.items())
    return Lack(f"it lacks {amounts} on {nearest.name}", full=tuple(node for node, _ in lacks))


def lack_on(snapshot: Snapshot, pod: Pod, node: Node) -> dict[str, int]:
    """How much of each resource the node is short of for the pod."""
    used = snapshot.pods.requested_on(node.name)
    wanted = ((r, used.get(r, 0) + amount) for r, amount in pod.needs.room.items())
    return {r: n - node.allocatable.get(r, 0) for r, n in wanted if n > node.allocatable.get(r, 0)}


def _amount(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m of cpu"
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        return f"{-(-amount // 2**20)}Mi of {resource}"
    return f"room for {count_of(amount, 'pod')}" if resource == "pods" else f"{amount} {resource}"
