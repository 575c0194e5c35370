"""Healthy installations of the usual stacks on three nodes, with all that bears on placement.

The replica counts, owners, rules and PodDisruptionBudgets are those that the projects' manifests
and operators create by default.
"""

from respread.meta import HOSTNAME, Record
from respread.sandbox.samples import kept_apart
from respread.state import kinds
from respread.workloads import KINDS
from tests.support.snapshot_builder import owned_by
from tests.support.vm_snapshot_builder import VmWorld

NODES = ("n1", "n2", "n3")
CLUSTER_CRITICAL = {"priorityClassName": "system-cluster-critical", "priority": 2_000_000_000}
NODE_CRITICAL = {"priorityClassName": "system-node-critical", "priority": 2_000_001_000}


def _evicted_after(seconds):
    key = "node.kubernetes.io/unreachable"
    return {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}


def _owner(api_version, kind, name):
    return owned_by(kind, Record(uid=f"{kind}/{name}", name=name), api_version)


class Stacks(VmWorld):
    def __init__(self):
        super().__init__(hosts=3)
        self.policy(failover={"fencing": {"redfish": {}}})

    def deployment(self, name, nodes, labels=None, owner=None, strategy="", image=None, **pod):
        labels = labels or {"app": name}
        pod = {"containers": [{"name": "main", "image": image or name}]} | pod
        spec = {
            "replicas": len(nodes),
            "strategy": {"type": strategy},
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        deployment = self.put(KINDS["Deployment"], name, owner, spec=spec)
        replicas = self.put(
            KINDS["ReplicaSet"], name, owned_by("Deployment", deployment), spec=spec
        )
        admitted = pod | {"tolerations": [*pod.get("tolerations", ()), _evicted_after(300)]}
        for number, node in enumerate(nodes):
            metadata = owned_by("ReplicaSet", replicas) | {"labels": labels}
            self.pod(f"{name}-{number}", node, metadata, **admitted)

    def agents(self, name, **pod):
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        metadata = owned_by("DaemonSet", self.put(kinds.DAEMON_SET, name, spec=spec))
        for node in NODES:
            self.pod(f"{name}-{node}", node, metadata | {"labels": labels}, **pod)

    def budget(self, name, labels, allowed, owner=None, **limit):
        spec = {"selector": {"matchLabels": labels}} | limit
        status = {"observedGeneration": 1, "disruptionsAllowed": allowed}
        self.put(kinds.PDB, name, owner, spec=spec, status=status)

    def rook(self):
        ceph = {"owner": _owner("ceph.rook.io/v1", "CephCluster", "rook-ceph"), "image": "ceph"}
        soon = {"tolerations": [_evicted_after(5)], "strategy": "Recreate"}
        self.deployment("rook-ceph-operator", ["n1"], **soon)
        for letter, node in zip("ab", NODES, strict=False):
            apart = {"affinity": kept_apart("rook-ceph-mgr", required=True)}
            labels = {"app": "rook-ceph-mgr", "mgr": letter}
            name = f"rook-ceph-mgr-{letter}"
            self.deployment(name, [node], labels, **ceph, **soon, **apart, **CLUSTER_CRITICAL)
        for node in NODES:
            for app, copies, more in (
                ("mon", 1, NODE_CRITICAL | {"strategy": "Recreate"}),
                ("osd", 2, NODE_CRITICAL | {"strategy": "Recreate"}),
                ("crashcollector", 1, {}),
                ("exporter", 1, {"strategy": "Recreate"}),
            ):
                for name in (f"rook-ceph-{app}-{node}-{number}" for number in range(copies)):
                    labels, pinned = {"app": f"rook-ceph-{app}", "id": name}, {HOSTNAME: node}
                    self.deployment(name, [node], labels, nodeSelector=pinned, **ceph, **more)
        self.budget("rook-ceph-mon-pdb", {"app": "rook-ceph-mon"}, 1, maxUnavailable=1)
        self.budget("rook-ceph-osd", {"app": "rook-ceph-osd"}, 1, ceph["owner"], maxUnavailable=1)

    def longhorn(self):
        critical = {"priorityClassName": "longhorn-critical", "priority": 1_000_000_000}
        self.agents("longhorn-manager", **critical)
        self.deployment("longhorn-driver-deployer", ["n1"], **critical)
        sidecars = [f"csi-{job}" for job in ("attacher", "provisioner", "resizer", "snapshotter")]
        for name, nodes in (("longhorn-ui", NODES[:2]), *((each, NODES) for each in sidecars)):
            self.deployment(name, nodes, affinity=kept_apart(name, required=False), **critical)
        for name in sidecars[:2]:
            self.budget(name, {"app": name}, 2, minAvailable=1)
        for node in NODES:
            labels = {"longhorn.io/component": "instance-manager", "longhorn.io/node": node}
            name, large = f"instance-manager-{node}", {"requests": {"cpu": "40"}}
            metadata = _owner("longhorn.io/v1beta2", "InstanceManager", name) | {"labels": labels}
            containers = [{"name": "main", "resources": large}]
            self.pod(name, node, metadata, restartPolicy="Never", containers=containers, **critical)
            self.budget(name, labels, 0, minAvailable=1)

    def cloudnative_pg(self):
        self.deployment("cnpg-controller-manager", ["n2"])
        cluster = _owner("postgresql.cnpg.io/v1", "Cluster", "pg")
        for node, role in zip(NODES, ("primary", "replica", "replica"), strict=True):
            only_here = {"key": HOSTNAME, "operator": "In", "values": [node]}
            local = {"required": {"nodeSelectorTerms": [{"matchExpressions": [only_here]}]}}
            name, once = f"pg-{node}", {"accessModes": ["ReadWriteOnce"]}
            self.put(kinds.PV, name, {"namespace": ""}, spec=once | {"nodeAffinity": local})
            self.put(kinds.PVC, name, spec=once | {"volumeName": name})
            self.pod(
                name,
                node,
                cluster | {"labels": {"app": "pg", "cnpg.io/instanceRole": role}},
                affinity=kept_apart("pg", required=False),
                volumes=[{"name": "pgdata", "persistentVolumeClaim": {"claimName": name}}],
            )
        self.budget("pg", {"cnpg.io/instanceRole": "replica"}, 1, cluster, minAvailable=1)
        self.budget("pg-primary", {"cnpg.io/instanceRole": "primary"}, 0, cluster, minAvailable=1)

    def kubevirt(self):
        critical = {"priorityClassName": "kubevirt-cluster-critical", "priority": 1_000_000_000}
        for name in ("virt-operator", "virt-api", "virt-controller"):
            self.deployment(name, NODES[:2], affinity=kept_apart(name, required=False), **critical)
        for name in ("virt-api", "virt-controller"):
            self.budget(name, {"app": name}, 1, minAvailable=1)
        self.agents(
            "virt-handler", tolerations=[{"key": "CriticalAddonsOnly", "operator": "Exists"}]
        )
        for node, strategy in zip(
            NODES, ("LiveMigrate", "LiveMigrateIfPossible", "None"), strict=True
        ):
            name = f"vm-on-{node}"
            self.vm(name, node, evictionStrategy=strategy)
            self.bodies["VirtualMachine", name]["spec"] = {"runStrategy": "Always"}
        self.put(kinds.VM, "stopped", spec={"runStrategy": "Halted"})

    def k3s(self):
        self.deployment("coredns", ["n1"], {"k8s-app": "kube-dns"}, **CLUSTER_CRITICAL)
        self.deployment("traefik", ["n2"], **CLUSTER_CRITICAL)
        self.deployment("metrics-server", ["n1"], **NODE_CRITICAL)
        self.deployment("local-path-provisioner", ["n1"], **NODE_CRITICAL)
        self.agents("svclb-traefik")
        job = _owner("batch/v1", "Job", "helm-install-traefik")
        self.pod("helm-install", "n1", job, {"phase": "Succeeded"}, restartPolicy="OnFailure")
