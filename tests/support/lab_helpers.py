"""One test's part of the lab, in the words of the domain."""

import subprocess
import sys
from contextlib import contextmanager

import yaml

from lab.build import BUSYBOX_IMAGE, helm
from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from respread.sandbox.waiting import wait_for
from respread.state.nodes import OUTAGES
from tests.support.helm import CHART
from tests.support.installation import NAMESPACE
from tests.support.released_version import ROOT
from tests.support.stopwatch import Stopwatch

SLOW_TO_START_AND_END = {
    "name": "app",
    "image": BUSYBOX_IMAGE,
    "command": ["sh", "-c", "trap 'sleep 5; exit' TERM; sleep 5; httpd -p 8080; sleep inf & wait"],
    "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 3, "timeoutSeconds": 3},
}
_STATEFUL_SET = next(yaml.safe_load_all((ROOT / "lab/writer.yaml").read_text()))
(WRITER,) = _STATEFUL_SET["spec"]["template"]["spec"]["containers"]


def until(what, check, minutes=6):
    Stopwatch().until(what, check, minutes)


def writers(witness):
    """The nodes that have written to the shared disk, in order."""
    assert not witness.has_seen_two_writers, f"two writers: {witness.turns[:4]}"
    return [each.node for each in witness.turns]


class Site:
    def __init__(self, lab, namespace):
        self.lab, self.namespace, self.machines = lab, namespace, lab.machines
        self.client, self.kubectl = lab.plane.client, lab.plane.kubectl

    def __enter__(self):
        self.kubectl("create", "namespace", self.namespace)
        wait_for("its account", lambda: self.client.all("ServiceAccount", self.namespace))
        return self

    def __exit__(self, *_):
        print(self.kubectl("get", "pods,nodes", "-A", "-o", "wide"))
        print(self.kubectl("get", "events", "-A", "--field-selector=source=respread"))
        self.client.delete("PlacementPolicy")
        for machine in self.machines.values():
            machine.mend()
            machine.connect_bmc()
            machine.power("on")
        self.client.delete("NodeFailover")
        self.client.delete("Namespace", self.namespace)
        self.lab.until_nodes_take_pods()
        self.kubectl("annotate", "nodes", "--all", f"{OUTAGES}-")  # Or they would get probation.
        until("its pods to end", lambda: not self.client.all("Pod", self.namespace))

    # Setting up.

    def helm(self, *arguments):
        command = [helm(), *arguments, "-n", NAMESPACE, "--timeout=10m"]
        subprocess.run(command, env=self.lab.plane.environment(), check=True)

    def install(self, *flags, chart=CHART):
        self.helm("upgrade", "--install", "respread", chart, "--create-namespace", *flags)
        self.kubectl("rollout", "status", "-n", NAMESPACE, "deployment/respread")
        until("two replicas and a leader", lambda: len(self.replicas()) == 2 and self.leader())

    def policy(self, **spec):
        self.client.create(samples.policy("main", self.namespace, **spec))

    def describe_bmcs(self):
        for name, machine in self.machines.items():
            metadata = {"name": f"fence-{name}", "namespace": NAMESPACE}
            levels = {"levels": yaml.safe_dump([[machine.fence_device]])}
            self.client.delete("Secret", **metadata)
            self.client.create({"kind": "Secret", "metadata": metadata, "stringData": levels})

    def deploy(self, name, replicas, container=SLOW_TO_START_AND_END, kind="Deployment", **spec):
        spec |= {"containers": [container], "terminationGracePeriodSeconds": 30}
        self.client.create(samples.workload(kind, name, self.namespace, replicas, **spec))
        until(f"{name} to run", lambda: sum(self.placement(name)) == replicas)

    @contextmanager
    def only_on(self, node):
        others = [name for name in self.machines if name != node]
        self.kubectl("cordon", *others)
        try:
            yield
        finally:
            self.kubectl("uncordon", *others)

    def respread(self, *arguments):
        command, env = [sys.executable, "-m", "respread", *arguments], self.lab.plane.environment()
        return subprocess.run(command, env=env, capture_output=True, text=True)

    # Looking.

    def placement(self, app):
        pods = self.client.all("Pod", self.namespace, labelSelector=f"app={app}")
        nodes = [pod["spec"]["nodeName"] for pod in pods if _serves(pod)]
        return [nodes.count(name) for name in self.machines]

    def replicas(self):
        return list(filter(_serves, self.client.all("Pod", NAMESPACE)))

    def leader(self):
        """Its pod."""
        lease = self.client.find("Lease", "respread", NAMESPACE) or {"spec": {}}
        holder = lease["spec"].get("holderIdentity", "")
        return next((p for p in self.replicas() if holder.startswith(p["metadata"]["name"])), None)

    def condition(self, name):
        conditions = self.client.get("PlacementPolicy", "main")["status"].get("conditions", ())
        return next((each["status"] for each in conditions if each["type"] == name), None)

    def moves(self):
        return self.client.all("PodMove", self.namespace)

    def outage(self):
        """The status of the only record."""
        (record,) = self.client.all("NodeFailover") or [{}]
        return record.get("status", {})

    def node(self, name):
        return self.client.get("Node", name)

    def boot_id(self, name):
        return self.node(name)["status"]["nodeInfo"]["bootID"]

    def taints(self, name):
        return {each["key"] for each in self.node(name)["spec"].get("taints", ())}


def _serves(pod):
    return is_ready(pod) and "deletionTimestamp" not in pod["metadata"]
