"""The watchdog's safety and availability, on simulated machines."""

import inspect
import textwrap

import pytest

from respread.watchdog import datagrams, lease, proof, protocol
from tests.support import watchdog_model as model
from tests.support.watchdog_model import BrokenInvariantError

SAFETY, WORST_CASE = model.anything_happens, model.all_is_at_its_worst
AVAILABILITY, PROGRESS = model.nothing_fails_but_the_control_plane, model.one_machine_fails
SEEDS = {SAFETY: 200, WORST_CASE: 100, AVAILABILITY: 60, PROGRESS: 18}

# Each rule, as the edit that removes it, with the story that has to fail without it.
# fmt: off
RULES = {
    "a renewal counts from when it was sent":
        (WORST_CASE, protocol.on_written, "renewed_at=sent_at", "renewed_at=now"),
    "a promise counts from when it was asked for":
        (SAFETY, protocol.on_datagram, "if not last or last.ask.asked_at < ask.asked_at:",
         "if promise := Promise(replace(ask, asked_at=now), False):"),
    "a promise to an earlier process does not count":
        (SAFETY, protocol.on_datagram, "(terms.id, state.run)", "(terms.id, ask.run)"),
    "promises are authenticated":
        (SAFETY, datagrams.verified, "hmac.compare_digest(signature, _signature(body, key))", "1"),
    "feeding takes half of the witnesses":
        (SAFETY, protocol.may_feed, ">= terms.half", ">= 1"),
    "proof takes more than half":
        (SAFETY, proof.is_proven, ">= report.terms.majority", ">= report.terms.half"),
    "proof waits out each witness's last promise":
        (SAFETY, proof.confirming, "silence >= wait_for_reset(report)", "silence"),
    "a restarted witness may have promised until it started":
        (SAFETY, protocol.next_report, "(id, state.started_at)", "(id, -1e9)"),
    "proof waits out the last renewal":
        (WORST_CASE, proof.is_proven, "is_quiet and ", ""),
    "every renewal shows":
        (WORST_CASE, protocol.next_report, "serial + 1", "serial"),
    "proof needs a Lease that says armed":
        (SAFETY, proof.is_proven, " and report.armed", ""),
    "the Lease says armed only once the device runs":
        (SAFETY, protocol.next_report, "state.is_running and ", ""),
    "the device stops only once the Lease says so":
        (SAFETY, protocol.on_written, "if report.armed:", "if False:"),
    "every write has a precondition":
        (SAFETY, lease.AgentLease.patch, ', "resourceVersion": self.version', ""),
    "proof allows for a late feed and a late kill":
        (SAFETY, proof.wait_for_reset, "TIMEOUTS", "2"),
    "proof allows for clocks that drift":
        (WORST_CASE, proof.wait_for_reset, "CLOCK_SPREAD", "1"),
    "promises stand in for the API server":
        (AVAILABILITY, protocol.may_feed, " or promised >= terms.half", ""),
    "an agent is armed only while it hears its witnesses":
        (AVAILABILITY, protocol._should_be_armed, ">= memory.terms.majority", ">= 0"),
    "witnesses serve the terms that the agent has acknowledged":
        (AVAILABILITY, proof.wards_by_witness, ", lease.acknowledged", ","),
    "an agent disarms before it stops":
        (AVAILABILITY, protocol.may_exit, " and not state.memory.may_be_running", ""),
    "a witness stays while it is needed":
        (AVAILABILITY, protocol.may_exit, " and is_free", ""),
    "a witness says that it is stopping":
        (AVAILABILITY, protocol._heard, " if not each.stopping", ""),
    "a witness promises nothing to a closed Lease":
        (PROGRESS, protocol.on_datagram, " and not wards[ask.terms].closed", ""),
    "an agent that sees its Lease closed stops feeding":
        (PROGRESS, protocol.may_feed, " or _is_closed(state)", ""),
    "an agent that sees its Lease closed stops writing":
        (PROGRESS, protocol.next_report, "if _is_closed(state):", "if False:"),
    "closed terms are not taken up again":
        (PROGRESS, protocol._offered, " and orders.terms.id != orders.closed", ""),
    "an agent resets a machine whose device has failed to":
        (PROGRESS, protocol.has_outlived_its_device, "bool(device", "bool(False and device"),
}
# fmt: on


def play(story):
    for seed in range(SEEDS[story]):
        try:
            yield story(seed)
        except BrokenInvariantError as broken:
            broken.add_note(f"To see it again: {story.__name__}({seed})")
            raise


@pytest.mark.parametrize("story", [SAFETY, WORST_CASE, PROGRESS], ids=lambda story: story.__name__)
def test_there_is_proof_only_once_a_machine_has_been_reset(story):
    with_proof = [world for world in play(story) if world.proofs]
    assert len(with_proof) > SEEDS[story] / 4


def test_no_trouble_with_the_control_plane_resets_a_machine():
    assert [world.resets for world in play(AVAILABILITY)] == [{}] * SEEDS[AVAILABILITY]


@pytest.mark.parametrize(("size", "are_released"), [(3, False), (4, True), (5, True)])
def test_two_machines_that_are_cut_off_together_are_each_reset_or_not_released(size, are_released):
    for seed in range(3):
        world = model.two_are_cut_off_together(seed, size)
        assert (
            world.proofs.keys() == world.resets.keys() == ({"n1", "n2"} if are_released else set())
        )
        assert all(world.resets[name] < at for name, at in world.proofs.items())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.chaos
def test_the_model_fails_without_any_one_rule(rule, monkeypatch):
    story, function, old, new = RULES[rule]
    source, edited = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(old) == 1
    exec(source.replace(old, new), function.__globals__, edited)
    monkeypatch.setattr(function, "__code__", edited[function.__name__].__code__)
    with pytest.raises(BrokenInvariantError):
        list(play(story))
