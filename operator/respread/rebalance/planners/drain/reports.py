"""What each policy still has on each node that it drains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from respread.api import DrainState, Unmet
from respread.decisions import Blocker
from respread.messages import count_of, some_of
from respread.rebalance.candidate import candidate_of
from respread.rebalance.membership import keys_around
from respread.rebalance.planners.drain.departure import Departure, Mover
from respread.rebalance.planners.drain.requests import is_drained
from respread.state import Node, Snapshot
from respread.workloads.census import title_of

Holds = Mapping[str, Blocker[Unmet]]
"""By pod UID, what keeps a planned move from beginning now."""


class DrainReport(NamedTuple):
    policy: str
    node: str
    pods: int
    state: DrainState
    message: str


def reports_of(
    snapshot: Snapshot, departures: Iterable[Departure], holds: Holds, now: datetime
) -> list[DrainReport]:
    grouped = defaultdict[tuple[str, str], list[Departure]](list)
    for each in departures:
        node, keys = snapshot.nodes.named(each.pod.node), keys_around(snapshot, each.pod)
        found = filter(None, (candidate_of(snapshot, key, now) for key in reversed(list(keys))))
        if node and (candidate := next(found, None)) and is_drained(node, candidate.spread):
            grouped[candidate.policy.name, node.name].append(each)
    return [
        DrainReport(policy, name, len(own), *_state(node, own, holds))
        for (policy, name), own in sorted(grouped.items())
        if (node := snapshot.nodes.named(name))
    ]


def _state(node: Node, departures: list[Departure], holds: Holds) -> tuple[DrainState, str]:
    if not node.ready:
        names = some_of(title_of(each.pod) for each in departures)
        return DrainState.NODE_DOWN, f"the node went down in mid-drain, and still has {names}"
    if staying := [each for each in departures if each.by == Mover.KUBECTL]:
        first = min(staying, key=lambda each: not each.blocker)
        why = f"{title_of(first.pod)}: {first.why_it_stays}"
        return DrainState.BLOCKED, f"Respread leaves {count_of(len(staying), 'pod')} there; {why}"
    message = f"{count_of(len(departures), 'pod')} still to leave"
    for each in departures:
        if (hold := holds.get(each.pod.uid)) and hold.reason.needs_a_person:
            return DrainState.EMPTYING, f"{message}; {title_of(each.pod)} waits: {hold.message}"
    return DrainState.EMPTYING, message
