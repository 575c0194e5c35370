"""The facts about one node and one of its outages, at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from respread.decisions.failover.guests import Guest, Rule, guests_on, looks_after, rule_named
from respread.decisions.failover.life import last_sign_of_life, silent_from
from respread.decisions.failover.proofs import valid_proof
from respread.decisions.failover.storms import Calm
from respread.decisions.failover.vetoes import veto_over
from respread.model.leases import Lease
from respread.model.nodefailover import NodeFailover, Proof, ProofKind, SignOfLife, Veto
from respread.model.nodes import Node
from respread.model.snapshot import Snapshot


@dataclass(frozen=True)
class Site:
    snapshot: Snapshot
    node: Node
    lease: Lease | None
    calm: Calm
    now: datetime
    obstacles: Mapping[str, str] = field(default_factory=dict)
    """By the UID of a pod or of the node, a call on it that is refused or goes unanswered."""

    @cached_property
    def records(self) -> list[NodeFailover]:
        return self.snapshot.failovers_of(self.node.name)

    @cached_property
    def guests(self) -> list[Guest]:
        return [] if self.node.ready else guests_on(self.snapshot, self.node)


@dataclass(frozen=True)
class Outage:
    site: Site
    record: NodeFailover

    @property
    def is_over(self) -> bool:
        return self.site.node.ready or not self.record.is_open

    @cached_property
    def stranded(self) -> list[Guest]:
        lasted = self.site.now - self.record.spec.since
        guests = [] if self.is_over else self.site.guests
        due = (guest for guest in guests if guest.rule.failover.after <= lasted)
        return [guest for guest in due if not self._was_put_back(guest)]

    def _was_put_back(self, guest: Guest) -> bool:
        """A replacement that tolerates the dead node's taints. Releasing it would never end."""
        pod, key = guest.pods[-1], (guest.namespace, guest.kind, guest.name)
        return pod.created > self.life.at and any(
            caught.key == key and all(old.uid != pod.uid for old in caught.pods)
            for caught in self.record.status.workloads
        )

    @cached_property
    def lead(self) -> Rule | None:
        """The rule that decides for the whole node. It outlasts the pods, as their volumes do."""
        site = self.site
        present = [guest.rule for guest in site.guests]
        earlier = rule_named(site.snapshot, self.record.status.policy)
        rules = present + (
            [earlier] if earlier and looks_after(earlier.failover, site.node) else []
        )
        return next(
            (rule for rule in rules if rule.has_a_say(site.now)), rules[0] if rules else None
        )

    @property
    def veto(self) -> Veto | None:
        """Against any policy that this outage concerns, even one whose pods are gone."""
        site = self.site
        names = {guest.rule.policy.name for guest in site.guests}
        names.update(caught.policy for caught in self.record.status.workloads)
        rules = filter(None, (rule_named(site.snapshot, name) for name in sorted(names)))
        return next(filter(None, (veto_over(rule, site.guests, site.now) for rule in rules)), None)

    @cached_property
    def life(self) -> SignOfLife:
        site = self.site
        recorded = self.record.status.last_sign_of_life
        return last_sign_of_life(site.node, site.lease, recorded, site.now)

    @property
    def silent_from(self) -> datetime | None:
        return silent_from(self.site.node, self.life)

    @property
    def is_silent(self) -> bool:
        return self.silent_from is not None and self.silent_from <= self.site.now

    @cached_property
    def proof(self) -> Proof | None:
        return None if self.is_over else valid_proof(self.site.node, self.record, self.life)

    @property
    def is_confirmed(self) -> bool:
        """Whether the proof is a person's."""
        return self.proof is not None and self.proof.kind == ProofKind.CONFIRMED_OFF
