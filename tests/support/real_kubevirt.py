"""KubeVirt's own virt-controller in place of the stand-in. The handlers are still played."""

from respread.sandbox.kubevirt import NAMESPACE, KubeVirt, definition
from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for

# It waits for a watch on each of these.
_WATCHED = {
    "backup.kubevirt.io/v1alpha1": "VirtualMachineBackup VirtualMachineBackupTracker",
    "clone.kubevirt.io/v1beta1": "VirtualMachineClone",
    "export.kubevirt.io/v1": "VirtualMachineExport",
    "instancetype.kubevirt.io/v1beta1": (
        "VirtualMachineInstancetype VirtualMachineClusterInstancetype "
        "VirtualMachinePreference VirtualMachineClusterPreference"
    ),
    "migrations.kubevirt.io/v1alpha1": "MigrationPolicy",
    "pool.kubevirt.io/v1beta1": "VirtualMachinePool",
    "snapshot.kubevirt.io/v1beta1": (
        "VirtualMachineSnapshot VirtualMachineSnapshotContent VirtualMachineRestore"
    ),
}


class RealKubeVirt(KubeVirt):
    def __init__(self, sandbox, binary):
        super().__init__(sandbox)
        self._binary = binary

    def definitions(self):
        return super().definitions() + [
            definition(*api.split("/"), kind, _scope(kind), status=True)
            for api, kinds in _WATCHED.items()
            for kind in kinds.split()
        ]

    def players(self):
        return [self.handlers.tend]

    def install(self):
        super().install()
        plane, client = self._sandbox.plane, self._client
        client.delete("Lease", "virt-controller", NAMESPACE)
        self.configure()
        log = plane.home / "virt-controller.log"
        flags = ("--kubeconfig", plane.kubeconfig, "--launcher-image", "example.com/launcher:1")
        address = ("--listen", "127.0.0.1", "--port", str(free_port()))
        self._process = plane.group.start([self._binary, *flags, *address], log, {})

        def leads():
            assert self._process.poll() is None, log.read_text()[-2000:]
            return client.find("Lease", "virt-controller", NAMESPACE)

        wait_for("virt-controller to lead", leads)

    def uninstall(self):
        self._process.kill()
        self._process.wait()
        super().uninstall()


def _scope(kind):
    return "Cluster" if "Cluster" in kind or kind == "MigrationPolicy" else "Namespaced"
