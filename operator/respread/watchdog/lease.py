"""The Lease through which the operator and a node's watchdog agent communicate.

One annotation holds the operator's orders, and another the agent's report. Both sides update the
Lease only with its resourceVersion as a precondition.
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
    """The settings that the operator gives an agent: its witnesses, their key and the hold time.

    Witnesses are the agents of other nodes. Terms are never edited; new ones get a new ID.
    """

    id: str
    key: str
    """Authenticates the datagrams between the agent and its witnesses."""
    hold: float
    """For how many seconds the agent may keep feeding its watchdog device after it has renewed its
    Lease, or has got promises from at least half of its witnesses."""
    witnesses: dict[str, str]
    """The HOST:PORT of each witness, by the name of its node."""

    @property
    def half(self) -> int:
        """How many witnesses have to promise, for the agent to feed without the API server."""
        return (len(self.witnesses) + 1) // 2

    @property
    def majority(self) -> int:
        """How many witnesses must confirm that the machine is down.

        Any group of this size shares a witness with any group of size `half`.
        """
        return len(self.witnesses) // 2 + 1


class Ward(Data, frozen=True):
    """Another node's agent, for which this agent is a witness."""

    key: str
    closed: bool = False
    """Whether the operator is fencing that agent's node. If so, it gets no more promises."""


class Orders(Data, frozen=True):
    terms: Terms | None = None
    arm: bool = False
    """Whether the agent should start its watchdog device.

    If False, the agent only checks its device and its witnesses.
    """
    closed: str = ""
    """The ID of the terms that the operator has revoked to fence the node, or else empty.

    Closed terms never become valid again.
    """
    wards: dict[str, Ward] = {}
    """The agents for which this one is a witness, by the ID of their terms."""
    outranked_by: str = ""
    """The higher-ranking policy that keeps this watchdog disarmed, although another policy with
    pods on the node would use it. Only status messages read this; the agent ignores it."""


class Device(Data, frozen=True):
    identity: str
    timeout: int
    """The seconds without a feed after which the device resets the machine, as its driver says."""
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
    """The terms that the agent has accepted. Their witnesses keep answering it while they are named
    here, even if the operator has offered new terms."""
    armed: bool = False
    """Whether the watchdog device is running under `terms`.

    Only then can the agent's silence prove that the machine is down.
    """
    unheard: tuple[str, ...] = ()
    """The witnesses that do not answer, or are stopping."""
    silences: dict[str, float] = {}
    """For each agent that is being fenced and has this one as a witness, by its `Terms.id`: the
    seconds since this agent last sent it a promise."""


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
        """The terms that the agent has accepted, according to its report."""
        return self.report.terms if self.report else None

    @property
    def is_closed(self) -> bool:
        """Whether the operator has revoked the terms that the agent accepted, to fence the node."""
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
    """Decodes an annotation. Returns None if it is missing or malformed.

    That is safe: an agent without orders disarms, and a Lease without a report proves nothing.
    """
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError:
        return None
