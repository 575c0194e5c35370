"""Downtime by the times that Kubernetes and KubeVirt wrote down, with no record of Respread's."""

from datetime import datetime


def downtime_of_pod(scene, node, name):
    """Seconds from when the node, which has to be down still, failed until the pod was Ready."""
    return (_ready_changed(scene.get("Pod", name)) - _failed(scene, node)).total_seconds()


def downtime_of_vm(scene, node, name):
    """The same for a VM, which is up once its pod is Ready and its VMI is Running."""
    status = scene.get("VirtualMachineInstance", name)["status"]
    entered = {each["phase"]: each for each in status["phaseTransitionTimestamps"]}
    running = datetime.fromisoformat(entered["Running"]["phaseTransitionTimestamp"])
    (pod,) = (each for each in scene.pods(name) if each["spec"]["nodeName"] != node)
    return (max(running, _ready_changed(pod)) - _failed(scene, node)).total_seconds()


def _failed(scene, node):
    return _ready_changed(scene.client.get("Node", node))


def _ready_changed(subject):
    (ready,) = (each for each in subject["status"]["conditions"] if each["type"] == "Ready")
    return datetime.fromisoformat(ready["lastTransitionTime"])
