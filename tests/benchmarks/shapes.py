"""What the benchmark's cluster is made of: pools of nodes, and workloads of several shapes."""

from dataclasses import dataclass, field
from typing import get_args

from respread.api.v1alpha1.policy import OwnRule
from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import kept_apart
from tests.support.snapshot_builder import hard_spread

APP, RACK = "app-xxxxx", "rack-xx"
"""Replaced in each copy, by a text of the same length."""
GENERAL, BATCH, GPU, VMS = "general", "batch", "gpu", "vms"
SMALLEST = 60
"""The fewest nodes of which each pool has two in each zone."""
RACKS = 97

_POOLS = (*[GENERAL] * 7, BATCH, GPU, VMS)


def pool_of(node):
    return _POOLS[node // 3 % len(_POOLS)]


def taints_of(pool):
    return [] if pool == GENERAL else [{"key": "pool", "value": pool, "effect": "NoSchedule"}]


def in_pool(pool):
    return {"nodeSelector": {"pool": pool}, "tolerations": taints_of(pool)}


def node_affinity(*requirements):
    expressions = [{"key": k, "operator": how, "values": v} for k, how, v in requirements]
    terms = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def own_node_rules(app, rack):
    """No two workloads have the same."""
    return {
        "affinity": node_affinity(("rack", "NotIn", [rack]), ("kept-from", "NotIn", [app])),
        "tolerations": [{"key": app, "operator": "Exists"}],
    }


def hard_constraints(app):
    return {"topologySpreadConstraints": hard_spread(app, ZONE) + hard_spread(app, HOSTNAME)}


@dataclass(frozen=True, eq=False)
class Shape:
    owner: str = "Deployment"
    spec: dict = field(default_factory=dict)
    pool: str = GENERAL


PLAIN = Shape()
OWN_RULES = Shape(spec=own_node_rules(APP, RACK))
APART = Shape(spec={"affinity": kept_apart(APP, required=True)})
EVEN = Shape(spec=hard_constraints(APP))
STATEFUL = Shape("StatefulSet", APART.spec)
MIX = (
    *[PLAIN] * 3,
    *[OWN_RULES] * 4,
    *[APART] * 2,
    *[EVEN] * 3,
    *(Shape(spec=in_pool(pool), pool=pool) for pool in (BATCH, BATCH, GPU, GPU)),
    STATEFUL,
    Shape("Cluster", APART.spec),
    *[Shape("VirtualMachineInstanceReplicaSet", in_pool(VMS), VMS)] * 2,
)
KINDS_SPREAD = ["Deployment", "StatefulSet", "VirtualMachine", "Cluster.db.example.com"]
EVERY_PLANNER = {
    "goals": [{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}],
    "workloads": KINDS_SPREAD,
    "repair": list(get_args(OwnRule)),
    "drain": "WhenCordoned",
    "makeRoom": True,
    "load": {"tolerance": "5%"},
}
