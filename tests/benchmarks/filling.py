"""Fills a cluster fast. One object of each kind goes through the API server; its copies, with
other names of the same length, go straight into etcd, from where the API server serves them."""

import base64
import itertools
import json
import random
from pathlib import Path

import urllib3
import yaml

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.machines import Machine, running_status

REPLICAS = 6
PODS_PER_NODE = 30
WORKLOADS_PER_NAMESPACE = 50
CROWDED_ONE_IN = 100
LONG_AGO = "2020-01-01T00:00:00Z"

_NODE, _NAMESPACE, _APP, _POD = "node-xxxxx", "team-xxxx", "app-xxxxx", "pxxxx"
_HASH, _BEAT, _ZONE = "7d9f8b6c54", "beat-xxxxxx", "zone-x"


def node_name(number):
    return f"node-{number:05}"


def namespace_of(app):
    return f"team-{app // WORKLOADS_PER_NAMESPACE:04}"


class Filling:
    def __init__(self, plane):
        self._plane, self._client = plane, plane.client
        self._etcd = urllib3.PoolManager(timeout=120)
        self._uids, self._moulds, self._namespaces = {}, {}, set()
        self.placements = {}

    def fill(self, nodes):
        self._make_node_moulds()
        self._make_workload_moulds(REPLICAS)
        self.put(self.node(number) for number in range(nodes))
        dice = random.Random(0)
        zones = [range(zone, nodes, 3) for zone in range(3)]
        for app in range(nodes * PODS_PER_NODE // REPLICAS):
            spread = [node for zone in zones for node in dice.sample(zone, REPLICAS // 3)]
            self.placements[app] = spread[:1] * REPLICAS if app % CROWDED_ONE_IN == 0 else spread
        self.put((entry for app in self.placements for entry in self._workload(app)), at_once=100)

    def add_workload(self, placement, **pod_spec):
        """In a namespace of its own, whose name it returns."""
        app = (max(self.placements) // WORKLOADS_PER_NAMESPACE + 1) * WORKLOADS_PER_NAMESPACE
        usual = dict(self._moulds), dict(self._uids)
        self._make_workload_moulds(len(placement), **pod_spec)
        self.placements[app] = placement
        self.put(self._workload(app))
        self._moulds, self._uids = usual
        return namespace_of(app)

    def node(self, number, ready=True):
        swaps = {_NODE: node_name(number), _ZONE: f"zone-{number % 3}"}
        uid = {self._uids[f"Node {ready}"]: _uid(1, number)}
        return f"minions/{node_name(number)}", self._cast(f"Node {ready}", swaps | uid)

    def pod(self, app, replica, beat=0):
        node, name = node_name(self.placements[app][replica]), f"p{replica:04}"
        swaps = {_NODE: node, _POD: name, _BEAT: f"beat-{beat:06}"}
        swaps |= {self._uids["Pod"]: _uid(4, app * 10_000 + replica)} | self._swaps(app)
        return f"pods/{namespace_of(app)}/app-{app:05}-{_HASH}-{name}", self._cast("Pod", swaps)

    def put(self, entries, at_once=1):
        """Objects put at once share a resourceVersion, so a watch could not resume among them."""
        entries = iter(entries)
        while batch := list(itertools.islice(entries, at_once)):
            puts = [
                {"requestPut": {"key": _text(f"/registry/{k}".encode()), "value": _text(v)}}
                for k, v in batch
            ]
            answer = self._etcd.request(
                "POST", f"{self._plane.etcd_url}/v3/kv/txn", json={"success": puts}
            )
            assert answer.status == 200, answer.data

    def _workload(self, app):
        namespace, swaps = namespace_of(app), self._swaps(app)
        self._add_namespace(namespace)
        yield f"deployments/{namespace}/app-{app:05}", self._cast("Deployment", swaps)
        yield f"replicasets/{namespace}/app-{app:05}-{_HASH}", self._cast("ReplicaSet", swaps)
        yield from (self.pod(app, replica) for replica in range(len(self.placements[app])))

    def _swaps(self, app):
        uids = {self._uids["Deployment"]: _uid(2, app), self._uids["ReplicaSet"]: _uid(3, app)}
        return {_NAMESPACE: namespace_of(app), _APP: f"app-{app:05}"} | uids

    def _cast(self, mould, swaps):
        data = self._moulds[mould]
        for old, new in swaps.items():
            data = data.replace(old.encode(), new.encode())
        return data

    def _add_namespace(self, name):
        if name not in self._namespaces:
            self._namespaces.add(name)
            self._client.create({"kind": "Namespace", "metadata": {"name": name}})
            self._client.create(
                {"kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}}
            )

    def _make_node_moulds(self):
        images = [
            {"names": [f"example.com/image-{n}@sha256:{'0' * 64}"], "sizeBytes": n << 22}
            for n in range(40)
        ]
        metadata = {
            "name": _NODE,
            "labels": {HOSTNAME: _NODE, ZONE: _ZONE, "kubernetes.io/os": "linux"},
        }
        for ready in (True, False):
            machine = Machine(
                _NODE, {"cpu": "64", "memory": "256Gi", "pods": "110"}, images, healthy=ready
            )
            status = machine.status({})
            status["conditions"][0]["lastTransitionTime"] = LONG_AGO
            self._client.create({"kind": "Node", "metadata": metadata, "status": status})
            self._client.patch("Node", _NODE, {"spec": {"taints": None}})
            self._take_mould(f"Node {ready}", "Node", _NODE, "")

    def _make_workload_moulds(self, replicas, **pod_spec):
        self._add_namespace(_NAMESPACE)
        template = yaml.safe_load(Path(__file__).with_name("pod.yaml").read_text())
        template["spec"] |= pod_spec
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": _APP}},
            "template": template,
        }
        counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), replicas)
        status, owner, name = counts | {"observedGeneration": 1}, [], _APP
        for kind, more in (("Deployment", {"updatedReplicas": replicas}), ("ReplicaSet", {})):
            metadata = {"name": name, "namespace": _NAMESPACE, "ownerReferences": owner}
            self._client.create({"kind": kind, "metadata": metadata, "spec": spec})
            self._client.patch(kind, name, {"status": status | more}, _NAMESPACE, "status")
            uid = self._take_mould(kind, kind, name, _NAMESPACE)
            owner = [
                {
                    "apiVersion": "apps/v1",
                    "kind": kind,
                    "name": name,
                    "uid": uid,
                    "controller": True,
                }
            ]
            name += f"-{_HASH}" if kind == "Deployment" else f"-{_POD}"
        metadata = template["metadata"] | {
            "name": name,
            "namespace": _NAMESPACE,
            "ownerReferences": owner,
        }
        pod = self._client.create(
            {"kind": "Pod", "metadata": metadata, "spec": template["spec"] | {"nodeName": _NODE}}
        )
        running = self._client.patch(
            "Pod", name, {"status": running_status(pod)}, _NAMESPACE, "status"
        )
        self.pod_bytes = len(json.dumps(running, separators=(",", ":")))
        self._take_mould("Pod", "Pod", name, _NAMESPACE)

    def _take_mould(self, mould, kind, name, namespace):
        self._uids[mould] = self._client.get(kind, name, namespace)["metadata"]["uid"]
        self._moulds[mould] = self._client.stored_form(kind, name, namespace)
        self._client.delete(kind, name, namespace, gracePeriodSeconds=0)
        return self._uids[mould]


def _uid(kind, number):
    return f"{kind:08}-0000-4000-8000-{number:012}"


def _text(data):
    return base64.b64encode(data).decode()
