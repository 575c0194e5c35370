"""Respread's in-memory cache of the cluster's objects, with indexes for fast look-ups."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, TypeVar

from respread.api import NodeFailover, PodMove, Policy, WorkloadKind
from respread.api.steering_policy import ExactSteering
from respread.meta import Labels, Record, Unreadable
from respread.state.free_capacity import FreeCapacity
from respread.state.kubevirt import Installation, Migration, VirtualMachine, VirtualMachineInstance
from respread.state.namespaces import Namespace, ResourceQuota
from respread.state.needs import NodeRules, PodTerm
from respread.state.node_index import Domains, NodeIndex, NodeSet, union
from respread.state.nodes import STEER, Node, Taint, places_differently
from respread.state.overlay import Replacements, copy_with
from respread.state.pod_selectors import Adopter, PodDisruptionBudget, Service
from respread.state.pod_table import PodTable
from respread.state.pods import STRANDED, SURGE, Pod
from respread.state.tables import NamedTable, Table
from respread.state.usage import UNREAD
from respread.state.volumes import (
    CSIDriver,
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    VolumeAttachment,
)
from respread.state.workloads import DaemonSet, Workload

R = TypeVar("R", bound=Record)

_NO_LABELS: Labels = {}


class Snapshot:
    def __init__(self) -> None:
        self._tables: dict[type[Record], Table[Any]] = {}
        self.unsynced: frozenset[str] = frozenset()
        """The resources, such as `pods`, whose watch is down or has not synced yet, or that the
        cluster does not serve."""
        self.exact_steering: ExactSteering | None = None
        """Whether the admission policy that puts a replacement on a chosen node works, and if not,
        why. None until it has been tested."""
        self.usage = UNREAD
        self.unreadable = self._table(Unreadable)
        self.unreadable_of = self.unreadable.by(lambda each: each.kind)

        self.nodes = self._named(Node)
        self.nodes_by_readiness = self.nodes.index(lambda node: [node.ready])
        self.nodes_cordoned = self.nodes.by(lambda node: node.cordoned)
        self.nodes_to_drain = self.nodes.by(lambda node: node.drain_requested)
        self.nodes_steered = self.nodes.by(lambda node: node.carries(STEER))
        self.nodes_softly_tainted = self.nodes.index(
            lambda n: {t for t in n.taints if not t.is_hard}
        )
        self.nodes_with_condition = self.nodes.index(lambda node: node.conditions)
        self.nodes_by_outages = self.nodes.by(lambda node: len(node.outages) + node.has_failed)
        self.vms = self._named(VirtualMachine)
        self.vms_owned_by = self.vms.by(lambda vm: vm.controller and vm.controller.uid)
        self.vmis = self._named(VirtualMachineInstance)
        self.vmis_owned_by = self.vmis.by(lambda vmi: vmi.controller and vmi.controller.uid)
        self.migrations = self._named(Migration)
        self.migrations_of = self.migrations.by(
            lambda m: None if m.finished else (m.namespace, m.vmi_name)
        )
        self.namespaces = self._named(Namespace)
        self.policies = self._named(Policy)
        self.pvcs = self._named(PersistentVolumeClaim)
        self.pvs = self._named(PersistentVolume)
        self.drivers = self._named(CSIDriver)
        self.csi_nodes = self._named(CSINode)

        self.pods = self._tables[Pod] = PodTable()
        self.pods_on, self.pods_in = self.pods.on, self.pods.within
        self.pods_owned_by = self.pods.by(lambda pod: pod.owner.uid if pod.owner else None)
        self.pods_claiming = self.pods.claiming
        self.marked_on = self.pods.index(lambda pod: [pod.node] if STRANDED in pod.labels else [])
        self.launchers = self.pods.by(lambda pod: pod.is_launcher and pod.live)
        self.pods_terminating = self.pods.by(lambda pod: pod.deleting and not pod.finished)
        self.pods_unschedulable = self.pods.by(lambda p: bool(p.unschedulable_since and p.live))
        self.pods_gated = self.pods.by(lambda pod: pod.gated)
        self.pods_still_nominated = self.pods.by(lambda pod: bool(pod.node and pod.nominated_node))
        self.surge_marked_in = self.pods.by(lambda p: p.namespace if SURGE in p.labels else None)

        self.workloads = self._table(Workload)
        self.workloads_in = self.workloads.by(lambda each: None if each.parent else each.namespace)
        self.replica_sets_of = self.workloads.by(_replica_set_owner)

        self.daemon_sets = self._table(DaemonSet)
        self.daemon_sets_in = self.daemon_sets.index(lambda daemon_set: [daemon_set.namespace])
        self.adopters = self._table(Adopter)
        self.adopters_in = self.adopters.index(lambda adopter: [adopter.namespace])
        self.installations = self._table(Installation)

        self.pdbs = self._table(PodDisruptionBudget)
        self.pdbs_in = self.pdbs.index(lambda budget: [budget.namespace])
        self._pdbs_about = self.pdbs.index(lambda b: [(b.namespace, a) for a in b.selector.anchors])

        self.services = self._table(Service)
        self.services_in = self.services.index(lambda service: [service.namespace])
        self.quotas = self._table(ResourceQuota)
        self.quotas_in = self.quotas.index(lambda quota: [quota.namespace])

        self.attachments = self._table(VolumeAttachment)
        self.attachments_on = self.attachments.index(lambda attachment: [attachment.node])

        self.moves = self._table(PodMove)
        self._moves_of = self.moves.index(lambda move: [move.spec.workload.uid])
        self.moves_migrating = self.moves.by(lambda m: m.is_open and m.spec.vmi and m.spec.vmi.uid)
        self.moves_making_way = self.moves.by(lambda move: move.spec.makes_way_for is not None)
        self.moves_armed = self.moves.by(lambda move: move.armed)
        self.slots_of = self.moves.by(lambda m: m.spec.policy if m.status.holds_slot else None)

        self.failovers = self._table(NodeFailover)
        self._failovers_of = self.failovers.index(lambda record: [record.spec.node.name])
        self.failovers_fencing = self.failovers.by(lambda record: record.status.is_fencing)
        self.failovers_following = self.failovers.index(
            lambda record: {w.namespace for w in record.status.workloads if w.is_followed}
        )
        self.failovers_awaiting = self.failovers.index(lambda record: record.status.awaited)

        self._node_index: NodeIndex | None = None
        self._policies_over: dict[str, list[Policy]] = {}

    def _table(self, of: type[R]) -> Table[R]:
        return self._tables.setdefault(of, Table[R]())

    def _named(self, of: type[R]) -> NamedTable[R]:
        self._tables[of] = table = NamedTable[R]()
        return table

    def what_if(self, room: FreeCapacity | None = None) -> "Snapshot":
        """A copy-on-write view, whose pods, nodes, VMIs, PodMoves and PodDisruptionBudgets can
        change without affecting this snapshot.

        It is cheap to make, whatever the size of the cluster. A NodeSet is valid only for the
        NodeIndex that it came from. So a caller that keeps NodeSets while the cluster may change
        passes the `free_capacity` that it began with as `room`, and the view uses that one's index.
        """
        replacements, room = Replacements(), room or self.free_capacity
        replacements[id(self._tables)] = {
            Pod: self.pods.overlay_with(replacements, room),
            Node: self.nodes.overlay(replacements),
            VirtualMachineInstance: self.vmis.overlay(replacements),
            PodMove: self.moves.overlay(replacements),
            PodDisruptionBudget: self.pdbs.overlay(replacements),
        }
        twin = copy_with(self, replacements)
        twin._node_index = room.index
        return twin

    def put(self, record: Record) -> None:
        if not isinstance(record, Node) or places_differently(self.nodes.get(record.uid), record):
            self._forget_answers(record)
        self._tables[type(record)].put(record)

    def remove(self, record: Record) -> None:
        self._forget_answers(record)
        self._tables[type(record)].remove(record.uid)

    def _forget_answers(self, changed: Record) -> None:
        if isinstance(changed, Node):
            self._node_index = None
        elif isinstance(changed, Policy | Namespace):
            self._policies_over.clear()

    @property
    def node_index(self) -> NodeIndex:
        self._node_index = self._node_index or NodeIndex(self.nodes)
        return self._node_index

    @property
    def free_capacity(self) -> FreeCapacity:
        return self.pods.free_capacity_on(self.node_index)

    def policies_over(self, namespace: str) -> list[Policy]:
        """The policies that select the namespace, highest priority first."""
        if namespace not in self._policies_over:
            known = self.namespaces.named(namespace)
            selecting = (
                p
                for p in self.policies
                if known and p.spec and p.spec.namespace_selector.matches(known.labels)
            )
            self._policies_over[namespace] = sorted(selecting, key=lambda policy: policy.rank)
        return self._policies_over[namespace]

    def covers(self, term: PodTerm, namespace: str) -> bool:
        """Whether a pod affinity or anti-affinity term applies to pods in the namespace."""
        if namespace in term.namespaces:
            return True
        known = self.namespaces.named(namespace)
        selector = term.namespace_selector
        return selector is not None and selector.matches(known.labels if known else {})

    def namespaces_of(self, term: PodTerm) -> list[str]:
        candidates = self.pods_in if term.namespace_selector else dict.fromkeys(term.namespaces)
        return [namespace for namespace in candidates if self.covers(term, namespace)]

    def pdbs_over(self, pod: Pod) -> list[PodDisruptionBudget]:
        near = self._pdbs_about.under_any(product([pod.namespace], (None, *pod.labels.items())))
        return [pdb for pdb in near if pdb.selector.matches(pod.labels)]

    def pvcs_named(self, names: Iterable[str], namespace: str) -> Iterator[PersistentVolumeClaim]:
        return filter(None, (self.pvcs.named(name, namespace) for name in names))

    def node_labels(self, name: str) -> Labels:
        return self.node_index.labels.get(name, _NO_LABELS)

    def owner_of(self, pod: Pod) -> Workload | None:
        """The pod's direct controller, if that is a ReplicaSet, a StatefulSet or a Deployment."""
        return self.workloads.get(pod.owner.uid) if pod.owner else None

    def workload_over(self, pod: Pod) -> Workload | None:
        return self.workloads.get(self.workload_uid(pod) or "")

    def workload_uid(self, pod: Pod) -> str | None:
        """The UID of the pod's Deployment, or else of its ReplicaSet or StatefulSet.

        None if another kind of controller owns the pod directly, or the pod has no owner.
        """
        owner = self.owner_of(pod)
        return (owner.parent or owner.uid) if owner else pod.detached_from

    def moves_of(self, workload_uid: str) -> list[PodMove]:
        """The workload's PodMoves, oldest first."""
        return sorted(self._moves_of[workload_uid], key=lambda move: move.spec.sequence)

    def slots_used(self, policy: str) -> int:
        unknown = sum(each.policy == policy for each in self.unreadable_of["PodMove"])
        return len(self.slots_of[policy]) + unknown

    def unreadable_move_of(self, workload_uid: str | None) -> Unreadable | None:
        return next((m for m in self.unreadable_of["PodMove"] if m.workload == workload_uid), None)

    def unreadable_about(self, node_name: str) -> Unreadable | None:
        about_nodes = (*self.unreadable_of["Node"], *self.unreadable_of["NodeFailover"])
        return next((each for each in about_nodes if each.node == node_name), None)

    def moves_with_slots(self) -> list[PodMove]:
        return [move for policy in self.slots_of for move in self.slots_of[policy]]

    def migrations_under_way(self) -> list[Migration]:
        return [each for vmi in self.migrations_of for each in self.migrations_of[vmi]]

    def failovers_of(self, node_name: str) -> list[NodeFailover]:
        """The NodeFailovers of nodes with that name, oldest first."""
        return sorted(self._failovers_of[node_name], key=lambda record: record.spec.since)

    def shunned_by(self, rules: NodeRules) -> Iterator[tuple[Taint, NodeSet]]:
        """Each PreferNoSchedule taint that `rules` do not tolerate, with the nodes that have it.

        Respread's own steering taint is left out.
        """
        for taint in filter(rules.shuns, self.nodes_softly_tainted):
            names = (node.name for node in self.nodes_softly_tainted[taint])
            yield taint, union(map(self.node_index.named, names))

    def eligible_nodes(self, rules: NodeRules) -> Iterator[Node]:
        return self.node_index.members(self.node_index.eligible_for(rules))

    def eligible_domains(self, topology_key: str, *rules: NodeRules) -> Domains:
        """The topology domains that have a node for a pod with any of these rules.

        The node must match the rules, be Ready, and be neither cordoned nor terminating. Its free
        capacity is not checked.
        """
        index = self.node_index
        return Domains(index, topology_key, union(map(index.eligible_for, rules)))


def _replica_set_owner(workload: Workload) -> str | None:
    owner = workload.controller
    return owner.uid if owner and workload.kind == WorkloadKind.REPLICA_SET else None
