"""An agent's Lease. One annotation has the operator's orders, and another the agent's report.

Both sides write it only with its resourceVersion as a precondition.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

import msgspec

NAMESPACE = "respread-watchdog"
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
"""The API path of the Leases. Each has its node's name."""
ORDERS, REPORT = "respread.io/orders", "respread.io/report"
AGENT = "respread-watchdog"
"""The agent's name as a field manager."""


class Data(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class Terms(Data, frozen=True):
    """When an armed agent may feed its device. Terms never change; they are replaced."""

    id: str
    key: str
    """Authenticates the datagrams between the agent and its witnesses."""
    hold: float
    """For how many seconds a renewal of the Lease, or a promise, allows the agent to feed."""
    witnesses: dict[str, str]
    """The HOST:PORT of each witness, by the name of its node."""

    @property
    def half(self) -> int:
        """How many witnesses have to promise, for the agent to feed without the API server."""
        return (len(self.witnesses) + 1) // 2

    @property
    def majority(self) -> int:
        """How many witnesses have to confirm a proof. Any such group overlaps any half."""
        return len(self.witnesses) // 2 + 1


class Ward(Data, frozen=True):
    """Another agent's terms, which name this agent as a witness."""

    key: str
    closed: bool = False
    """Whether that agent's Lease is closed. If so, it gets no more promises."""


class Orders(Data, frozen=True):
    terms: Terms | None = None
    arm: bool = False
    """Without it, the agent checks its device and its witnesses, and stays disarmed."""
    closed: str = ""
    """The ID of the terms under which the node is being fenced. They are never opened again."""
    wards: dict[str, Ward] = {}
    """The agents for which this one is a witness, by the ID of their terms."""
    outranked_by: str = ""
    """For reports only: a policy that decides on the node, and does not use its watchdog, although
    another policy with pods there would."""


class Device(Data, frozen=True):
    identity: str
    timeout: int
    """After how many seconds without a feed the device resets the machine, as it says itself."""
    software: bool = False
    virtual: bool = False
    """Whether the machine is a virtual one."""


class Report(Data, frozen=True):
    boot_id: str
    address: str
    """The HOST:PORT at which the agent answers as a witness."""
    serial: int = 0
    """Rises with each write, so that the operator can see every renewal."""
    device: Device | None = None
    trouble: str = ""
    """Why the device cannot be used."""
    terms: Terms | None = None
    """The terms on which the agent may depend. Their witnesses keep it as a ward."""
    armed: bool = False
    """Whether the device is running under those terms. Only then can there be a proof."""
    unheard: tuple[str, ...] = ()
    """The witnesses that do not answer, or are stopping."""
    silences: dict[str, float] = {}
    """For each closed ward, by the ID of its terms: the seconds since its last promise."""


class AgentLease(Data, frozen=True):
    node: str
    uid: str
    version: str
    orders: Orders = Orders()
    report: Report | None = None
    reported_at: datetime | None = None
    """When the agent last wrote, by the API server's clock."""

    @property
    def is_armed(self) -> bool:
        return self.report is not None and self.report.armed

    @property
    def acknowledged(self) -> Terms | None:
        """The terms that the agent's report names."""
        return self.report.terms if self.report else None

    @property
    def is_closed(self) -> bool:
        """Whether the terms that the agent has acknowledged are closed."""
        return self.acknowledged is not None and self.acknowledged.id == self.orders.closed

    def patch(self, content: Orders | Report) -> dict[str, Any]:
        """A merge patch that stores the content, and fails if the Lease has changed."""
        metadata = {"uid": self.uid, "resourceVersion": self.version}
        return {"metadata": metadata | {"annotations": annotation(content)}}


def annotation(content: Orders | Report) -> dict[str, str]:
    return {
        ORDERS if isinstance(content, Orders) else REPORT: msgspec.json.encode(content).decode()
    }


def parse_lease(body: Mapping[str, Any]) -> AgentLease:
    metadata = body["metadata"]
    annotations = metadata.get("annotations", {})
    writes = (each for each in metadata.get("managedFields", ()) if each["manager"] == AGENT)
    return AgentLease(
        node=metadata["name"],
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        orders=_decoded(annotations.get(ORDERS, ""), Orders) or Orders(),
        report=_decoded(annotations.get(REPORT, ""), Report),
        reported_at=next((datetime.fromisoformat(each["time"]) for each in writes), None),
    )


D = TypeVar("D", bound=Data)


def _decoded(text: str, kind: type[D]) -> D | None:
    """None if it cannot be read. With no orders an agent disarms, and no report is no proof."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError:
        return None
