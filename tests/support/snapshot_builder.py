"""A snapshot built from API JSON, for testing decisions without any process."""

import itertools
import json
from datetime import UTC, datetime, timedelta

from msgspec import structs

from respread.api import MOVE, POLICY, PolicyReason, timestamp
from respread.api.steering_policy import ExactSteering
from respread.meta import HOSTNAME, ZONE
from respread.rebalance.candidate import candidate_of
from respread.rebalance.planners import decide
from respread.rebalance.progress import next_step
from respread.sandbox import samples
from respread.state import Snapshot, kinds
from respread.workloads import KINDS, replicas_of

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
YESTERDAY = NOW - timedelta(days=1)
NAMESPACE = "shop"


def ready(status="True", since=YESTERDAY, **more):
    condition = {"type": "Ready", "status": status, "lastTransitionTime": timestamp(since)}
    return {"conditions": [condition | more]}


def owned_by(kind, record, api_version="apps/v1"):
    reference = {"apiVersion": api_version, "kind": kind, "name": record.name, "uid": record.uid}
    return {"ownerReferences": [reference | {"controller": True}]}


def hard_spread(app="web", key=HOSTNAME, **options):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return [rule | {"labelSelector": {"matchLabels": {"app": app}}} | options]


class World:
    def __init__(self, nodes=0):
        self.snapshot = Snapshot()
        missing = PolicyReason.ADMISSION_POLICY_MISSING
        self.snapshot.exact_steering = ExactSteering(missing, "it is missing")
        self.now = NOW
        self.bodies = {}
        """What a dump of it would hold, but for later changes to records."""
        self._numbers = itertools.count(1)
        labels = {"kubernetes.io/metadata.name": NAMESPACE}
        self.put(kinds.NAMESPACE, NAMESPACE, {"namespace": "", "labels": labels})
        for number in range(nodes):
            self.node(f"n{number + 1}")

    def put(self, kind, name, metadata=None, **body):
        """A name that is used again stands for the same object."""
        identity = {
            "name": name,
            "namespace": NAMESPACE,
            "uid": f"{kind.name}/{name}",
            "resourceVersion": str(next(self._numbers)),
            "creationTimestamp": timestamp(YESTERDAY),
        }
        body = {"metadata": identity | (metadata or {})} | body
        self.bodies[kind.name, name] = {"apiVersion": kind.api_version, "kind": kind.name} | body
        record = kind.parse(body)
        self.snapshot.put(record)
        return record

    def change(self, record, **changes):
        changed = structs.replace(record, **changes)
        self.snapshot.put(changed)
        return changed

    def node(self, name, zone=None, room=None, status=None, labels=None, **spec):
        labels = {HOSTNAME: name} | ({ZONE: zone} if zone else {}) | (labels or {})
        allocatable = {"cpu": "64", "memory": "64Gi", "pods": "110"} | (room or {})
        status = {"allocatable": allocatable} | (status or ready())
        return self.put(
            kinds.NODE, name, {"namespace": "", "labels": labels}, spec=spec, status=status
        )

    def update_node(self, name, annotations=None, labels=None, status=None, **spec):
        """As the operator sees a change: with what it remembers of the node before."""
        before, body = self.snapshot.nodes.named(name), self.bodies["Node", name]
        metadata = {"namespace": "", "labels": body["metadata"]["labels"] | (labels or {})}
        metadata["annotations"] = annotations or {}
        status = body["status"] | (status or {})
        after = self.put(kinds.NODE, name, metadata, spec=spec, status=status)
        return self.change(after.following(before, self.now, gap=False))

    def pod(self, name, node, metadata=None, status=None, **spec):
        spec = {"nodeName": node, "containers": [samples.container()]} | spec
        return self.put(kinds.POD, name, metadata, spec=spec, status=status or ready())

    def deploy(self, name, placement, *arguments, **options):
        counts = zip(self.node_names(), placement, strict=True)
        nodes = [node for node, count in counts for _ in range(count)]
        return self.deploy_on(name, nodes, *arguments, **options)

    def deploy_on(self, name, nodes, kind="Deployment", annotations=None, labels=None, **pod_spec):
        spec = samples.workload(kind, name, NAMESPACE, len(nodes), **pod_spec)["spec"]
        owner = workload = self.put(
            KINDS[kind],
            name,
            spec=spec,
            status={"updateRevision": "1"} if kind == "StatefulSet" else {},
        )
        if kind == "Deployment":
            kind = "ReplicaSet"
            spec["selector"]["matchLabels"] |= labels or {}
            owner = self.put(KINDS[kind], name, owned_by("Deployment", workload), spec=spec)
        labels = {"app": name, "controller-revision-hash": "1"} | (labels or {})
        metadata = {"labels": labels, "annotations": annotations or {}}
        for node in nodes:
            pod = f"{name}-{next(self._numbers)}"
            self.pod(pod, node, metadata | owned_by(kind, owner), **spec["template"]["spec"])
        return workload

    def policy(self, name="main", metadata=None, **spec):
        spec = {"namespaceSelector": {}} | spec
        return self.put(POLICY, name, {"namespace": ""} | (metadata or {}), spec=spec)

    def spread(self, **spread):
        return self.policy(spread=spread)

    def record(self, spec, **status):
        metadata = {"creationTimestamp": timestamp(self.now)}
        name = f"{spec.workload.name}-{spec.sequence}"
        move = self.put(MOVE, name, metadata, spec=spec.to_json())
        return self.change(move, status=move.status.replace(**status))

    def advance(self, move):
        return self.change(move, status=next_step(self.snapshot, move, self.now))

    def dump(self):
        return json.loads(json.dumps(list(self.bodies.values())))

    def node_names(self):
        return sorted(node.name for node in self.snapshot.nodes)

    def placement(self, workload):
        nodes = [pod.node for pod in replicas_of(self.snapshot, workload)]
        return [nodes.count(name) for name in self.node_names()]

    def candidate(self, workload):
        return candidate_of(self.snapshot, workload.uid, self.now)

    def decide(self, workload):
        return decide(self.candidate(workload))

    def relocate(self, pod_uid, node, **changes):
        """What its controller and the scheduler do once a pod is evicted."""
        victim = self.snapshot.pods.get(pod_uid)
        self.snapshot.remove(victim)
        name = f"replacement-{next(self._numbers)}"
        return self.change(victim, uid=name, name=name, node=node, **changes)
