"""Everything that Respread knows of the cluster, indexed for the questions that decisions ask."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar, cast

from respread.model.adopters import Adopter
from respread.model.budgets import Budget
from respread.model.daemonsets import DaemonSet
from respread.model.kubevirt import Installation, Instance, VirtualMachine
from respread.model.namespaces import Namespace
from respread.model.needs import NodeRules, PodTerm
from respread.model.nodefailover import NodeFailover
from respread.model.nodes import STEER, Node, places_differently
from respread.model.objects import Labels, Record
from respread.model.podmove import PodMove
from respread.model.pods import STRANDED, SURGE, Pod
from respread.model.policy import Policy
from respread.model.quotas import Quota
from respread.model.services import Service
from respread.model.tables import NamedTable, Table
from respread.model.unreadable import Unreadable
from respread.model.volumes import AttachLimits, Attachment, Claim, Driver, Volume
from respread.model.workloads import Workload

Answer = TypeVar("Answer")

_REMEMBERED_ANSWERS = 256


class Snapshot:
    def __init__(self) -> None:
        self.blind_to: frozenset[str] = frozenset()
        """The kinds, in the plural, whose records may be out of date."""
        self.unreadable = Table[Unreadable]()
        self.unreadable_of = self.unreadable.index(lambda each: [each.kind])

        self.nodes = NamedTable[Node]()
        self.nodes_by_readiness = self.nodes.index(lambda node: [node.ready])
        self.nodes_steered = self.nodes.index(lambda node: [True] if node.carries(STEER) else [])
        self.vms = NamedTable[VirtualMachine]()
        self.vmis = NamedTable[Instance]()
        self.namespaces = NamedTable[Namespace]()
        self.policies = NamedTable[Policy]()
        self.claims = NamedTable[Claim]()
        self.volumes = NamedTable[Volume]()
        self.drivers = NamedTable[Driver]()
        self.attach_limits = NamedTable[AttachLimits]()

        self.pods = Table[Pod]()
        self.pods_on = self.pods.index(_occupied_node)
        self.pods_in = self.pods.index(lambda pod: [pod.namespace])
        self.pods_owned_by = self.pods.index(lambda pod: [pod.owner.uid] if pod.owner else [])
        self.pods_claiming = self.pods.index(
            lambda pod: [(pod.namespace, claim) for claim in pod.claims]
        )
        self.pods_repelling_by = self.pods.index(lambda pod: pod.needs.anti_affinity)
        self.marked_on = self.pods.index(lambda pod: [pod.node] if STRANDED in pod.labels else [])
        self.surge_marked_in = self.pods.index(
            lambda pod: [pod.namespace] if SURGE in pod.labels else []
        )
        self.pods_standing_for = self.pods.index(
            lambda pod: [(pod.namespace, *identity)] if (identity := pod.stands_for) else []
        )

        self.workloads = Table[Workload]()
        self.workloads_in = self.workloads.index(
            lambda workload: [] if workload.deployment else [workload.namespace]
        )
        self.replica_sets_of = self.workloads.index(
            lambda workload: [workload.deployment] if workload.deployment else []
        )

        self.daemon_sets = Table[DaemonSet]()
        self.daemon_sets_in = self.daemon_sets.index(lambda daemon_set: [daemon_set.namespace])
        self.adopters = Table[Adopter]()
        self.adopters_in = self.adopters.index(lambda adopter: [adopter.namespace])
        self.installations = Table[Installation]()

        self.budgets = Table[Budget]()
        self.budgets_in = self.budgets.index(lambda budget: [budget.namespace])

        self.services = Table[Service]()
        self.services_in = self.services.index(lambda service: [service.namespace])
        self.quotas = Table[Quota]()
        self.quotas_in = self.quotas.index(lambda quota: [quota.namespace])

        self.attachments = Table[Attachment]()
        self.attachments_on = self.attachments.index(lambda attachment: [attachment.node])

        self.moves = Table[PodMove]()
        self._moves_of = self.moves.index(lambda move: [move.spec.workload.uid])
        self.slots_of = self.moves.index(
            lambda move: [move.spec.policy] if move.status.holds_slot else []
        )

        self.failovers = Table[NodeFailover]()
        self._failovers_of = self.failovers.index(lambda record: [record.spec.node.name])
        self.failovers_fencing = self.failovers.index(
            lambda record: [True] if record.status.is_fencing else []
        )
        self.failovers_following = self.failovers.index(
            lambda record: {w.namespace for w in record.status.workloads if not w.fate.is_final}
        )

        self._tables: dict[type[Record], Table[Any]] = {
            Unreadable: self.unreadable,
            Adopter: self.adopters,
            Driver: self.drivers,
            Node: self.nodes,
            Namespace: self.namespaces,
            Policy: self.policies,
            Claim: self.claims,
            Volume: self.volumes,
            AttachLimits: self.attach_limits,
            Pod: self.pods,
            Workload: self.workloads,
            DaemonSet: self.daemon_sets,
            Installation: self.installations,
            Service: self.services,
            Quota: self.quotas,
            Budget: self.budgets,
            Attachment: self.attachments,
            PodMove: self.moves,
            NodeFailover: self.failovers,
            VirtualMachine: self.vms,
            Instance: self.vmis,
        }
        self._about_nodes: dict[Hashable, Any] = {}
        self._policies_over: dict[str, list[Policy]] = {}

    def put(self, record: Record) -> None:
        if not isinstance(record, Node) or places_differently(self.nodes.get(record.uid), record):
            self._forget_answers(record)
        self._tables[type(record)].put(record)

    def remove(self, record: Record) -> None:
        self._forget_answers(record)
        self._tables[type(record)].remove(record.uid)

    def _forget_answers(self, changed: Record) -> None:
        if isinstance(changed, Node):
            self._about_nodes.clear()
        elif isinstance(changed, Policy | Namespace):
            self._policies_over.clear()

    def about_nodes(self, work_out: Callable[..., Answer], *question: Hashable) -> Answer:
        """Remembered until a node changes, since most workloads ask the same of the nodes."""
        key = work_out, *question
        if key not in self._about_nodes:
            if len(self._about_nodes) >= _REMEMBERED_ANSWERS:
                self._about_nodes.clear()
            self._about_nodes[key] = work_out(self, *question)
        return cast(Answer, self._about_nodes[key])

    def policies_over(self, namespace: str) -> list[Policy]:
        """Those that select the namespace, the winner first."""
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
        """Whether an affinity term looks at the pods of a namespace."""
        if namespace in term.namespaces:
            return True
        known = self.namespaces.named(namespace)
        selector = term.namespace_selector
        return selector is not None and selector.matches(known.labels if known else {})

    def node_labels(self, name: str) -> Labels:
        node = self.nodes.named(name)
        return node.labels if node else {}

    def workload_uid(self, pod: Pod) -> str | None:
        """The owner walk: up from a ReplicaSet to its Deployment, and no further."""
        owner = self.workloads.get(pod.owner.uid) if pod.owner else None
        return (owner.deployment or owner.uid) if owner else pod.released_from

    def replicas_of(self, workload: Workload) -> list[Pod]:
        """Its live pods, bound or not."""
        owners = (workload, *self.replica_sets_of[workload.uid])
        return [
            pod
            for owner in owners
            for pod in self.pods_owned_by[owner.uid]
            if pod.live and pod.namespace == workload.namespace
        ]

    def moves_of(self, workload_uid: str) -> list[PodMove]:
        """Its recorded moves, oldest first."""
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

    def failovers_of(self, node_name: str) -> list[NodeFailover]:
        """The recorded outages of nodes by that name, oldest first."""
        return sorted(self._failovers_of[node_name], key=lambda record: record.spec.since)

    def eligible_nodes(self, rules: NodeRules) -> list[Node]:
        return [node for node in self.nodes if node.takes_pods and rules.admit(node)]

    def eligible_domains(self, rules: NodeRules, topology_key: str) -> Collection[str]:
        return self.about_nodes(_eligible_domains, rules, topology_key)


def _eligible_domains(snapshot: Snapshot, rules: NodeRules, key: str) -> frozenset[str]:
    return frozenset(n.labels[key] for n in snapshot.eligible_nodes(rules) if key in n.labels)


def _occupied_node(pod: Pod) -> list[str]:
    """Terminating pods still hold their room, and so do pods that are promised it."""
    node = pod.node or pod.nominated_node
    return [node] if node and not pod.finished else []
