"""Objects as the API server has stored them, with placeholders for what differs in each copy."""

import json
from pathlib import Path
from typing import NamedTuple

import yaml

from respread.meta import HOSTNAME, ZONE
from respread.sandbox import samples
from respread.sandbox.client import plural_of
from respread.sandbox.machines import Machine, running_status
from tests.benchmarks.shapes import APP, RACK, taints_of

NODE, NAMESPACE, POD, BEAT, ZONE_NAME = "node-xxxxx", "team-xxxx", "pxxxx", "beat-xxxxxx", "zone-x"
CPU = "177m"
OWNER_UID = "00000000-0000-4000-8000-00000000000f"
LONG_AGO = "2020-01-01T00:00:00Z"

_HASH = "7d9f8b6c54"
_FOLDERS = {"Node": "minions", "VirtualMachineInstance": "kubevirt.io/virtualmachineinstances"}
_APIS = {"Cluster": "db.example.com/v1", "VirtualMachineInstanceReplicaSet": "kubevirt.io/v1"}
_CPU_LABELS = [
    f"{key}.node.kubevirt.io/{value}"
    for key, value in (("cpu-vendor", "AMD"), ("host-model-cpu", "E"), ("cpu-model-migration", "E"))
]


class Mould(NamedTuple):
    key: str
    data: bytes
    uid: str


class WorkloadMoulds(NamedTuple):
    once: list[Mould]
    budget: Mould
    each_replica: list[Mould]
    """The pod comes last."""


class Foundry:
    def __init__(self, client):
        self._client = client
        self.pod_bytes = 0

    def node(self, pool, ready):
        images = [
            {"names": [f"example.com/image-{n}@sha256:{'0' * 64}"], "sizeBytes": n << 22}
            for n in range(40)
        ]
        room = {"cpu": "64", "memory": "256Gi", "pods": "110"}
        status = Machine(NODE, room, images, healthy=ready).status({})
        status["conditions"][0]["lastTransitionTime"] = LONG_AGO
        labels = {HOSTNAME: NODE, ZONE: ZONE_NAME, "rack": RACK, "pool": pool}
        labels |= {"kubernetes.io/os": "linux"} | dict.fromkeys(_CPU_LABELS, "true")
        self._create("Node", NODE, {"namespace": "", "labels": labels}, status=status)
        self._client.patch("Node", NODE, {"spec": {"taints": taints_of(pool) or None}})
        return self._take("Node", NODE, "")

    def workload(self, shape, replicas):
        template = yaml.safe_load(Path(__file__).with_name("pod.yaml").read_text())
        template["spec"] |= shape.spec
        once, owner = self._controllers(shape.owner, template, replicas)
        parts = []
        if shape.owner == "StatefulSet":
            parts = self._volume(template)
        elif shape.owner.startswith("VirtualMachine"):
            parts = [self._vmi(template, owner)]
            owner = _reference(
                "VirtualMachineInstance", f"{APP}-{POD}", parts[0].uid, "kubevirt.io/v1"
            )
        return WorkloadMoulds(once, self._budget(replicas), [*parts, self._pod(template, owner)])

    def _controllers(self, kind, template, replicas):
        if kind in _APIS:
            return [], _reference(kind, APP, OWNER_UID, _APIS[kind])
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": APP}}}
        counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), replicas)
        chain = {kind: (APP, {"updatedReplicas": replicas})}
        if kind == "Deployment":
            chain["ReplicaSet"] = f"{APP}-{_HASH}", {}
        else:
            chain[kind][1]["updateRevision"] = _HASH
        moulds, owner = [], {}
        for each, (name, more) in chain.items():
            if each == "ReplicaSet":  # Without the hash, it would adopt the old pod of a surge.
                spec["selector"]["matchLabels"]["pod-template-hash"] = _HASH
            self._create(each, name, owner, spec=spec | {"template": template})
            moulds.append(self._take(each, name, status=counts | more | {"observedGeneration": 1}))
            owner = _reference(each, name, moulds[-1].uid)
        return moulds, owner

    def _budget(self, replicas):
        self._client.create(samples.budget(APP, NAMESPACE, APP, maxUnavailable=1))
        counts = {"expectedPods": replicas, "currentHealthy": replicas, "disruptionsAllowed": 1}
        status = counts | {"desiredHealthy": replicas - 1, "observedGeneration": 1}
        return self._take("PodDisruptionBudget", APP, status=status)

    def _volume(self, template):
        name, size, mode = f"{APP}-{POD}", {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
        template["spec"]["volumes"] += [
            {"name": "data", "persistentVolumeClaim": {"claimName": name}}
        ]
        template["metadata"]["labels"] |= {
            "controller-revision-hash": _HASH,
            "statefulset.kubernetes.io/pod-name": name,
        }
        zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [ZONE_NAME]}]}
        volume = {
            "capacity": size,
            "csi": {"driver": "disk.example.com", "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}},
        }
        self._create("PersistentVolume", name, {"namespace": ""}, spec=mode | volume)
        claim = {"volumeName": name, "resources": {"requests": size}}
        self._create("PersistentVolumeClaim", name, spec=mode | claim)
        return [self._take("PersistentVolume", name, ""), self._take("PersistentVolumeClaim", name)]

    def _vmi(self, template, owner):
        placing = {key: template["spec"][key] for key in ("nodeSelector", "tolerations")}
        vmi = samples.vmi_template({"app": APP}, **placing)
        conditions = [{"type": each, "status": "True"} for each in ("Ready", "LiveMigratable")]
        status = {"phase": "Running", "nodeName": NODE, "conditions": conditions}
        kind, name = "VirtualMachineInstance", f"{APP}-{POD}"
        self._create(kind, name, vmi["metadata"] | owner, spec=vmi["spec"], status=status)
        template["metadata"]["labels"] |= {"kubevirt.io": "virt-launcher", "vm": name}
        return self._take(kind, name)

    def _pod(self, template, owner):
        name, spec = f"{APP}-{_HASH}-{POD}", template["spec"] | {"nodeName": NODE}
        pod = self._create("Pod", name, template["metadata"] | owner, spec=spec)
        return self._take("Pod", name, status=running_status(pod))

    def _create(self, kind, name, metadata=None, **body):
        metadata = {"name": name, "namespace": NAMESPACE} | (metadata or {})
        return self._client.create({"kind": kind, "metadata": metadata} | body)

    def _take(self, kind, name, namespace=NAMESPACE, status=None):
        client = self._client
        if status:
            client.patch(kind, name, {"status": status}, namespace, "status")
        body = client.get(kind, name, namespace)
        del body["metadata"]["resourceVersion"]
        text = json.dumps(body, separators=(",", ":")).encode()
        self.pod_bytes = len(text) if kind == "Pod" else self.pod_bytes
        is_custom = "kubevirt" in body["apiVersion"]
        data = text if is_custom else client.stored_form(kind, name, namespace)
        client.patch(kind, name, {"metadata": {"finalizers": None}}, namespace)
        client.delete(kind, name, namespace, gracePeriodSeconds=0)
        key = "/".join(filter(None, (_FOLDERS.get(kind, plural_of(kind)), namespace, name)))
        return Mould(key, data, body["metadata"]["uid"])


def _reference(kind, name, uid, api="apps/v1"):
    owner = {"apiVersion": api, "kind": kind, "name": name, "uid": uid, "controller": True}
    return {"ownerReferences": [owner]}
