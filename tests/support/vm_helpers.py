"""The words of tests about VMs."""

from respread.sandbox import samples
from respread.sandbox.kubevirt.handlers import cpu_labels
from respread.sandbox.kubevirt.objects import FINAL, MIGRATION, VMI
from respread.sandbox.waiting import wait_for
from tests.support.admission_webhook import Webhook, refuse
from tests.support.outage_helpers import PATIENT


class VirtualMachines:
    """VMs that all have the label `cluster: blue`."""

    def __init__(self, scene, kubevirt):
        self.scene, self.client, self.kubevirt = scene, scene.client, kubevirt
        self.handlers = kubevirt.handlers

    def hosts(self, *cpus):
        """Either a count, or for each node the arguments of cpu_labels."""
        cpus = [()] * cpus[0] if isinstance(cpus[0], int) else cpus
        self.scene.nodes(*({"labels": cpu_labels(*cpu)} for cpu in cpus))
        bare = "!kubevirt.io/schedulable"
        wait_for("virt-handler's labels", lambda: not self.client.all("Node", labelSelector=bare))

    def start(self, nodes, labels=None, **spec):
        """Takes a node for each name."""
        vms = []
        for name, node in nodes.items():
            vm = samples.virtual_machine(name, self.scene.namespace, tolerations=PATIENT, **spec)
            vm["spec"]["template"]["metadata"]["labels"] |= labels or {"cluster": "blue"}
            vms.append((vm, [int(each == node) for each in self.scene.kubelets.machines]))
        self.scene.sandbox.place_all(vms)
        wait_for("the VMs to run", lambda: nodes.items() <= self.nodes().items())

    def start_replica_set(self, name, placement):
        template = samples.vmi_template({"app": name})
        spec = {"replicas": sum(placement), "selector": {"matchLabels": {"app": name}}}
        metadata = {"name": name, "namespace": self.scene.namespace}
        body = {"kind": f"{VMI}ReplicaSet", "metadata": metadata}
        self.scene.sandbox.place(body | {"spec": spec | {"template": template}}, placement)
        self.until_placed(placement)

    def spread(self, **spread):
        self.scene.spread(**{"workloads": ["VirtualMachine"], "groupBy": ["cluster"]} | spread)

    def migrate_by_hand(self, name, vm, node):
        spec = {"vmiName": vm, "addedNodeSelector": {"kubernetes.io/hostname": node}}
        self.scene.create(MIGRATION, name, spec=spec)

    def evacuating_on_eviction(self):
        """Plays KubeVirt's webhook, which refuses a launcher's eviction and marks its VM."""

        def review(hook, request):
            pod = self.client.find("Pod", request["name"], request["namespace"])
            name = pod and pod["metadata"].get("annotations", {}).get("kubevirt.io/domain")
            if not name or pod["status"]["phase"] in FINAL:
                return None
            mark = {"status": {"evacuationNodeName": pod["spec"]["nodeName"]}}
            self.client.patch(VMI, name, mark, request["namespace"])
            return refuse(hook, request, 429)

        return Webhook(self.scene, "pods/eviction", ["CREATE"], review, matchConditions=[])

    def vmis(self):
        return {
            each["metadata"]["name"]: each for each in self.client.all(VMI, self.scene.namespace)
        }

    def uids(self):
        return {name: each["metadata"]["uid"] for name, each in self.vmis().items()}

    def nodes(self):
        """Of those that run."""
        statuses = {name: each.get("status", {}) for name, each in self.vmis().items()}
        return {n: s["nodeName"] for n, s in statuses.items() if s.get("phase") == "Running"}

    def placement(self):
        nodes = list(self.nodes().values())
        return [nodes.count(name) for name in self.scene.kubelets.machines]

    def migrations(self):
        """The phase of each."""
        found = self.client.all(MIGRATION, self.scene.namespace)
        return {each["metadata"]["name"]: each.get("status", {}).get("phase") for each in found}

    def writes_to_migrations(self):
        resource = f"{MIGRATION.lower()}s"
        writes = (w for w in self.scene.writes() if w["objectRef"]["resource"] == resource)
        return [each["verb"] for each in writes if each["responseStatus"]["code"] < 300]

    def migrated(self):
        return [(m["spec"]["vmi"]["name"], m["status"].get("outcome")) for m in self.scene.moves()]

    def until_placed(self, placement):
        wait_for(f"the VMs to lie {placement}", lambda: self.placement() == placement)

    def until_running(self, count=1):
        """Until so many migrations copy memory."""
        phases = self.migrations
        wait_for("a migration to run", lambda: list(phases().values()).count("Running") == count)


def on(node, names):
    return dict.fromkeys(names, node)
