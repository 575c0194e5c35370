"""The machines behind the nodes, and what their kubelets report."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from respread.api import timestamp
from respread.sandbox.client import Object


@dataclass
class Machine:
    name: str
    allocatable: dict[str, str]
    images: list[Object] = field(default_factory=list)
    system_uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    boot_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    powered: bool = True
    connected: bool = True
    healthy: bool = True
    """If not, its kubelet is alive but reports Ready=False."""
    has_power: Callable[[], bool] = lambda: True
    """Lets a BMC cut the power."""
    running: dict[str, str] = field(default_factory=dict)
    """What really runs here, whatever the API says: by pod UID, the pod's or the VM's name."""

    @property
    def reports(self) -> bool:
        return self.powered and self.connected

    def status(self, reported: Object) -> Object:
        now = timestamp(datetime.now(UTC))
        ready = {"type": "Ready", "status": str(self.healthy)}
        unchanged = (
            each for each in reported.get("conditions", ()) if ready.items() <= each.items()
        )
        ready["lastTransitionTime"] = next((c["lastTransitionTime"] for c in unchanged), now)
        return {
            "capacity": self.allocatable,
            "allocatable": self.allocatable,
            "images": self.images,
            "nodeInfo": {"bootID": self.boot_id, "systemUUID": self.system_uuid},
            "conditions": [ready | {"lastHeartbeatTime": now}],
        }


def running_status(pod: Object) -> Object:
    now = timestamp(datetime.now(UTC))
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
                "ready": True,
                "restartCount": 0,
                "state": {"running": {"startedAt": now}},
            }
            for container in pod["spec"]["containers"]
        ],
    }


def ended_status() -> Object:
    not_ready = {"type": "Ready", "status": "False", "reason": "PodCompleted"}
    return {"phase": "Succeeded", "conditions": [not_ready], "containerStatuses": None}


def is_ready(subject: Object) -> bool:
    conditions = subject.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
