"""All of kube-scheduler's hard filters, as one."""

from collections.abc import Callable

from respread.decisions.fit import host, neighbours, storage
from respread.decisions.fit.trial import Filter, Trial

FILTERS: tuple[Callable[[Trial], Filter], ...] = (
    host.cordon,
    host.taints,
    host.node_affinity,
    storage.usable_claims,
    storage.volume_topology,
    neighbours.pod_affinity,
    neighbours.pod_anti_affinity,
    neighbours.topology_spread,
    host.host_ports,
    host.resources,
    storage.attach_limits,
)


def misfit(*trials: Trial) -> Filter:
    """Prepare the filters once; the result says for any node what keeps the pod off it."""
    checks = [prepare(trial) for trial in trials for prepare in FILTERS]
    return lambda node: next(filter(None, (check(node) for check in checks)), None)
