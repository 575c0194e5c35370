from datetime import timedelta

import pytest

from respread.api import MovePhase
from respread.api.v1alpha1.podmove import SteeringStatus
from respread.decisions import EvictPod, Wait
from respread.rebalance.progress import next_step
from respread.workloads import replicas_of
from tests.support.snapshot_builder import NOW, World


class Move:
    """A recorded move of one of web's two replicas, from n1."""

    def __init__(self, **status):
        self.world = World(nodes=3)
        self.web = self.world.deploy("web", [2, 0, 0])
        self.world.spread()
        status = {"steering": SteeringStatus(), "requested_at": NOW} | status
        self.record = self.world.record(self.world.decide(self.web), **status)

    def land_on(self, node, ready_since=NOW):
        self.world.relocate(self.record.spec.pod.uid, node, created=NOW, ready_since=ready_since)

    def step(self, after=timedelta()):
        return next_step(self.world.snapshot, self.record, NOW + after)


def evicted():
    return Move(phase=MovePhase.REPLACING, evicted_at=NOW)


def test_the_recorded_victim_is_the_one_evicted():
    move = Move()
    assert move.step() == EvictPod(move.world.snapshot.pods.get(move.record.spec.pod.uid))


def test_a_clock_that_is_ahead_does_not_withdraw_a_new_move():
    assert isinstance(Move().step(after=timedelta(hours=1)), EvictPod)


def test_a_victim_that_is_already_gone_is_not_replaced_by_another():
    move = Move()
    move.land_on("")
    assert move.step().phase == "Replacing"


def test_a_victim_that_went_before_we_asked_is_not_our_eviction():
    move = Move(requested_at=None)
    assert move.step().requested_at == NOW
    move.land_on("")
    assert (move.step().outcome, move.step().evicted_at) == ("Interrupted", None)


@pytest.mark.parametrize(
    "change",
    [
        lambda move: move.world.policy(spread={}, mode="Observe"),
        lambda move: move.world.snapshot.remove(move.world.snapshot.policies.named("main")),
        lambda move: move.world.change(move.web, generation=2),
        lambda move: move.world.change(
            replicas_of(move.world.snapshot, move.web)[0], ready_since=None
        ),
        lambda move: [move.world.node(name, room={"pods": 0}) for name in ("n2", "n3")],
    ],
    ids=["observe", "policy deleted", "workload edited", "sibling unready", "room taken"],
)
def test_a_move_is_withdrawn_if_it_would_not_be_planned_now(change):
    move = Move()
    change(move)
    status = move.step()
    assert (status.outcome, status.holds_slot) == ("Withdrawn", False)


@pytest.mark.parametrize(
    ("node", "outcome", "holds_slot"), [("n3", "Improved", False), ("n1", "LandedNoBetter", True)]
)
def test_the_landing_is_judged(node, outcome, holds_slot):
    move = evicted()
    move.land_on(node)
    assert (move.step().outcome, move.step().holds_slot) == (outcome, holds_slot)


def test_the_timeout_does_not_count_the_grace_period():
    move = evicted()
    move.land_on("", ready_since=None)
    limit = timedelta(minutes=5, seconds=1)
    assert move.step() == Wait(NOW + limit)
    assert move.step(after=limit).message == "no replacement was scheduled in time"


def test_a_failed_move_keeps_its_slot_until_the_workload_is_whole():
    move = Move(phase=MovePhase.FAILED, evicted_at=NOW)
    move.land_on("n2", ready_since=None)
    assert move.step() == Wait()
    move.world.change(replicas_of(move.world.snapshot, move.web)[-1], ready_since=NOW)
    assert not move.step().holds_slot


def test_a_replacement_that_stays_pending_gives_the_schedulers_reason():
    move = evicted()
    why = "0/3 nodes are available: 3 Insufficient memory"
    condition = {"type": "PodScheduled", "status": "False", "message": f"{why}. preemption: no"}
    parsed = move.world.pod("other", "", status={"phase": "Pending", "conditions": [condition]})
    move.world.relocate(move.record.spec.pod.uid, "", created=NOW, why_pending=parsed.why_pending)
    assert move.step(after=timedelta(hours=1)).message.endswith(f"in time: {why}")
