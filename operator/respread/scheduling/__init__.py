"""Whether kube-scheduler would let a pod onto a node: its hard filters, as one."""

from collections.abc import Callable

from respread.scheduling import host, neighbours, storage
from respread.scheduling.simulation import Filter, Simulation

FILTERS: tuple[Callable[[Simulation], Filter], ...] = (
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


def misfit(*simulations: Simulation) -> Filter:
    """Prepare the filters once; the result says for any node what keeps the pod off it."""
    checks = [prepare(simulation) for simulation in simulations for prepare in FILTERS]
    return lambda node: next(filter(None, (check(node) for check in checks)), None)
