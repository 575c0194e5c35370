"""Which policy looks after how many VMs and StatefulSet pods."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from respread.decisions.failover.guests import rules_over
from respread.model.snapshot import Snapshot

Census = Mapping[str, Counter[str]]
"""For each policy, the winners of the workloads that it selects."""


def census_of(snapshot: Snapshot) -> Census:
    census: dict[str, Counter[str]] = defaultdict(Counter)
    for identity in snapshot.pods_standing_for:
        pods = (pod for pod in snapshot.pods_standing_for[identity] if not pod.finished)
        if (pod := next(pods, None)) and (node := snapshot.nodes.named(pod.node)):
            names = [rule.policy.name for rule in rules_over(snapshot, pod, node)]
            for name in names:
                census[name][names[0]] += 1
    return census
