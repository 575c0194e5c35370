"""One node through any mix of failures, proofs, policy edits and operator restarts."""

from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.unit.failover.outage_world import OutageWorld

ADMINS = {
    "key": "node.kubernetes.io/out-of-service",
    "value": "nodeshutdown",
    "effect": "NoExecute",
}
CLOUDS = {"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}


class Outages(RuleBasedStateMachine):
    """Keeps the truth by itself: which proofs were given since the node last showed life."""

    def __init__(self):
        super().__init__()
        self.world = world = OutageWorld()
        self.fresh_proofs = set()
        self.may_release = True
        world.on_life = self.fresh_proofs.clear
        world.on_release = self.check_release

    def check_release(self):
        assert self.fresh_proofs
        assert self.may_release

    @initialize(powered=st.booleans(), policy=st.sampled_from(["default", "fencing"]))
    def begin_with_an_outage(self, powered, policy="default"):
        self.the_policy_is_edited(policy)
        self.world.set_machine(powered=powered, connected=not powered)
        self.world.wait(200)
        self.world.settle()

    @rule(change=st.sampled_from(["powered", "connected", "healthy"]), value=st.booleans())
    def the_machine_changes(self, change, value):
        self.world.set_machine(**{change: value})

    @rule(reports=st.booleans(), reboots=st.booleans())
    def it_flickers_to_life_and_is_cut_off(self, reports, reboots):
        self.world.boots += reboots
        self.world.show_life(lease_only=not reports)
        self.world.set_machine(powered=True, connected=False)
        self.world.wait(60)

    @rule(seconds=st.sampled_from([1, 30, 60, 200]))
    def time_passes(self, seconds):
        self.world.wait(seconds)

    @precondition(
        lambda self: self.world.open_record and not self.world.open_record.spec.confirmed_off
    )
    @rule()
    def someone_confirms(self):
        self.world.confirm()
        self.fresh_proofs.add("confirmation")

    @precondition(lambda self: self.world.open_record and self.world.open_record.spec.confirmed_off)
    @rule()
    def whoever_confirmed_annotates_the_record(self):
        world = self.world
        world.change(world.open_record, confirmed_at=world.now, confirmer_wrote_more=True)

    @rule(taint=st.sampled_from([ADMINS, CLOUDS]))
    def a_taint_comes_or_goes(self, taint):
        if taint in self.world.taints:
            self.world.set_taints([each for each in self.world.taints if each != taint])
            self.fresh_proofs.discard(taint["key"])
        elif all(each["key"] != taint["key"] for each in self.world.taints):
            self.world.set_taints([*self.world.taints, taint])
            self.fresh_proofs.add(taint["key"])

    @rule(edit=st.sampled_from(["default", "fencing", "Never", "Observe", "deleted"]))
    def the_policy_is_edited(self, edit):
        mode, release = (
            ("Observe", "WhenFenced") if edit == "Observe" else ("Enforce", "WhenFenced")
        )
        fencing = {"fencing": {"redfish": {}}} if edit == "fencing" else {}
        policy = self.world.failover(
            mode=mode, release="Never" if edit == "Never" else release, **fencing
        )
        if edit == "deleted":
            self.world.snapshot.remove(policy)
        self.may_release = edit in ("default", "fencing")

    @precondition(lambda self: self.world.snapshot.failovers_fencing[True])
    @rule(works=st.booleans())
    def a_fence_ends(self, works):
        self.world.end_fence(None if works else "no answer")
        if works:
            self.world.set_machine(powered=False)
            self.fresh_proofs.add("fence")

    @rule()
    def the_operator_restarts(self):
        self.world.restart_operator()

    @rule(steps=st.integers(1, 3))
    def the_operator_gets_part_of_the_way(self, steps):
        for _ in range(steps):
            self.world.step()

    @rule()
    def the_operator_catches_up(self):
        world = self.world
        world.settle()
        statuses = [record.status for record in world.snapshot.failovers]
        if world.marked:
            assert world.open_record
            assert not world.dead_node.ready
        if world.is_tainted:
            boot_id = world.dead_node.boot_id
            assert any(s.false_proof or (s.proof and s.proof.boot_id == boot_id) for s in statuses)

    def teardown(self):
        world = self.world
        world.set_machine(powered=False)
        world.set_machine(powered=True, connected=True, healthy=True)
        world.settle()
        is_false = any(record.status.false_proof for record in world.snapshot.failovers)
        assert not world.marked
        assert not world.open_record
        assert is_false or not world.is_tainted


Outages.TestCase.settings = settings(max_examples=150, stateful_step_count=30)
TestOutages = Outages.TestCase


def test_the_model_does_release_on_proof():
    """Or the properties above would hold for an operator that does nothing."""
    machine = Outages()
    machine.begin_with_an_outage(powered=False)
    machine.someone_confirms()
    machine.world.now += timedelta(seconds=1)
    machine.the_operator_catches_up()
    assert machine.world.pods_left == []
