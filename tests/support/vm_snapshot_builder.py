"""A world with VMs, which all have the label `cluster: blue` unless a test says otherwise."""

from respread.meta import Record
from respread.rebalance.membership import GroupKey
from respread.sandbox.kubevirt.handlers import cpu_labels
from respread.sandbox.samples import container
from respread.state import kinds
from tests.support.snapshot_builder import NAMESPACE, World, owned_by

BLUE = GroupKey(NAMESPACE, {"cluster": "blue"})


def custom(kind, name):
    return owned_by(kind, Record(uid=f"{kind}/{name}", name=name), "example.com/v1")


class VmWorld(World):
    def __init__(self, hosts=0):
        super().__init__()
        for number in range(hosts):
            self.node(f"n{number + 1}", labels=cpu_labels())
        self.spread(workloads=["VirtualMachine"], groupBy=["cluster"])

    def vm(self, name, node, labels=BLUE.labels, pool=None, launcher=None, **spec):
        vm = self.put(kinds.VM, name, custom("Pool", pool) if pool else {})
        migratable = {"type": "LiveMigratable", "status": "True"}
        vmi = self.put(
            kinds.VMI,
            name,
            owned_by("VirtualMachine", vm, "kubevirt.io/v1") | {"labels": labels},
            spec=spec,
            status={"phase": "Running", "nodeName": node, "conditions": [migratable]},
        )
        self.launcher(vmi, node, **(launcher or {}))
        return vm

    def launcher(self, vmi, node, **spec):
        metadata = owned_by("VirtualMachineInstance", vmi, "kubevirt.io/v1")
        metadata["labels"] = {**vmi.labels, "kubevirt.io": "virt-launcher"}
        spec = {"containers": [container(memory="1Gi")], "restartPolicy": "Never"} | spec
        return self.pod(f"{vmi.name}-on-{node}", node, metadata, **spec)

    def vmi(self, name):
        return self.snapshot.vmis.named(name, NAMESPACE)

    def migration(self, vm, name=None, metadata=None, phase="Running", **spec):
        spec = {"vmiName": vm} | spec
        return self.put(kinds.MIGRATION, name or vm, metadata, spec=spec, status={"phase": phase})
