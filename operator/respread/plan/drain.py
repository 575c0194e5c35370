"""Previews the drain of some nodes, for `plan --drain` and `respread drain`."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from respread.api import Unmet
from respread.decisions import Blocker
from respread.messages import RespreadError
from respread.plan.moves import as_the_operator_sees
from respread.rebalance.planners.drain.departure import Departure, Mover
from respread.rebalance.planners.drain.requests import drained_nodes
from respread.rebalance.planners.drain.schedule import DrainPlan, next_move
from respread.state import Snapshot
from respread.state.nodes import CORDON


@dataclass(frozen=True)
class DrainPreview:
    nodes: list[str]
    departures: list[Departure]
    holds: dict[str, Blocker[Unmet]]
    """By pod UID, what a person has to mend before Respread can make that planned move."""

    def blocker(self, departure: Departure) -> Blocker[Unmet] | None:
        return departure.blocker or self.holds.get(departure.pod.uid)

    @property
    def blocked(self) -> list[Departure]:
        """The pods that would block the drain, or have no place."""
        found = ((each, self.blocker(each)) for each in self.departures)
        return [each for each, why in found if why and why.reason != Unmet.CANNOT_JUDGE]

    @property
    def is_in_doubt(self) -> bool:
        return any(d.blocker and d.blocker.reason == Unmet.CANNOT_JUDGE for d in self.departures)

    @property
    def left(self) -> list[Departure]:
        """The pods that Respread leaves to kubectl."""
        return [each for each in self.departures if each.by == Mover.KUBECTL]


def preview_drain(snapshot: Snapshot, names: Collection[str], now: datetime) -> DrainPreview:
    """Plans as the operator would once `respread drain` had been run on each of these nodes.

    The pods of nodes that are being drained already take their room too, and are not listed.
    """
    what_if = as_the_operator_sees(snapshot)
    nodes = {node.name: node for node in drained_nodes(snapshot)}
    for name in names:
        if not (node := snapshot.nodes.named(name)):
            raise RespreadError(f"there is no node {name}")
        if not node.ready:
            raise RespreadError(
                f"{name} is not Ready, and a drain needs a working kubelet; see: respread status"
            )
        taints = node.taints + (CORDON,) * (not node.carries(CORDON))
        nodes[name] = structs.replace(node, cordoned=True, drain_requested=True, taints=taints)
        what_if.put(nodes[name])
    plan = DrainPlan(what_if, nodes.values(), now, {}).finished()
    departures = [each for each in plan.departures if each.pod.node in names]
    answers = ((d, next_move(what_if, d, now)) for d in departures if d.by == Mover.RESPREAD)
    holds = {d.pod.uid: a for d, a in answers if isinstance(a, Blocker) and a.reason.needs_a_person}
    return DrainPreview(sorted(set(names)), departures, holds)
