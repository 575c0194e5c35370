"""Simulates the cluster after some nodes fail, for planning the moves that would follow."""

from collections.abc import Collection
from datetime import datetime

from msgspec import structs

from respread.state import Node, Snapshot
from respread.state.nodes import UNREACHABLE
from respread.survival import Damage, damage_of
from respread.survival.capacity import Capacity


def fail(
    snapshot: Snapshot, nodes: Collection[Node], now: datetime, namespace: str | None = None
) -> tuple[Damage, Snapshot]:
    """Simulates the failure of these nodes. Returns the damage, and a view of the snapshot as it
    would be once Kubernetes has replaced the pods that it can."""
    damage = damage_of(Capacity(snapshot), nodes, now, namespace)
    after = snapshot.what_if()
    for node in nodes:
        dead = {"ready": False, "since": now, "unknown_since": now}
        after.put(structs.replace(node, **dead, taints=node.taints + UNREACHABLE))
    replaced = [(snapshot.pods.get(uid), node) for uid, node in damage.landings.items()]
    lost = [pod for node in nodes for pod in snapshot.pods_on[node.name] if pod.node]
    for pod in (*lost, *(each.pod for each in damage.unplaceable)):
        after.put(structs.replace(pod, deleting=True, ready_since=None))
    for old, name in replaced:
        if old:
            after.put(structs.replace(old, node=name))
    return damage, after
