"""What a controller is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from prometheus_client import Metric

from respread import clock
from respread.informer.cache import Informer
from respread.kube.api import Api
from respread.kube.events import Recorder
from respread.meta import Kinds, Record
from respread.runtime.client import CachedClient, WriteGuard
from respread.runtime.metrics import Totals
from respread.runtime.queue import WorkQueue
from respread.runtime.storms import StormWatch

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Context:
    api: Api
    informer: Informer
    guard: WriteGuard
    events: Recorder
    totals: Totals
    storms: StormWatch


class Controller(ABC, Generic[K]):
    """It starts from nothing but the snapshot, so any replica can take over at any moment."""

    reads: Kinds
    """While the watch of one of these is down, it neither decides nor writes."""

    def __init__(self, context: Context) -> None:
        self.snapshot = context.informer.snapshot
        self.events, self.totals = context.events, context.totals
        self.guard = context.guard.reading(self.reads)
        self.client = CachedClient(context.api.guarded_by(self.guard.check), context.informer)
        self.queue = WorkQueue[K](self.guard, self.reconcile, clock)

    @abstractmethod
    def enqueue_all(self) -> None: ...

    @abstractmethod
    def on_change(self, before: Record | None, after: Record | None) -> None:
        """Enqueue the keys that the change can affect."""

    @abstractmethod
    async def reconcile(self, key: K) -> datetime | None:
        """Returns when time alone may call for another look."""

    def collect(self) -> Iterable[Metric]:
        return ()

    async def on_exit(self) -> None:
        """Its last few seconds as the leader, once its queue has stopped."""
        return


Controllers = Sequence[Controller[Any]]
