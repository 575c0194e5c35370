"""The machines behind the nodes, and what their kubelets report."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum

from respread.api import timestamp
from respread.sandbox.client import Object


class Return(IntEnum):
    """How far a simulated node is in coming back from an outage. The steps mimic a real node's."""

    LEASE = 1
    """The Lease is renewed. A kubelet that has just booted also reports Ready=False."""
    NODE = 2
    """The node is Ready and its containers run, but no pod's status says so yet."""
    PODS = 3


@dataclass
class Machine:
    name: str
    allocatable: dict[str, str]
    images: list[Object] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """The conditions that a node-problem-detector would report as True."""
    system_uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    boot_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    powered: bool = True
    connected: bool = True
    kubelet_is_up: bool = True
    healthy: bool = True
    """If False, the kubelet is alive but reports Ready=False."""
    returned: Return = Return.PODS
    has_power: Callable[[], bool] = lambda: True
    """Lets a test's emulated BMC say that the machine is off.

    Only the check for overlaps asks: it then ignores what is in `running`. The kubelet goes by
    `powered`.
    """
    running: dict[str, str] = field(default_factory=dict)
    """What really runs here, whatever the API says: by pod UID, the pod's or the VM's name."""

    @property
    def reports(self) -> bool:
        return self.powered and self.connected and self.kubelet_is_up

    @property
    def is_ready(self) -> bool:
        return self.healthy and self.returned >= Return.NODE

    def status(self, reported: Object) -> Object:
        now = timestamp(datetime.now(UTC))
        ready = {"type": "Ready", "status": str(self.is_ready)}
        unchanged = (c for c in reported.get("conditions", ()) if ready.items() <= c.items())
        ready["lastTransitionTime"] = next((c["lastTransitionTime"] for c in unchanged), now)
        problems = ({"type": each, "status": "True"} for each in self.problems)
        return {
            "capacity": self.allocatable,
            "allocatable": self.allocatable,
            "images": self.images,
            "nodeInfo": {"bootID": self.boot_id, "systemUUID": self.system_uuid},
            "conditions": [ready | {"lastHeartbeatTime": now}, *problems],
        }


def running_status(pod: Object, boot_id: str = "") -> Object:
    """The status of a Running and Ready pod. Its restart count rises if the boot ID has changed."""
    now, container_id = timestamp(datetime.now(UTC)), f"sandbox://{boot_id}"
    before = pod["status"].get("containerStatuses", ())[:1]
    restarts = sum(c["restartCount"] + (c.get("containerID") != container_id) for c in before)
    address = uuid.UUID(pod["metadata"]["uid"]).bytes
    ip = f"10.{address[0]}.{address[1]}.{address[2]}"
    return {
        "phase": "Running",
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "conditions": [
            {"type": name, "status": "True", "lastTransitionTime": now}
            for name in ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "containerID": container_id,
                "ready": True,
                "restartCount": restarts,
                "state": {"running": {"startedAt": now}},
            }
            for container in pod["spec"]["containers"]
        ],
    }


def ended_status(pod: Object) -> Object:
    """The status of a pod that has stopped.

    Half of the pods end as Failed, as programs do that ignore SIGTERM.
    """
    phase = "Failed" if uuid.UUID(pod["metadata"]["uid"]).int % 2 else "Succeeded"
    not_ready = {"type": "Ready", "status": "False", "reason": "PodCompleted"}
    not_ready["lastTransitionTime"] = timestamp(datetime.now(UTC))
    return {"phase": phase, "conditions": [not_ready], "containerStatuses": None}


def is_ready(subject: Object) -> bool:
    conditions = subject.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
