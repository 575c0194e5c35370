"""The one table that says which guard bars which action. An action is taken only if none does."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from enum import Enum, Flag, auto
from typing import NamedTuple

from respread.api import Hold, PolicyReason, WorkloadKind, timestamp
from respread.api.v1alpha1.nodefailover import FencePhase, ProofKind
from respread.api.v1alpha1.policy import Fencing, Release
from respread.decisions import Blocker
from respread.failover import READ_FOR_MEMBERS, self_fence
from respread.failover.evictions import evicted_until
from respread.failover.members import (
    FailoverPolicy,
    StatefulMember,
    has_another_remediator,
    is_spared_as_control_plane,
    was_cordoned_before,
)
from respread.failover.outage import Outage
from respread.failover.proofs import FRESH_FOR, has_others_out_of_service, void_taints
from respread.failover.storms import count_nodes
from respread.failover.vetoes import standing_veto
from respread.failover.writers import shared_storage
from respread.messages import count_of, no_view_of, some_of
from respread.meta import LONG_AGO
from respread.state import Snapshot
from respread.state.kinds import ATTACHMENT
from respread.state.nodes import OUT_OF_SERVICE
from respread.state.pods import STRANDED
from respread.workloads import adapter_for

MOST_ATTEMPTS = 3
COMMAND_EXPLAINS_FOR = timedelta(hours=1)
"""An Off within this time of our power-off command is taken as its result.

A later one may have another cause.
"""
PROBATION = timedelta(days=1)
"""A machine that fails again this soon after Respread powered it on is not powered on again."""
_PENDING = (Hold.FENCING, Hold.SETTLING)
_KNOWN_BY_THEIR_PODS = {WorkloadKind.VIRTUAL_MACHINE, WorkloadKind.STATEFUL_SET}

Bar = Blocker[Hold] | None
"""Why an action is barred, or None if it is not."""


class Action(Flag):
    FORCE_DELETE = auto()
    TAINT = auto()
    POWER_OFF = auto()
    POWER_ON = auto()
    RESET = auto()
    """Marking the Lease of the node's watchdog agent closed, so that the machine resets itself."""


class Lasts(Enum):
    A_MOMENT = auto()
    """The action is as good as under way, so the NodeFailover does not show the guard."""
    A_WHILE = auto()
    UNTIL_A_PERSON_ACTS = auto()


class Case(NamedTuple):
    """An action that is being considered."""

    outage: Outage
    policy: FailoverPolicy
    """The policy that decides: the pod's own for a force-delete, the one that fenced for a
    power-on, and otherwise the node's."""
    member: StatefulMember | None = None
    unfenced: Bar = None
    """Why the node has not been fenced yet. None if it needs no fence.

    Set only when the action is a force-delete or the out-of-service taint.
    """


class Guard(NamedTuple):
    bars: Action
    check: Callable[[Case], Bar]
    lasts: Lasts = Lasts.A_WHILE


# What the policies allow.


def not_stranded_yet(case: Case) -> Bar:
    at = case.outage.stranded_at(case.member) if case.member else LONG_AGO
    message = f"its policy's failover.after delay ends at {timestamp(at)}"
    return Blocker(Hold.SETTLING, message, at) if case.outage.now < at else None


def nothing_to_fence_for(case: Case) -> Bar:
    return None if needs_fence(case.outage) else _no("no fence is needed")


def vetoed(case: Case) -> Bar:
    is_vetoed = standing_veto(case.outage.facts.members, case.outage.now)
    return _no("another policy vetoes it") if is_vetoed else None


def policy_forbids(case: Case) -> Bar:
    policy, now = case.policy, case.outage.now
    if policy.record.effective_mode(now) == PolicyReason.OBSERVING:
        return Blocker(Hold.OBSERVING, f"policy {policy.name} only observes")
    if policy.record.fault:
        return Blocker(Hold.PAUSED, f"policy {policy.name} is invalid; see its Ready condition")
    if not policy.record.enforces(now):
        return Blocker(Hold.PAUSED, f"policy {policy.name} is paused", policy.record.paused_until)
    if policy.failover.release == Release.NEVER:
        message = f"policy {policy.name} has release: Never"
        return Blocker(Hold.RELEASE_NEVER, message)
    return None


def no_device(case: Case) -> Bar:
    has_one = case.policy.fencing_of(case.outage.facts.node)
    return None if has_one else _no("fencing.nodeSelector leaves it out")


def no_driver(case: Case) -> Bar:
    return None if _fencing(case).drivers else _no("its policy has neither redfish nor agents")


def not_armed(case: Case) -> Bar:
    return _no(case.outage.watchdog_doubt) if case.outage.watchdog_doubt else None


def control_plane(case: Case) -> Bar:
    is_spared = is_spared_as_control_plane(case.outage.facts.node, _fencing(case))
    return (
        _no("it is a control-plane node, and allowControlPlane is not set") if is_spared else None
    )


# What we can see.


def unreadable(case: Case) -> Bar:
    facts = case.outage.facts
    unknown = facts.snapshot.unreadable_about(facts.node.name)
    return _no(str(unknown)) if unknown else None


def pods_out_of_sight(case: Case) -> Bar:
    """Bars the action while a watch is down that is needed to identify the node's pods.

    An unidentified pod may belong to a policy that vetoes the action, or may have to be deleted
    before a power-on.
    """
    snapshot = case.outage.facts.snapshot
    sections = (each.spec.failover for each in snapshot.policies if each.spec)
    listed = {kind for each in sections if each for kind in each.workloads}
    return unsynced_members(snapshot) if listed - _KNOWN_BY_THEIR_PODS else None


def kubelet_alive(case: Case) -> Bar:
    if case.outage.is_silent:
        return None
    message = "the kubelet is alive, so its pods may be running; repair the node or power it off"
    return Blocker(Hold.KUBELET_ALIVE, message, case.outage.silent_from)


def storm(case: Case) -> Bar:
    outage, policy = case.outage, case.policy
    if outage.is_confirmed or policy.name in outage.facts.storm_free:
        return None
    down, selected = count_nodes(outage.facts.snapshot, policy.failover)
    message = (
        f"{down} of the {count_of(selected, 'node')} that policy {policy.name} selects are not "
        f"Ready, more than its maxUnhealthyNodes of {policy.failover.max_unhealthy_nodes}; that "
        "points to the network or the control plane, so only a person's confirmation counts; "
    )
    return Blocker(Hold.STORM, message + _advice(outage))


def settling(case: Case) -> Bar:
    """Bars the action for `failover.after` once a storm has ended, the policy has been created, or
    Respread has started or reconnected. A person's confirmation skips this wait.

    Healthy nodes need that time to report again. A storm is when more than maxUnhealthyNodes nodes
    are down.
    """
    outage, facts = case.outage, case.outage.facts
    calm_since = max(facts.seeing_since, facts.storm_free.get(case.policy.name, LONG_AGO))
    until = calm_since + case.policy.failover.after
    if outage.is_confirmed or until <= outage.now:
        return None
    cause = "more than maxUnhealthyNodes nodes were down until recently, or the policy is new"
    if outage.now < facts.seeing_since + case.policy.failover.after:
        cause = "Respread has just started, or reconnected to the API server"
    return Blocker(Hold.SETTLING, f"{cause}; waiting until {timestamp(until)}", until)


def unrecorded(case: Case) -> Bar:
    """Bars the action until the NodeFailover has stored the node's last sign of life and the proof,
    if there is one. So a later leader can see what this one acted on."""
    outage, status = case.outage, case.outage.status
    is_stored = outage.life == status.last_sign_of_life and outage.proof in (None, status.proof)
    return None if is_stored else _no("the NodeFailover is not up to date")


# Whether the machine is known to be off.


def fence_comes_first(case: Case) -> Bar:
    """Bars a force-delete or the taint while Respread's own fence is running or about to start.

    Meanwhile neither `release: AfterTimeout` nor someone else's taint releases a pod.
    """
    is_pending = case.unfenced and case.unfenced.reason in _PENDING
    return case.unfenced if is_pending else None


def no_proof(case: Case) -> Bar:
    outage, node = case.outage, case.outage.facts.node
    if outage.proof or (case.member and case.policy.failover.release == Release.AFTER_TIMEOUT):
        return None
    notes = list(void_taints(node, trusts_cloud=outage.trusts_cloud))
    notes += [f"not fenced: {case.unfenced.message}"] if case.unfenced else []
    return _no("; ".join((f"nothing proves that {node.name} is off", *notes, _advice(outage))))


def second_writer(case: Case) -> Bar:
    """Without proof that the machine is off, bars the force-delete of a pod that must not run
    twice.

    That is a VM that was migrating or, unless allowSharedVolumes is set, a pod whose second copy
    could write to the same volume.
    """
    outage, member, snapshot = case.outage, case.member, case.outage.facts.snapshot
    if outage.proof or not member:
        return None
    if why := adapter_for(member.who.kind).needs_proof(snapshot, member.pods[-1]):
        return _no(f"{why}, so it needs proof; {_advice(outage)}")
    risk = shared_storage(snapshot, member)
    if risk and not case.policy.failover.allow_shared_volumes:
        return Blocker(Hold.SHARED_VOLUME, f"{risk}, so it needs proof; {_advice(outage)}")
    return None


def stale_answer(case: Case) -> Bar:
    return (
        _no("the fence device has to confirm Off again") if has_stale_proof(case.outage) else None
    )


# Whether someone else is at work on the node.


def tainted_by_another(case: Case) -> Bar:
    is_tainted = has_others_out_of_service(case.outage.facts.node)
    return _no("the node has an out-of-service taint already") if is_tainted else None


def being_evicted(case: Case) -> Bar:
    """Bars a force-delete while a delete of Kubernetes' could hit the pod's replacement.

    A VM's new pod has another name. A force-delete that is stuck is tried again all the same.
    """
    assert case.member
    pod = case.member.pods[-1]
    if pod.is_launcher or pod.uid in case.outage.facts.stuck_deletes:
        return None
    until = evicted_until(case.outage, pod)
    return _no("Kubernetes is evicting it", until) if until else None


def in_maintenance(case: Case) -> Bar:
    node = case.outage.facts.node
    if was_cordoned_before(node, max(node.since, case.outage.record.spec.since)):
        return _no("it was cordoned before its outage, so it is in maintenance")
    return None


def another_remediator(case: Case) -> Bar:
    is_taken = has_another_remediator(case.outage.facts.node)
    return _no("another remediator is working on it") if is_taken else None


def a_person_has_it(case: Case) -> Bar:
    if case.outage.facts.node.cordoned:
        return _no("its node is cordoned, so someone may be working on it")
    is_confirmed = case.outage.record.spec.confirmed_off
    return _no("a person has confirmed that it is off") if is_confirmed else None


# How often, and in which order, machines are switched.


def attempts_used_up(case: Case) -> Bar:
    fence = case.outage.fence
    if fence.attempts < MOST_ATTEMPTS:
        return None
    cause = fence.failure or "the machine was on again after each power-off"
    return _no(f"{cause}; gave up after {fence.attempts} attempts")


def retry_not_due(case: Case) -> Bar:
    fence = case.outage.fence
    retry_at = (fence.failed_at or LONG_AGO) + case.policy.failover.after
    if fence.phase == FencePhase.FAILED and case.outage.now < retry_at:
        return _no(f"{fence.failure}; next try at {timestamp(retry_at)}", retry_at)
    return None


def too_many_at_once(case: Case) -> Bar:
    """A NodeFailover that cannot be read counts against every policy, if it may be fencing."""
    facts, limit = case.outage.facts, _fencing(case).max_concurrent
    running = (
        (other.spec.node.name, other.status.fence.policy)
        for other in facts.snapshot.failovers_fencing[True]
        if other.status.fence
    )
    others = {
        node
        for node, policy in (*running, *facts.starting_fences.items())
        if node != facts.node.name and policy in (case.policy.name, None)
    }
    unknown = facts.snapshot.unreadable_of["NodeFailover"]
    others |= {f"the unreadable {each.name}" for each in unknown if each.may_be_fencing}
    if len(others) < limit or case.outage.fence.is_running:
        return None
    message = f"fencing.maxConcurrent is {limit}, and it is the turn of {some_of(others)}"
    return Blocker(Hold.FENCING, message)


def fenced_twice(case: Case) -> Bar:
    is_second = case.outage.status.power_on_at and case.outage.fence.phase != FencePhase.UNDONE
    return _no("it was fenced again after its power-on") if is_second else None


def not_our_doing(case: Case) -> Bar:
    outage, fence = case.outage, case.outage.fence
    explained_until = (fence.last_command_at or LONG_AGO) + COMMAND_EXPLAINS_FOR
    is_explained = fence.to_restore and (fence.off_at or outage.now) < explained_until
    if is_explained or outage.status.power_on_at:
        return None
    if fence.off_at:
        return _no("it was found off, with no recent power-off command from Respread")
    return _no("no device reported Off within an hour of the power-off command; check its power")


def fails_again_and_again(case: Case) -> Bar:
    record = case.outage.record
    for other in case.outage.facts.records:
        at = other.status.power_on_at
        if other.uid != record.uid and at and record.spec.since < at + PROBATION:
            return _no(f"it failed again within a day of its power-on at {timestamp(at)}")
    return None


def command_may_still_land(case: Case) -> Bar:
    """Bars a power-on while a slow device may still carry out a power-off command, or a queued
    repeat of it."""
    fence = case.outage.fence
    last = fence.last_command_at or LONG_AGO
    first, until = fence.first_command_at or last, last + _fencing(case).timeout
    if fence.off_at:
        # The last command may take as long as the first has.
        until = max(until, fence.off_at + (last - first)) if first < last else LONG_AGO
    if until <= case.outage.now:
        return None
    return _no(f"the power-off may still take effect until {timestamp(until)}", until)


# What has to be done before a machine boots.


def taint_comes_first(case: Case) -> Bar:
    """Bars a power-on until the taint is set or has been refused. A power-on ends the proof that
    the taint needs."""
    facts = case.outage.facts
    is_due = case.outage.status.holds_taint and not facts.node.carries(OUT_OF_SERVICE)
    is_refused = facts.node.uid in facts.obstacles
    return _no("the out-of-service taint is not set yet") if is_due and not is_refused else None


def old_pods_remain(case: Case) -> Bar:
    """Bars a power-on until the old pods are gone.

    Otherwise the kubelet would start a pod that is about to be force-deleted.
    """
    outage, node = case.outage, case.outage.facts.node
    left = {pod.path for member in outage.members for pod in member.pods}
    is_tainted = outage.status.holds_taint or has_others_out_of_service(node)
    for pod in outage.facts.snapshot.pods_on[node.name]:
        is_evicted = pod.deleting or not pod.needs.node_rules.tolerate(OUT_OF_SERVICE)
        if not pod.finished and (STRANDED in pod.labels or (is_tainted and is_evicted)):
            left.add(pod.path)
    return _no(f"pods are still there: {some_of(left)}") if left else None


def volumes_remain(case: Case) -> Bar:
    snapshot, name = case.outage.facts.snapshot, case.outage.facts.node.name
    if ATTACHMENT.plural in snapshot.unsynced:
        return _no(no_view_of([ATTACHMENT.plural]))
    pods = (pod for pod in snapshot.pods_on[name] if not pod.finished)
    kept = {pvc.volume for pod in pods for pvc in snapshot.pvcs_named(pod.claims, pod.namespace)}
    attached = [a.volume or a.name for a in snapshot.attachments_on[name] if a.volume not in kept]
    return _no(f"volumes are still attached: {some_of(attached)}") if attached else None


DELETE, TAINT, OFF, ON, RESET = Action

# The NodeFailover shows only the first guard that bars an action, so the order picks the message.
# fmt: off
GUARDS = (
    Guard(DELETE                           , not_stranded_yet),
    Guard(                 OFF | RESET     , nothing_to_fence_for),
    Guard(         TAINT | OFF | RESET     , vetoed),
    Guard(DELETE | TAINT | OFF | RESET | ON, policy_forbids),
    Guard(DELETE | TAINT | OFF | RESET | ON, unreadable),
    Guard(         TAINT | OFF | RESET | ON, pods_out_of_sight),
    Guard(DELETE | TAINT | OFF | RESET     , kubelet_alive),
    Guard(DELETE | TAINT | OFF | RESET     , storm),
    Guard(DELETE | TAINT                   , fence_comes_first),
    Guard(DELETE | TAINT                   , no_proof),
    Guard(DELETE                           , second_writer),
    Guard(         TAINT                   , tainted_by_another),
    Guard(                 OFF | RESET     , no_device),
    Guard(                 OFF | RESET     , control_plane),
    Guard(                 OFF | RESET     , in_maintenance),
    Guard(                 OFF             , no_driver),
    Guard(                               ON, fenced_twice,          Lasts.UNTIL_A_PERSON_ACTS),
    Guard(                               ON, a_person_has_it,       Lasts.UNTIL_A_PERSON_ACTS),
    Guard(                               ON, not_our_doing,         Lasts.UNTIL_A_PERSON_ACTS),
    Guard(                               ON, fails_again_and_again, Lasts.UNTIL_A_PERSON_ACTS),
    Guard(                 OFF | RESET | ON, another_remediator,    Lasts.UNTIL_A_PERSON_ACTS),
    Guard(                 OFF             , attempts_used_up),
    Guard(                 OFF             , retry_not_due),
    Guard(                       RESET     , not_armed),
    Guard(DELETE | TAINT | OFF | RESET     , settling),
    Guard(                 OFF             , too_many_at_once),
    Guard(                               ON, old_pods_remain),
    Guard(                               ON, volumes_remain),
    Guard(                               ON, taint_comes_first),
    Guard(                               ON, command_may_still_land),
    Guard(DELETE | TAINT                   , stale_answer,          Lasts.A_MOMENT),
    Guard(DELETE | TAINT | OFF | RESET | ON, unrecorded,            Lasts.A_MOMENT),
    Guard(DELETE                           , being_evicted,         Lasts.A_MOMENT),
)
# fmt: on

SHOWN = frozenset({Lasts.A_WHILE, Lasts.UNTIL_A_PERSON_ACTS})
"""Selects the guards whose reasons the NodeFailover shows: all but the momentary ones."""
EVERY = frozenset(Lasts)
"""All guards. A call is made only if none of them bars it."""


def bars_on_deletes(
    outage: Outage, members: list[StatefulMember], which: frozenset[Lasts]
) -> Iterator[tuple[StatefulMember, Bar]]:
    unfenced = _why_unfenced(outage) if members else None
    for member in members:
        yield member, _first(DELETE, Case(outage, member.policy, member, unfenced), which)


def bar_on_taint(outage: Outage, which: frozenset[Lasts]) -> Bar:
    if not outage.node_policy:
        return _no("no policy selects the node")
    return _first(TAINT, Case(outage, outage.node_policy, None, _why_unfenced(outage)), which)


def bar_on_power_off(outage: Outage, which: frozenset[Lasts]) -> Bar:
    if not outage.node_policy or not outage.fencing:
        return _no("no policy asks for a fence")
    return _first(OFF, Case(outage, outage.node_policy), which)


def bar_on_reset(outage: Outage, which: frozenset[Lasts]) -> Bar:
    if not (outage.node_policy and outage.fencing and outage.fencing.watchdog):
        return _no("no policy asks for its watchdog")
    return _first(RESET, Case(outage, outage.node_policy), which)


def bar_on_power_on(outage: Outage, which: frozenset[Lasts]) -> Bar:
    if not (policy := outage.power_on_policy):
        return _no("its policy no longer asks for a power-on")
    return _first(ON, Case(outage, policy), which)


def _first(action: Action, case: Case, which: frozenset[Lasts]) -> Bar:
    checks = (guard.check for guard in GUARDS if action in guard.bars and guard.lasts in which)
    return next(filter(None, (check(case) for check in checks)), None)


def needs_fence(outage: Outage) -> bool:
    """Whether the node's policy asks for a fence that is still to be done.

    A person's confirmation, a device's Off or the watchdog's proof ends the need. Someone else's
    out-of-service taint does not.
    """
    has_proof = outage.proof_kind in (ProofKind.CONFIRMED_OFF, ProofKind.FENCED, ProofKind.WATCHDOG)
    if outage.is_over or has_proof or not outage.fencing:
        return False
    if any(member.policy == outage.node_policy for member in outage.stranded):
        return True
    was_off = outage.fence.off_at or outage.status.power_on_at
    is_tainted = has_others_out_of_service(outage.facts.node)
    return bool(outage.status.workloads) and is_tainted and not was_off


def has_stale_proof(outage: Outage) -> bool:
    """Whether the proof is a fence device's Off that is older than FRESH_FOR, so that the device
    has to be asked again. False if the watchdog also proves a reset."""
    age = outage.now - (outage.fence.answered_at or LONG_AGO)
    return outage.proof_kind == ProofKind.FENCED and abs(age) > FRESH_FOR and not outage.was_reset


def unsynced_members(snapshot: Snapshot) -> Bar:
    unseen = snapshot.unsynced & {kind.plural for kind in READ_FOR_MEMBERS}
    return Blocker(Hold.SETTLING, no_view_of(unseen)) if unseen else None


def _why_unfenced(outage: Outage) -> Bar:
    """Why the node is not fenced yet, or None if it needs no fence.

    That is what the fence devices or the watchdog are waiting for, or else why neither can give
    proof.
    """
    if not (needs_fence(outage) and (spec := outage.fencing)):
        return None
    bars = [_why_not_off(outage)] if spec.drivers else []
    bars += [_why_not_reset(outage)] if spec.watchdog else []
    if pending := [bar for bar in bars if bar.reason in _PENDING]:
        return pending[0]
    until = min((bar.until for bar in bars if bar.until), default=None)
    return _no("; ".join(dict.fromkeys(bar.message for bar in bars)), until)


def _why_not_off(outage: Outage) -> Blocker[Hold]:
    bar = None if outage.fence.is_running else bar_on_power_off(outage, SHOWN)
    return bar or Blocker(Hold.FENCING, f"{outage.facts.node.name} is being powered off")


def _why_not_reset(outage: Outage) -> Blocker[Hold]:
    if bar := bar_on_reset(outage, SHOWN):
        return bar
    lease, closed_at = outage.facts.agent_lease, outage.status.watchdog_closed_at
    assert lease
    assert lease.report
    return self_fence.waiting(
        lease.report, outage.facts.watchdogs, closed_at or outage.now, outage.now
    )


def _fencing(case: Case) -> Fencing:
    """The policy's `fencing`.

    A power-off or a power-on is considered only under a policy that has one.
    """
    assert case.policy.failover.fencing
    return case.policy.failover.fencing


def _no(message: str, until: datetime | None = None) -> Blocker[Hold]:
    return Blocker(Hold.NO_PROOF, message, until)


def _advice(outage: Outage) -> str:
    return f"once the machine is powered off, run: respread confirm-off {outage.facts.node.name}"
