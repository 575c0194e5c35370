"""Worlds with pods of given sizes, and simulated runs of a drain and of making room."""

import random

from respread.api import MoveStatus, Outcome, Shortage, timestamp
from respread.api.steering_policy import WORKING
from respread.api.v1alpha1.policy_status import PolicyCondition, PolicyStatus
from respread.decisions import Blocker
from respread.rebalance.planners.drain.departure import Mover
from respread.rebalance.planners.drain.requests import drained_nodes
from respread.rebalance.planners.drain.schedule import DrainPlan, next_move
from respread.rebalance.planners.room.outlook import RoomPlan, first_move
from respread.sandbox.samples import container
from respread.state import kinds
from respread.workloads.launchers import relocate
from tests.support.snapshot_builder import NOW, YESTERDAY
from tests.support.vm_snapshot_builder import VmWorld

HASH = {"pod-template-hash": "abc"}
_STEERS = PolicyCondition(
    type="ExactSteering",
    status="True",
    reason="AdmissionPolicyWorks",
    message="",
    observed_generation=0,
    last_transition_time=NOW,
)


class SizedWorld(VmWorld):
    def __init__(self, *cpus, **spread):
        """Takes each node's CPUs."""
        super().__init__(hosts=len(cpus))
        for name, cpu in zip(self.node_names(), cpus, strict=True):
            self.update_node(
                name, status={"allocatable": {"cpu": cpu, "memory": "16Gi", "pods": 110}}
            )
        self.snapshot.exact_steering = WORKING
        self.spread(**spread)

    def spread(self, policy=None, metadata=None, **spread):
        spread = {"workloads": ["Deployment", "StatefulSet", "VirtualMachine"]} | spread
        record = self.policy(metadata=metadata, spread=spread, **(policy or {}))
        return self.change(record, status=PolicyStatus(conditions=[_STEERS]))

    def app(self, name, nodes, cpu=1, memory=0, kind="Deployment", **spec):
        sized = [container(cpu=str(cpu), memory=f"{memory}Gi")]
        return self.deploy_on(name, nodes.split(), kind, labels=HASH, containers=sized, **spec)

    def budget(self, app, replicas, spare=0, healthy=None):
        healthy = replicas if healthy is None else healthy
        status = {
            "expectedPods": replicas,
            "currentHealthy": healthy,
            "desiredHealthy": replicas - spare,
            "disruptionsAllowed": max(healthy - replicas + spare, 0),
        }
        self.put(kinds.PDB, app, spec={"selector": {"matchLabels": {"app": app}}}, status=status)

    def pending(self, name, cpu, memory=0, since=YESTERDAY, metadata=None, **spec):
        refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        status = {"conditions": [refusal | {"lastTransitionTime": timestamp(since)}]}
        sized = [container(cpu=str(cpu), memory=f"{memory}Gi")]
        return self.pod(name, "", metadata, status, containers=sized, **spec)

    def cordon(self, name, requested=True, **spec):
        annotations = {"respread.io/drain": "true"} if requested else {}
        return self.update_node(name, annotations, unschedulable=True, **spec)

    def drain_plan(self):
        return self._drain_plan({}).departures

    def _drain_plan(self, earlier):
        return DrainPlan(self.snapshot, drained_nodes(self.snapshot), self.now, earlier).finished()

    def run_drain(self, seed=0):
        """As the operator does, with the moves ending in any order. Returns them by pod UID."""
        dice, earlier, made = random.Random(seed), {}, {}
        while True:
            earlier = (plan := self._drain_plan(earlier)).destinations
            ours = (each for each in plan.departures if each.by == Mover.RESPREAD)
            answers = (next_move(self.snapshot, each, self.now) for each in ours)
            if not (granted := [each for each in answers if not isinstance(each, Blocker)]):
                return made
            candidate, move = dice.choice(granted)
            made[move.pod.uid] = move
            self.make(candidate, move)

    def outlooks(self, helped=None):
        return RoomPlan(self.snapshot, self.now, helped or {}).finished().outlooks

    def room_move(self):
        """Makes the next move for the first Pending pod, if there is one to make."""
        found = self.outlooks()[0]
        if found.reason != Shortage.MAKING_ROOM:
            return None
        candidate, move = first_move(self.snapshot, found, self.now, lambda each: each)
        self.make(candidate, move)
        return move

    def make(self, candidate, move):
        relocate(self.snapshot, candidate.replica(move.pod.uid), move.destinations[0])
        self.change(
            self.record(move), status=MoveStatus().ended(Outcome.IMPROVED, "moved", self.now)
        )
