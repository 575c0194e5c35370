"""One test's part of the shared cluster, in the words of the domain."""

import asyncio
import copy
import json
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

import yaml

from respread.inputs.cluster import read_cluster
from respread.kube.api import connect
from respread.kube.kubeconfig import Access
from respread.meta import ZONE
from respread.plan.explanation import explain
from respread.plan.moves import play_out
from respread.plan.subjects import find_subject
from respread.sandbox import samples
from respread.sandbox.binaries import KUBERNETES
from respread.sandbox.cluster import running_sandbox
from respread.sandbox.machines import is_ready
from respread.sandbox.timers import SHORT
from respread.sandbox.waiting import wait_for
from tests.support import forked_cli
from tests.support.installation import NAMESPACE, Installation, metric
from tests.support.released_version import ROOT

_MAKERS_OF_PODS = (
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "ReplicationController",
)


class Scene:
    def __init__(self, sandbox, installation, namespace):
        self.sandbox, self.installation, self.namespace = sandbox, installation, namespace
        self.client, self.kubelets, self.plane = sandbox.client, sandbox.kubelets, sandbox.plane
        self._leftovers, self._namespaces = [], [namespace]

    def __enter__(self):
        self.forget_writes()
        self.kubelets.overlaps.clear()
        self.sandbox.add_namespace(self.namespace)
        return self

    def __exit__(self, *_):
        lines = self.installation.new_log_lines()
        print("\n".join(lines))
        self.client.delete("PlacementPolicy")
        for namespace in self._namespaces:
            self.client.delete("Namespace", namespace)
            for kind in (*_MAKERS_OF_PODS, "Pod"):
                self.client.delete(kind, namespace=namespace, gracePeriodSeconds=0)
        for leftover in self._leftovers:
            self.client.delete(*leftover)
        for name in list(self.kubelets.machines):
            self.kubelets.remove(name)
        self.client.delete("NodeFailover")
        assert not self.installation.problems_in(lines)
        assert not [each for each in self.writes() if is_forbidden(each)]
        self.installation.past_namespaces.update(self._namespaces)

    # Setting up.

    def neighbour(self):
        """The same scene, in another namespace."""
        other = copy.copy(self)
        other.namespace = f"{self.namespace}-{len(self._namespaces)}"
        self._namespaces.append(other.namespace)
        self.sandbox.add_namespace(other.namespace)
        return other

    def nodes(self, *nodes):
        """Either a count, or for each node the arguments of Kubelets.join."""
        first = len(self.kubelets.machines) + 1
        for number, node in enumerate([{}] * nodes[0] if isinstance(nodes[0], int) else nodes):
            self.kubelets.join(f"n{first + number}", **node)
        self.kubelets.until_schedulable()

    def zones(self, letters):
        self.nodes(*({"labels": {ZONE: letter}} for letter in letters))

    def create(self, kind, name, metadata=None, **body):
        """In the test's namespace."""
        metadata = {"name": name, "namespace": self.namespace} | (metadata or {})
        return self.client.create({"kind": kind, "metadata": metadata} | body)

    def create_global(self, kind, name, metadata=None, **body):
        self._leftovers.append((kind, name))
        return self.create(kind, name, {"namespace": ""} | (metadata or {}), **body)

    def leave_behind(self, kind):
        """They go with the test, and not only when its namespace finally does."""
        self._leftovers.append((kind, "", self.namespace))

    def bmc_secret(self, node, **keys):
        self._secret(f"bmc-{node}", keys)

    def fence_secret(self, node, *levels):
        self._secret(f"fence-{node}", {"levels": yaml.safe_dump(list(levels))})

    def _secret(self, name, keys):
        self.client.delete("Secret", name, NAMESPACE)
        self._leftovers.append(("Secret", name, NAMESPACE))
        self.create("Secret", name, {"namespace": NAMESPACE}, stringData=keys)

    def deploy(
        self,
        name,
        placement,
        kind="Deployment",
        annotations=None,
        spec=None,
        labels=None,
        **pod_spec,
    ):
        workload = samples.workload(kind, name, self.namespace, sum(placement), **pod_spec)
        workload["spec"]["template"]["metadata"]["annotations"] = annotations or {}
        workload["spec"]["template"]["metadata"]["labels"] |= labels or {}
        workload["spec"] |= spec or {}
        self.sandbox.place(workload, placement)

    def deploy_all(self, workloads):
        """Takes a placement and a pod spec by name."""
        self.sandbox.place_all(
            [
                (
                    samples.workload("Deployment", name, self.namespace, sum(placement), **spec),
                    placement,
                )
                for name, (placement, spec) in workloads.items()
            ]
        )

    def daemon_set(self, name, labels=None, **pod_spec):
        spec = samples.workload("DaemonSet", name, self.namespace, 0, **pod_spec)["spec"]
        del spec["replicas"]
        spec["template"]["metadata"]["labels"] |= labels or {}
        self.create("DaemonSet", name, spec=spec)

    def lone_pod(self, name, node, **pod_spec):
        spec = {"nodeName": node, "containers": [samples.container()]} | pod_spec
        self.create("Pod", name, {"labels": {"app": name}}, spec=spec)
        wait_for(f"{name} to run", lambda: is_ready(self.get("Pod", name)))

    def budget(self, app, name=None, **limit):
        self.client.create(samples.budget(name or app, self.namespace, app, **limit))
        wait_for(
            "its status",
            lambda: self.get("PodDisruptionBudget", name or app)["status"].get(
                "observedGeneration"
            ),
        )

    def volume(self, claim, mode="ReadWriteOnce", metadata=None, source=None, **volume_spec):
        """A bound claim. Returns what a pod lists under its volumes."""
        name, size = f"{self.namespace}-{claim}", {"storage": "1Gi"}
        shared = {"accessModes": [mode], "storageClassName": ""}
        source = source or {"csi": {"driver": "disk.example.com", "volumeHandle": name}}
        volume = shared | source | {"capacity": size} | volume_spec
        self.create_global("PersistentVolume", name, metadata, spec=volume)
        wanted = shared | {"volumeName": name, "resources": {"requests": size}}
        self.create("PersistentVolumeClaim", claim, spec=wanted)
        wait_for(f"{claim} to be bound", lambda: self._phase_of_claim(claim) == "Bound")
        return {"name": claim, "persistentVolumeClaim": {"claimName": claim}}

    def policy(self, name="main", **spec):
        return self.client.create(samples.policy(name, self.namespace, **spec))

    def spread(self, name="main", policy=None, **spread):
        if spread.get("load") is not None:
            spread["load"] = {"quietFor": "1s"} | spread["load"]
        return self.policy(name, spread={"stableFor": "1s"} | spread, **(policy or {}))

    def edit_policy(self, name="main", **spec):
        self.client.patch("PlacementPolicy", name, {"spec": spec})

    def edit_node(self, name, **spec):
        self.client.patch("Node", name, {"spec": spec})

    def ask_to_drain(self, name):
        """What `respread drain` writes."""
        annotated = {"metadata": {"annotations": {"respread.io/drain": "true"}}}
        self.client.patch("Node", name, annotated | {"spec": {"unschedulable": True}})

    def pending_pod(self, name, **pod_spec):
        self.create("Pod", name, {"labels": {"app": name}}, spec=pod_spec)
        wait_for(
            "the scheduler's refusal", lambda: self.get("Pod", name)["status"].get("conditions")
        )

    def flap(self, name):
        """One short outage, in which the kubelet goes on reporting."""
        for is_healthy in (False, True):
            with self.kubelets.changing(name) as machine:
                machine.healthy = is_healthy
            wait_for(f"{name} to flap", partial(self._has_been, name, is_healthy))

    def _has_been(self, name, ready):
        """For a second, as that is how exact the time of a condition is."""
        condition = self.client.get("Node", name)["status"]["conditions"][0]
        age = datetime.now(UTC) - datetime.fromisoformat(condition["lastTransitionTime"])
        return condition["status"] == str(ready) and age.total_seconds() > 1

    def edit(self, kind, name, patch, part=""):
        return self.client.patch(kind, name, patch, self.namespace, part)

    def respread(self, *arguments, env=None, input=""):
        """Run a command as the cluster's administrator."""
        return forked_cli.run(list(map(str, arguments)), env or self.plane.environment(), input)

    # Looking.

    def get(self, kind, name):
        return self.client.get(kind, name, self.namespace)

    def pods(self, app):
        return self.sandbox.pods(self.namespace, app)

    def all_pods(self):
        return self.client.all("Pod", self.namespace)

    def uids(self, app):
        return {pod["metadata"]["uid"] for pod in self.pods(app)}

    def placement(self, app):
        return self.sandbox.placement(self.namespace, app)

    def moves(self):
        moves = self.client.all("PodMove", self.namespace)
        return sorted(moves, key=lambda move: move["spec"]["sequence"])

    def outcomes(self):
        return [move["status"].get("outcome") for move in self.moves()]

    def status(self, policy="main"):
        """Empty until it describes the policy's current spec."""
        found = self.client.get("PlacementPolicy", policy)
        current = found["status"]["observedGeneration"] == found["metadata"]["generation"]
        return found["status"] if current else {}

    def condition(self, name, policy="main"):
        """Until the policy has that condition, it is empty and each field is blank."""
        conditions = self.status(policy).get("conditions", ())
        return next((each for each in conditions if each["type"] == name), defaultdict(str))

    def events(self, reason, namespace=None):
        query = f"source=respread,reason={reason}"
        return self.client.all("Event", namespace or self.namespace, fieldSelector=query)

    def metric(self, name, **labels):
        return metric(self.installation.operator, name, **labels)

    def forget_writes(self):
        log = self.plane.audit_log
        self._audit_start = log.read_bytes().rfind(b"\n") + 1 if log.exists() else 0

    def writes(self):
        """What the API server's audit log has seen the operator write during this test."""
        if not self.plane.audit_log.exists():
            return []
        whole_lines = self.plane.audit_log.read_bytes()[self._audit_start :].split(b"\n")[:-1]
        entries = map(json.loads, whole_lines)
        past = self.installation.past_namespaces - set(self._namespaces)
        return [each for each in entries if not (_is_housekeeping(each) or _is_late(each, past))]

    def eviction_attempts(self):
        return [w for w in self.writes() if w["objectRef"].get("subresource") == "eviction"]

    def evictions(self):
        return sum(each["responseStatus"]["code"] < 300 for each in self.eviction_attempts())

    # Waiting.

    def until_placed(self, app, placement):
        wait_for(f"{app} to lie {placement}", lambda: self.placement(app) == placement)

    def until_balanced(self, workloads=1, policy="main"):
        def counts():
            spread = self.status(policy).get("spread", {})
            return spread.get("workloads"), spread.get("unmet")

        wait_for("the goals to be met", lambda: counts() == (workloads, 0))
        if policy == "main":
            plan = self.plan()
            assert (plan.moves, plan.unmet) == ([], [])

    def until_load(self, reason, words="", seconds=60):
        return self.until_condition("LoadBalanced", reason, words, seconds)

    def until_condition(self, name, reason, words="", seconds=60):
        """Returns the message."""

        def message():
            found = self.condition(name)
            return found["reason"] == reason and words in found["message"] and found["message"]

        return wait_for(f"{name} to be {reason} {words}", message, seconds)

    def pods_per_node(self):
        live = (pod for pod in self.all_pods() if "deletionTimestamp" not in pod["metadata"])
        nodes = [pod["spec"].get("nodeName") for pod in live if is_ready(pod)]
        return [nodes.count(name) for name in self.kubelets.machines]

    def marks(self):
        """Whatever shows that a move is under way."""
        nodes, pods = self.client.all("Node"), self.client.all("Pod", self.namespace)
        taints = [taint["key"] for node in nodes for taint in node["spec"].get("taints", ())]
        keys = [
            key
            for p in pods
            for part in ("labels", "annotations")
            for key in p["metadata"].get(part, ())
        ]
        keys += [gate["name"] for p in pods for gate in p["spec"].get("schedulingGates", ())]
        keys += [key for move in self.moves() for key in move["metadata"].get("labels", ())]
        owners = [
            [owner["kind"] for owner in p["metadata"].get("ownerReferences", ())]
            for p in pods
            if "generateName" in p["metadata"] and "kubevirt.io" not in p["metadata"]["labels"]
        ]
        keys += [key for node in nodes for key in node["metadata"].get("annotations", ())]
        prefixes = "respread.io/s", "respread.io/drain", "controller."
        ours = [key for key in taints + keys if key.startswith(prefixes)]
        return ours + [
            kinds
            for kinds in owners
            if kinds not in (["ReplicaSet"], ["StatefulSet"], ["DaemonSet"])
        ]

    def until_steering(self, reason):
        return self.until_condition("ExactSteering", reason)

    def until_no_marks(self):
        wait_for("every mark to go", lambda: not self.marks())

    def unmet(self, policy="main"):
        return {
            each["name"]: each for each in self.status(policy).get("spread", {}).get("worst", ())
        }

    def until_listed(self, section, reason, words=""):
        """Until `status.spread.drains` or `.pending` has such an entry, which is returned."""

        def entry():
            entries = self.status().get("spread", {}).get(section, ())
            return next(
                (e for e in entries if e["reason"] == reason and words in e["message"]), None
            )

        return wait_for(f"{section} to list {reason} {words}", entry)

    def until_held(self, app, reason, policy="main"):
        """Returns the message."""

        def message():
            finding = self.unmet(policy).get(app, {})
            return finding.get("reason") == reason and finding["message"]

        held = wait_for(f"{app} to be held with {reason}", message)
        wait_for("plan to say the same", lambda: self.planned_reasons().get(app) == reason)
        wait_for("explain to say the same", lambda: self._explained(app, policy) == reason)
        return held

    def _explained(self, app, policy):
        snapshot, kind = self.snapshot(), self.unmet(policy).get(app, {}).get("kind")
        subject = kind and find_subject(snapshot, f"{kind}/{app}", self.namespace, {})
        return subject and explain(snapshot, subject, datetime.now(UTC)).blocker

    def plan(self):
        """What `respread plan` computes."""
        return play_out(self.snapshot(), datetime.now(UTC))

    def snapshot(self):
        async def read():
            async with connect(Access(str(self.plane.kubeconfig))) as api:
                return await read_cluster(api, None)

        return asyncio.run(read()).snapshot

    def planned_reasons(self):
        return {each.name: each.reason for each in self.plan().unmet}

    def audit(self, *arguments):
        result = self.respread("audit", "-o", "json", *arguments)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)["findings"]

    def shell(self, command):
        subprocess.run(command, shell=True, check=True, env=self.plane.environment())

    @contextmanager
    def counting_ready(self, app):
        """Yields a list that gets the number of Ready replicas after every change."""
        ready, counts, stop = {}, [], threading.Event()

        def note(pod):
            metadata = pod["metadata"]
            if metadata["namespace"] == self.namespace and metadata["labels"].get("app") == app:
                ready[metadata["uid"]] = is_ready(pod) and "deletionTimestamp" not in metadata
                counts.append(sum(ready.values()))

        threading.Thread(target=self.client.follow, args=("Pod", note, stop), daemon=True).start()
        wait_for("the watch to catch up", lambda: counts[-1:] == [sum(self.placement(app))])
        del counts[:-1]
        try:
            yield counts
        finally:
            stop.set()

    def _phase_of_claim(self, name):
        return self.get("PersistentVolumeClaim", name)["status"]["phase"]


def is_forbidden(write):
    """Whether RBAC or the admission policy stopped it, rather than the test's own doing."""
    status, excuses = write["responseStatus"], ("being terminated", "admission webhook")
    return status["code"] == 403 and not any(e in status.get("message", "") for e in excuses)


def _is_late(write, past_namespaces):
    """The shared operator may still be at work on what the last test has deleted."""
    if write["objectRef"].get("namespace") in past_namespaces:
        return not is_forbidden(write)
    is_gone = write["responseStatus"]["code"] == 404
    return is_gone and write["objectRef"]["resource"] == "nodefailovers"


def _is_housekeeping(write):
    chores = ("selfsubjectaccessreviews", "leases")
    return write["objectRef"]["resource"] in chores or "dryRun" in write["requestURI"]


@contextmanager
def own_scene(timers=SHORT, kubernetes=KUBERNETES, version=ROOT):
    """A scene on a control plane of its own, with no operator running yet."""
    with running_sandbox(kubernetes, timers) as sandbox:
        installation = Installation(sandbox, version)
        with Scene(sandbox, installation, "test") as scene:
            yield scene
        installation.stop_all()
