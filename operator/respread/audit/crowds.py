"""Decides whether so many of a group of pods share one node or zone that the audit reports it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from respread.api import TopologyGoal
from respread.meta import HOSTNAME, ZONE
from respread.rebalance.goals.topology import Topology
from respread.state import Pod, Snapshot

_LEVELS = [TopologyGoal(topology_key=key) for key in (HOSTNAME, ZONE)]


class Crowd(NamedTuple):
    key: str
    domain: str
    pods: int


def crowds_of(snapshot: Snapshot, pods: Sequence[Pod]) -> Iterator[Crowd]:
    """Yields the fullest node, and then the fullest zone, if it is crowded.

    Crowded means that the skew is over 1, and that it holds all of the pods, or over a third of
    them and at least 1.5 times an even share.
    """
    for topology in Topology.measure(snapshot, pods, _LEVELS) if pods else ():
        if topology.met:
            continue
        counts = topology.per_domain.counts
        domain = max(sorted(counts), key=counts.__getitem__)
        count, total = counts[domain], sum(counts.values())
        fair_share = math.ceil(total / len(topology.per_domain.eligible))
        if count == total or (count * 3 > total and count * 2 >= fair_share * 3):
            yield Crowd(topology.spec.topology_key, domain, count)
