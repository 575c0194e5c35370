"""The words of failover tests."""

from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from respread.sandbox.waiting import wait_for

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
# As in a real cluster, Kubernetes' own eviction comes long after Respread's marks.
PATIENT = [
    {
        "key": f"node.kubernetes.io/{state}",
        "operator": "Exists",
        "tolerationSeconds": 300,
        "effect": "NoExecute",
    }
    for state in ("not-ready", "unreachable")
]


class Outages:
    """Unless a test says otherwise, it is n1 that fails."""

    def __init__(self, scene):
        self.scene, self.client = scene, scene.client

    def policy(self, policy=None, **failover):
        defaults = {"after": "2s", "workloads": ["VirtualMachine", "StatefulSet"]}
        self.scene.policy(failover=defaults | failover, **(policy or {}))
        wait_for("the policy to be seen", self.scene.status)

    def vm(self, name="vm", node="n1", strategy="Always"):
        vm = samples.virtual_machine(name, self.scene.namespace, strategy, tolerations=PATIENT)
        self.scene.sandbox.place(vm, self._only_on(node))
        wait_for("its VMI", lambda: self.vm_runs_on(name) == node)

    def stateful_set(self, name="db", node="n1", replicas=1, **options):
        placement = [replicas * each for each in self._only_on(node)]
        self.scene.deploy(name, placement, "StatefulSet", **{"tolerations": PATIENT} | options)

    def fail(self, *nodes, by="power_off"):
        """Returns once the node controller has noticed."""
        for node in nodes or ["n1"]:
            getattr(self.scene.kubelets, by)(node)
        for node in nodes or ["n1"]:
            wait_for(f"{node} to be Unknown", lambda node=node: self.readiness(node) == "Unknown")

    def confirm(self, node="n1"):
        self.client.patch(
            "NodeFailover", self.record(node)["metadata"]["name"], {"spec": {"confirmedOff": True}}
        )

    def pause(self, until="2999-01-01T00:00:00Z"):
        annotations = {"respread.io/paused-until": until}
        self.client.patch("PlacementPolicy", "main", {"metadata": {"annotations": annotations}})

    def resume(self):
        self.pause(None)

    def add_taint(self, taint, node="n1"):
        self.scene.plane.kubectl("taint", "node", node, taint)

    def readiness(self, node):
        conditions = self.client.get("Node", node)["status"]["conditions"]
        return next(each["status"] for each in conditions if each["type"] == "Ready")

    def records(self, node="n1"):
        return [r for r in self.client.all("NodeFailover") if r["spec"]["node"]["name"] == node]

    def record(self, node="n1"):
        return next(reversed(self.records(node)), {"status": {"workloads": []}})

    def status(self, node="n1"):
        return self.record(node)["status"]

    def fence(self, node="n1"):
        return self.status(node).get("fence", {})

    def until_checked(self, words="", node="n1"):
        """Until the operator has asked the node's devices, with that trouble or with none."""

        def has_come():
            message = self.scene.condition("Fenceable")["message"]
            is_unchecked = self.scene.metric("respread_fence_trouble", node=node)
            return words in message if words else message and not is_unchecked

        wait_for(f"the check of {node}", has_come)

    def until_power_on(self, phase, words=""):
        def has_come():
            found = self.status().get("powerOn", {})
            return found.get("phase") == phase and words in found["message"]

        wait_for(f"the power-on to be {phase} {words}", has_come)

    def fates(self):
        return {each["name"]: each["fate"] for each in self.status()["workloads"]}

    def waits(self):
        return {each["name"]: each.get("waitingFor") for each in self.status()["workloads"]}

    def pods_left(self, node="n1"):
        pods = self.client.all("Pod", self.scene.namespace, fieldSelector=f"spec.nodeName={node}")
        return sorted(pod["metadata"]["name"] for pod in pods)

    def marked(self):
        pods = self.client.all("Pod", self.scene.namespace, labelSelector="respread.io/stranded")
        return sorted(pod["metadata"]["labels"]["app"] for pod in pods)

    def taint(self, node="n1"):
        """The value of its out-of-service taint."""
        taints = self.client.get("Node", node)["spec"].get("taints", ())
        return next((each.get("value") for each in taints if each["key"] == OUT_OF_SERVICE), None)

    def until_tainted(self):
        """The taint follows the force-deletes, so a replacement may run before it is set."""
        wait_for("our taint", lambda: self.taint() == "respread")

    def deletions(self):
        writes = self.scene.writes()
        return [w for w in writes if (w["verb"], w["objectRef"]["resource"]) == ("delete", "pods")]

    def vm_runs_on(self, name="vm"):
        vmi = self.client.find("VirtualMachineInstance", name, self.scene.namespace) or {}
        status = vmi.get("status", {})
        return status.get("phase") == "Running" and status["nodeName"]

    def until(self, node="n1", **expected):
        """Returns the status that said so, as the record may have gone on since."""

        def matching():
            status = self.status(node)
            return expected.items() <= status.items() and status

        return wait_for(f"{node}'s record to say {expected}", matching)

    def until_fates(self, **expected):
        wait_for(f"the fates {expected}", lambda: self.fates() == expected)

    def until_obstacle(self, *words):
        wait_for(
            f"the record to name {words}",
            lambda: all(word in self.status().get("message", "") for word in words),
        )

    def until_marked(self, *apps):
        wait_for(f"marks on {apps}", lambda: self.marked() == sorted(apps))

    def until_clean(self):
        self.until_marked()
        wait_for("our taint to go", lambda: self.taint() != "respread")

    def until_ready(self, node):
        wait_for(f"{node} to be Ready", lambda: is_ready(self.client.get("Node", node)))

    def _only_on(self, node):
        return [int(name == node) for name in self.scene.kubelets.machines]
