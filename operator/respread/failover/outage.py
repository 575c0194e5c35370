"""The facts about one node, and one of its outages at one moment."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from msgspec import structs

from respread.api import NodeFailover
from respread.api.v1alpha1.nodefailover import FailoverStatus, Fence, Proof, ProofKind, SignOfLife
from respread.api.v1alpha1.policy import Fencing
from respread.api.v1alpha1.policy_status import Veto
from respread.failover import self_fence
from respread.failover.members import FailoverPolicy, StatefulMember, failover_policy, members_on
from respread.failover.proofs import last_sign_of_life, silent_from, valid_proof
from respread.failover.storms import StormFree
from respread.failover.vetoes import veto_over
from respread.meta import LONG_AGO
from respread.state import Lease, Node, Snapshot
from respread.watchdog.lease import AgentLease
from respread.watchdog.proof import Sightings, is_proven
from respread.workloads import adapter_for


@dataclass(frozen=True)
class Facts:
    """All that decisions about a node rest on, apart from the time."""

    snapshot: Snapshot
    node: Node
    lease: Lease | None
    storm_free: StormFree
    seeing_since: datetime = LONG_AGO
    """Since when this replica has watched the cluster without a long gap."""
    obstacles: Mapping[str, str] = field(default_factory=dict)
    """The error of each failing or hanging API request, by the UID of its pod or node."""
    watchdogs: Sightings = field(default_factory=dict)
    """The Leases of all watchdog agents."""
    starting_fences: Mapping[str, str | None] = field(default_factory=dict)
    """The policy of each node whose fence has been decided on, but is not stored yet."""
    stuck_deletes: Collection[str] = ()
    """The UIDs of the pods whose force-delete has failed or hung for `release.STUCK_AFTER`."""

    @property
    def agent_lease(self) -> AgentLease | None:
        sighting = self.watchdogs.get(self.node.name)
        return sighting.lease if sighting else None

    @cached_property
    def records(self) -> list[NodeFailover]:
        """The node's NodeFailovers, oldest first."""
        namesakes = self.snapshot.failovers_of(self.node.name)
        return [record for record in namesakes if record.spec.node.uid == self.node.uid]

    @cached_property
    def members(self) -> list[StatefulMember]:
        return [] if self.node.ready else members_on(self.snapshot, self.node)

    @cached_property
    def pod_capacity_evicted_elsewhere(self) -> int:
        """How many pods fit on the other nodes that are down and have a NoExecute taint."""
        return sum(
            node.allocatable.get("pods", 0)
            for node in self.snapshot.nodes_by_readiness[False]
            if node.uid != self.node.uid and any(t.effect == "NoExecute" for t in node.taints)
        )


@dataclass(frozen=True)
class Outage:
    facts: Facts
    record: NodeFailover
    now: datetime

    @property
    def status(self) -> FailoverStatus:
        return self.record.status

    @property
    def fence(self) -> Fence:
        """The stored fence, or an empty one if none has begun."""
        return self.status.fence or Fence()

    @property
    def stamp(self) -> datetime:
        """The current time in whole seconds, as a NodeFailover stores it."""
        return self.now.replace(microsecond=0)

    def recording(self, **changes: object) -> "Outage":
        """A copy of the outage, as it will be once these status fields are stored."""
        status = self.status.replace(**changes)
        if status == self.status:
            return self
        return Outage(self.facts, structs.replace(self.record, status=status), self.now)

    @property
    def is_over(self) -> bool:
        return self.facts.node.ready or not self.record.is_open

    @cached_property
    def members(self) -> list[StatefulMember]:
        members = [] if self.is_over else self.facts.members
        return [member for member in members if not self._was_put_back(member)]

    @cached_property
    def stranded(self) -> list[StatefulMember]:
        return [member for member in self.members if self.stranded_at(member) <= self.now]

    def stranded_at(self, member: StatefulMember) -> datetime:
        return self.record.spec.since + member.policy.failover.after

    def _was_put_back(self, member: StatefulMember) -> bool:
        """Whether this is a new pod that was scheduled onto the dead node, whose taints it
        tolerates. Releasing it would repeat for ever."""
        pod, who = member.pods[-1], member.who
        if pod.created <= self.life.at:
            return False
        kin = [
            caught
            for caught in self.status.workloads
            if caught.key == who.key
            or (caught.owner.uid == who.owner.uid and not adapter_for(who.kind).keeps_names)
        ]
        return bool(kin) and all(old.uid != pod.uid for caught in kin for old in caught.pods)

    @cached_property
    def policies(self) -> list[FailoverPolicy]:
        """The policy of each VM and stateful pod on the node, the highest-ranking first.

        The policy in `status.policy` comes last, so that one is left to decide once the pods are
        gone.
        """
        policies = [member.policy for member in self.facts.members]
        earlier = failover_policy(self.facts.snapshot, self.status.policy)
        return (
            [*policies, earlier] if earlier and earlier.looks_after(self.facts.node) else policies
        )

    @cached_property
    def node_policy(self) -> FailoverPolicy | None:
        """The policy that decides on the fence and the taint, which affect the whole node.

        That is the first of `policies` that may force-delete pods now or sets `failover.veto`. If
        none does, it is the first policy.
        """
        return min(self.policies, key=lambda each: not each.has_a_say(self.now), default=None)

    @property
    def fencing(self) -> Fencing | None:
        return self.node_policy.failover.fencing if self.node_policy else None

    @property
    def power_on_policy(self) -> FailoverPolicy | None:
        """The policy that fenced the node, if it asks for a power-on.

        This can differ from `node_policy`, which passes to another policy if that one's pods remain
        on the node longer.
        """
        policy = failover_policy(self.facts.snapshot, self.fence.policy)
        spec = policy.failover.fencing if policy and policy.looks_after(self.facts.node) else None
        return policy if spec and spec.powers_on else None

    @property
    def veto(self) -> Veto | None:
        """A veto against any policy of this outage, even one whose pods are gone."""
        facts = self.facts
        names = {member.policy.name for member in facts.members}
        names.update(caught.policy for caught in self.status.workloads)
        policies = filter(None, (failover_policy(facts.snapshot, name) for name in sorted(names)))
        vetoes = (veto_over(policy, facts.node, facts.members, self.now) for policy in policies)
        return next(filter(None, vetoes), None)

    @cached_property
    def life(self) -> SignOfLife:
        facts = self.facts
        return last_sign_of_life(facts.node, facts.lease, self.status.last_sign_of_life, self.now)

    @property
    def silent_from(self) -> datetime | None:
        return silent_from(self.facts.node, self.life)

    @property
    def is_silent(self) -> bool:
        return self.silent_from is not None and self.silent_from <= self.now

    @cached_property
    def trusts_cloud(self) -> bool:
        """Whether every policy that decides on this node has trustCloudShutdown.

        Proof releases the whole node, so all have to agree.
        """
        deciding = [policy for policy in self.policies if policy.has_a_say(self.now)]
        return bool(deciding) and all(policy.failover.trust_cloud_shutdown for policy in deciding)

    @cached_property
    def proof(self) -> Proof | None:
        if self.is_over:
            return None
        node, reset_by = self.facts.node, self.stamp if self.was_reset else None
        return valid_proof(node, self.record, self.life, reset_by, trusts_cloud=self.trusts_cloud)

    @cached_property
    def watchdog_doubt(self) -> str | None:
        """Why the node's watchdog can give no proof in this outage, or None if it can."""
        node = self.facts.node
        if not (spec := self.node_policy.watchdog_of(node) if self.node_policy else None):
            return "no policy asks for its watchdog"
        if self.status.power_on_at:
            return "Respread has powered it on since its watchdog was armed"
        return self_fence.doubt(node, self.facts.agent_lease, self.facts.lease, spec)

    @property
    def was_reset(self) -> bool:
        """Whether the node's watchdog proves that the machine has been reset or has no power."""
        return is_proven(self.facts.node.name, self.facts.watchdogs) and not self.watchdog_doubt

    @property
    def proof_kind(self) -> ProofKind | None:
        return self.proof.kind if self.proof else None

    @property
    def is_confirmed(self) -> bool:
        """Whether the proof is a person's confirmation."""
        return self.proof_kind == ProofKind.CONFIRMED_OFF
