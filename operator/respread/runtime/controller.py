"""What a controller is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from prometheus_client import Metric

from respread import clock
from respread.findings import Findings, Topic
from respread.informer.cache import Informer
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.meta import Kinds, Record
from respread.runtime.agent_leases import AgentLeases
from respread.runtime.client import CachedClient, WritePermit
from respread.runtime.metrics import Totals
from respread.runtime.queue import WorkQueue
from respread.runtime.storms import StormWatch

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Context:
    api: Api
    informer: Informer
    permit: WritePermit
    events: Recorder
    totals: Totals
    storms: StormWatch
    agent_leases: AgentLeases
    findings: Findings = field(default_factory=Findings)


class Controller(ABC, Generic[K]):
    """Reconciles the keys in its own work queue, such as node names or workloads.

    Whatever has to outlast a change of leader is stored in the cluster and not in the controller,
    so any replica can take over at any moment.
    """

    reads: Kinds
    """While the watch of one of these kinds is down, the controller neither decides nor writes."""

    def __init__(self, context: Context) -> None:
        self.snapshot = context.informer.snapshot
        self.events, self.totals, self.findings = context.events, context.totals, context.findings
        self.permit = context.permit.reading(self.reads)
        api = context.api.checked_by(self.permit.check)
        self.client = CachedClient(api, context.informer, self.permit)
        self.queue = WorkQueue[K](self.permit, self.reconcile, clock)

    @abstractmethod
    def enqueue_all(self) -> None: ...

    def on_change(self, before: Record | None, after: Record | None) -> None:
        """Enqueues the keys that a change in the cluster can affect."""
        return

    def on_news(self, topic: Topic, policy: str) -> None:
        """Enqueues the keys that another controller's finding can affect."""
        return

    async def caught_up(self) -> None:
        """Returns once every key that is due now has been started, though maybe not finished.

        Returns early if a watch is down.
        """
        await self.queue.caught_up()

    @abstractmethod
    async def reconcile(self, key: K) -> datetime | None:
        """Handles one key. Returns when to handle it again even if nothing changes, or None."""

    def collect(self) -> Iterable[Metric]:
        return ()

    async def on_exit(self) -> None:
        """Called when this replica gives up the lead, after the queue has stopped.

        The call is cut off after a few seconds. It is skipped if the lead was lost already, such as
        by a Lease that could not be renewed.
        """
        return


class ClusterController(Controller[None]):
    """A controller that looks at the whole cluster at once, so its only key is None."""

    def enqueue_all(self) -> None:
        self.queue.enqueue(None)


Controllers = Sequence[Controller[Any]]
