"""A world whose nodes have 100 CPUs and 100 Gi, so that a request is a share in points."""

from dataclasses import replace
from datetime import timedelta

from respread.api.steering_policy import WORKING
from respread.api.v1alpha1.policy_status import EXACT_STEERING, PolicyCondition, PolicyStatus
from respread.plan.moves import play_out
from respread.rebalance.planners.load.balancer import PoolBalancer
from respread.rebalance.planners.load.pools import pools_of, shares_of, with_readings
from respread.sandbox.samples import container
from respread.state.usage import Reading
from tests.support.snapshot_builder import YESTERDAY
from tests.support.vm_snapshot_builder import VmWorld

_EXACT = PolicyCondition(
    type=EXACT_STEERING,
    status="True",
    reason=WORKING.reason,
    message="",
    observed_generation=1,
    last_transition_time=YESTERDAY,
)


class LoadWorld(VmWorld):
    def __init__(self, nodes=0, **spread):
        super().__init__()
        for number in range(nodes):
            self.host(f"n{number + 1}")
        self.balance(**spread)

    def host(self, name, size=100, **options):
        return self.node(name, room={"cpu": size, "memory": f"{size}Gi"}, **options)

    def balance(self, name="main", policy=None, exact=True, **spread):
        spread = {"load": {}, "workloads": ["Deployment", "VirtualMachine"]} | spread
        record = self.policy(name, spread=spread, **(policy or {}))
        self.change(record, status=PolicyStatus(conditions=[_EXACT] * exact))

    def app(self, name, placement, cpu=0, memory=0, **options):
        return self.deploy(name, placement, containers=[_asking(cpu, memory)], **options)

    def guest(self, name, node, cpu=0, memory=0):
        return self.vm(name, node, {}, launcher={"containers": [_asking(cpu, memory)]})

    def fixed(self, node, cpu=0, memory=0):
        """Load that cannot move."""
        self.pod(f"fixed-{next(self._numbers)}", node, containers=[_asking(cpu, memory)])

    def plan(self):
        """Plans, and makes the moves."""
        plan = play_out(self.snapshot, self.now)
        for record in [*plan.after.pods, *plan.after.vmis]:
            self.snapshot.put(record)
        return plan

    def round(self, name="main"):
        """As under the operator: the moves that are granted now, and why there are no more."""
        self.snapshot.exact_steering = WORKING
        (pool,) = (each for each in pools_of(self.snapshot) if each.policy == name)
        shares = shares_of(self.snapshot, pool, self.now)
        balancer = PoolBalancer(self.snapshot, pool, shares, self.now, lambda candidate: candidate)
        return [self.record(grant.spec) for grant in balancer.grants() if grant], balancer.blocker()

    def read(self, **cpus):
        """The nodes use so much, and each pod what it requests."""

        def reading(amounts):
            return Reading(self.now - timedelta(seconds=15), self.now, amounts)

        nodes = {name: reading({"cpu": cpu * 1000}) for name, cpu in cpus.items()}
        pods = {pod.path: reading(dict(pod.needs.requests)) for pod in self.snapshot.pods}
        self.snapshot.usage = replace(with_readings(self.snapshot, nodes), pods=pods)

    def shares(self):
        return shares_of(self.snapshot, pools_of(self.snapshot)[0], self.now)

    def points(self, resource=0):
        return [round(share / 10_000) for share in self.shares().of[resource].values()]


def _asking(cpu, memory):
    return container(cpu=str(cpu), memory=f"{memory}Gi")


def two_full_one_empty(apps=6, **options):
    world = LoadWorld(nodes=3)
    for number in range(apps):
        world.app(f"app-{number}", [1, 1, 0], cpu=10, **options)
    return world


def moved(plan):
    return [(move.workload.name, move.spec.source, *move.spec.destinations) for move in plan.moves]


def left_because(plan):
    return plan.pools[0][1].blocker


def first_move(world):
    return world.plan().moves[0].spec
