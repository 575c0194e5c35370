"""Groups nodes into pools, and computes each node's load as if the open moves for load were done.

A pool is the nodes that one policy's load.nodeSelector selects, less those that a policy of higher
priority has taken. Load is balanced only within a pool.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from respread.api import LoadGoal, MovePhase, PodMove, Policy
from respread.api.v1alpha1.policy import LoadSource, Spread
from respread.messages import some_of
from respread.rebalance.planners.load.shares import Shares, Size, added
from respread.state import Node, Pod, Snapshot
from respread.state.nodes import STEER
from respread.state.usage import Reading, Usage
from respread.workloads.launchers import vmi_of
from respread.workloads.owners import is_tied, pods_under

STALE_AFTER = timedelta(minutes=3)
PRESSURE = {f"node.kubernetes.io/{kind}-pressure" for kind in ("memory", "disk", "pid")}

_Change = tuple[str, Mapping[str, int], int]
"""A node, amounts of resources, and whether they are added (1) or removed (-1)."""


@dataclass(frozen=True)
class Pool:
    record: Policy | None
    """The policy whose load settings define the pool. In an audit there may be none."""
    spread: Spread
    goal: LoadGoal
    nodes: list[Node]

    @property
    def policy(self) -> str:
        return self.record.name if self.record else ""

    @property
    def is_measured(self) -> bool:
        return self.goal.source == LoadSource.USAGE

    @property
    def eligible(self) -> list[Node]:
        """The pool's nodes that take part in balancing: Ready, uncordoned and without taints.

        If all such nodes are tainted, those with the most common set of taints take part. Pressure
        taints and the steering taint are ignored.
        """
        taints = {node.name: _taints(node) for node in self.nodes if node.takes_pods}
        counts = Counter(taints.values())
        usual = max(counts, key=lambda each: (not each, counts[each], each), default=None)
        return [node for node in self.nodes if taints.get(node.name) == usual and usual is not None]

    def size(self, amounts: Mapping[str, int]) -> Size:
        return tuple(amounts.get(resource, 0) for resource in self.goal.resources)

    def size_of(self, snapshot: Snapshot, pod: Pod, now: datetime) -> Size | None:
        """How much of each of the pool's resources the pod requests, or with source Usage, uses.

        None if its usage is needed and it has no current metrics.
        """
        if not self.is_measured:
            return self.size(_asked(pod))
        reading = snapshot.usage.pods.get(pod.path)
        if not reading or not self.is_covered_by(reading):
            return None
        is_current = reading.end >= max(pod.created, now - STALE_AFTER)
        return self.size(reading.amounts) if is_current else None

    def is_covered_by(self, reading: Reading) -> bool:
        return reading.amounts.keys() >= set(self.goal.resources)


def pools_of(snapshot: Snapshot) -> list[Pool]:
    """One pool for each policy with a load goal.

    A node belongs to the highest-priority policy that selects it, so a pool can be empty.
    """
    pools, left = [], sorted(snapshot.nodes, key=lambda node: node.name)
    for policy in sorted(snapshot.policies, key=lambda each: each.rank):
        if policy.spread and (goal := policy.spread.load):
            own = [node for node in left if goal.node_selector.matches(node.labels)]
            taken = {node.name for node in own}
            left = [node for node in left if node.name not in taken]
            pools.append(Pool(policy, policy.spread, goal, own))
    return pools


def shares_of(
    snapshot: Snapshot, pool: Pool, now: datetime, without: str | None = None
) -> Shares | str:
    """How full each of the pool's eligible nodes is, or a message that says why that is unknown.

    Moves for load count as done, except for the PodMove whose namespace/name is `without`.
    """
    nodes = pool.eligible
    for resource in pool.goal.resources:
        if nodes and not any(node.allocatable.get(resource) for node in nodes):
            return f"no eligible node has the resource {resource}"
    if not pool.is_measured and _is_blind(snapshot, pool, nodes):
        return (
            f"its pods request no {' or '.join(pool.goal.resources)}, so their load cannot be "
            "told; give them requests, or set load.source: Usage"
        )
    if pool.is_measured and (trouble := _trouble(snapshot, pool, nodes, now)):
        return trouble
    if pool.is_measured:
        read = {node.name: pool.size(snapshot.usage.settled[node.name].amounts) for node in nodes}
        used = {
            name: added(size, _passing_usage(snapshot, pool, name), -1)
            for name, size in read.items()
        }
        changes = _unmeasured(snapshot, list(used), without)
    else:
        sums = snapshot.pods.sums(_requests)
        used = {n.name: tuple(sums[n.name, r] for r in pool.goal.resources) for n in nodes}
        changes = _in_flight(snapshot, without)
    for name, amounts, sign in changes:
        if name in used:
            used[name] = added(used[name], pool.size(amounts), sign)
    return Shares(pool.goal, nodes, used)


def _is_blind(snapshot: Snapshot, pool: Pool, nodes: list[Node]) -> bool:
    """Whether the nodes have pods, apart from the cluster's own, and none of them has a size."""
    pods = (pod for node in nodes for pod in snapshot.pods_on[node.name])
    sizes = (
        any(pool.size(_asked(pod)))
        for pod in pods
        if pod.live and not (is_tied(pod) or _soon_ends(pod) or pod.namespace == "kube-system")
    )
    return next(sizes, True) is False and not any(sizes)


def running_hot(snapshot: Snapshot, pool: Pool, shares: Shares) -> Iterator[str]:
    """The nodes that must not receive a pod, whatever their share says.

    Such a node has a memory, disk or PID pressure taint, or its newest usage reading is above the
    band. Shares can miss the latter, as they ignore readings that were taken during a move, and
    pods that run to an end.
    """
    usage = snapshot.usage
    for name, node in shares.nodes.items():
        is_estimated = pool.is_measured and (
            usage.nodes[name] != usage.settled[name] or any(_passing_usage(snapshot, pool, name))
        )
        if any(taint.key in PRESSURE for taint in node.taints) or (
            is_estimated and shares.would_be_above(name, pool.size(usage.nodes[name].amounts))
        ):
            yield name


def load_moves_at(snapshot: Snapshot, node: str) -> Iterable[PodMove]:
    return [move for move in _moves_at(snapshot, node) if move.spec.load]


def _moves_at(snapshot: Snapshot, node: str) -> Iterable[PodMove]:
    return _once_each(snapshot.moves.index(_ends)[node])


def with_readings(snapshot: Snapshot, nodes: Mapping[str, Reading]) -> Usage:
    """Returns the snapshot's Usage with these new node readings.

    A reading taken during a move would count the moved pod twice or not at all, so such a reading
    does not replace the node's entry in `Usage.settled`.
    """
    settled = {name: r for name, r in snapshot.usage.settled.items() if name in nodes}
    for name, reading in nodes.items():
        moves = (move for move in _moves_at(snapshot, name) if _has_effect(move))
        if not any(_overlaps(snapshot, move, reading) for move in moves):
            settled[name] = reading
    return Usage(nodes, settled, snapshot.usage.pods)


def _overlaps(snapshot: Snapshot, move: PodMove, reading: Reading) -> bool:
    """Whether the reading covers any time from the start of the move until stableFor after its end,
    while the new pod warms up."""
    policy = snapshot.policies.named(move.spec.policy)
    warm = move.ended + ((policy and policy.spread) or Spread()).stable_for
    return move.created <= reading.end and (move.is_open or reading.start < warm)


def _trouble(snapshot: Snapshot, pool: Pool, nodes: list[Node], now: datetime) -> str | None:
    if (usage := snapshot.usage).trouble:
        return usage.trouble
    faults = defaultdict[str, list[str]](list)
    for node in nodes:
        reading = usage.nodes.get(node.name)
        if not reading or not pool.is_covered_by(reading):
            faults["are missing"].append(node.name)
        elif abs(now - reading.end) > STALE_AFTER:
            faults["are stale"].append(node.name)
        elif not _has_caught_up(snapshot, node.name):
            faults["have not caught up with a move"].append(node.name)
    return "; ".join(f"the metrics of {some_of(names)} {fault}" for fault, names in faults.items())


def _has_caught_up(snapshot: Snapshot, node: str) -> bool:
    """Whether the node's usage can be worked out despite recent moves.

    That needs a recent reading in `Usage.settled`, taken after every spread move to or from the
    node. Moves for load may be newer: their PodMoves record the pod's size, so the reading can be
    corrected.
    """
    settled, latest = snapshot.usage.settled.get(node), snapshot.usage.nodes[node]
    if not settled or latest.end - settled.end > STALE_AFTER:
        return False
    unsized = (m for m in _moves_at(snapshot, node) if not m.spec.load and _has_effect(m))
    return not any(move.is_open or settled.start < move.ended for move in unsized)


def _unmeasured(snapshot: Snapshot, names: list[str], without: str | None) -> Iterator[_Change]:
    """Corrections to each node's usage reading, for the moves for load that began after it."""
    for name in names:
        read_at = snapshot.usage.settled[name].end.replace(microsecond=0)
        for move in load_moves_at(snapshot, name):
            is_unread = move.path != without and move.created >= read_at
            if is_unread and move.spec.load and _has_effect(move):
                yield name, move.spec.load, (name == _landing(move)) - (name == move.spec.source)


def _in_flight(snapshot: Snapshot, without: str | None) -> Iterator[_Change]:
    """Corrections to the nodes' summed requests, so that a moving pod counts only once.

    The pod of an open move for load counts at its destination. Any other migrating VM counts on the
    node where it runs now.
    """
    launchers = ((pod, vmi_of(snapshot, pod)) for pod in snapshot.launchers[True])
    copies = {pod.uid: pod for pod, vmi in launchers if vmi and vmi.node not in ("", pod.node)}
    for move in _once_each(snapshot.moves_with_slots()):
        if move.path != without and move.is_open and move.spec.load:
            copies |= {pod.uid: pod for pod in _copies(snapshot, move)}
            yield _landing(move), move.spec.load, +1
    yield from ((pod.node, _asked(pod), -1) for pod in copies.values() if pod.live)


def _copies(snapshot: Snapshot, move: PodMove) -> Iterator[Pod]:
    if vmi := move.spec.vmi:
        yield from snapshot.pods_owned_by[vmi.uid]
        return
    uid = move.spec.workload.uid
    others = (each.status.replacement for each in snapshot.moves_of(uid) if each.uid != move.uid)
    earlier = {each.uid for each in others if each}  # Creation times are whole seconds.
    new = (p for p in pods_under(snapshot, uid) if p.created >= move.created.replace(microsecond=0))
    yield from (pod for pod in new if pod.uid not in earlier)
    yield from filter(None, [snapshot.pods.get(move.spec.pod.uid)])


def _once_each(moves: Iterable[PodMove]) -> Iterable[PodMove]:
    """Drops duplicates.

    The watch can deliver a PodMove while its placeholder is still in the snapshot.
    """
    return {move.path: move for move in sorted(moves, key=lambda each: each.version)}.values()


def _has_effect(move: PodMove) -> bool:
    return move.is_open or move.status.phase == MovePhase.SUCCEEDED or bool(move.status.evicted_at)


def _landing(move: PodMove) -> str:
    return move.status.replacement.node if move.status.replacement else move.spec.destinations[0]


def _ends(move: PodMove) -> set[str]:
    return {move.spec.source, move.spec.destinations[0], _landing(move)}


def _asked(pod: Pod) -> dict[str, int]:
    return dict(pod.needs.requests, pods=1)


def _soon_ends(pod: Pod) -> bool:
    """Whether the pod runs to completion, as a Job's does. Such load is not counted."""
    return pod.needs.runs_to_an_end and not pod.is_launcher


def _passing_usage(snapshot: Snapshot, pool: Pool, node: str) -> Size:
    """What the node's pods that run to an end use, as far as their metrics have been read."""
    size, readings = pool.size({}), snapshot.usage.pods
    for pod in snapshot.pods_on[node] if readings else ():
        if _soon_ends(pod) and (reading := readings.get(pod.path)):
            size = added(size, pool.size(reading.amounts), +1)
    return size


def _requests(pod: Pod) -> Iterable[tuple[tuple[str, str], int]]:
    requests = _asked(pod).items() if pod.live and pod.node and not _soon_ends(pod) else ()
    return (((pod.node, resource), amount) for resource, amount in requests)


def _taints(node: Node) -> tuple[str, ...]:
    """The taints that decide whether the node is eligible for load balancing.

    Respread's steering taint is left out. So are the taints for memory, disk or PID pressure, as
    such a node needs relief most of all.
    """
    lasting = (t for t in node.taints if not t.is_like(STEER) and t.key not in PRESSURE)
    return tuple(sorted(map(str, lasting)))
