"""The one check that every write but Events and the Lease has to pass."""

from dataclasses import dataclass, replace

from respread.controllers.view import View
from respread.kube.answers import HeldBackError
from respread.kube.election import Election
from respread.model.kinds import READ_BY_ALL, Kinds


@dataclass(frozen=True)
class Gate:
    view: View
    election: Election | None
    reads: Kinds = READ_BY_ALL

    def reading(self, kinds: Kinds) -> "Gate":
        return replace(self, reads=kinds)

    @property
    def leading(self) -> bool:
        return self.election is None or self.election.leading

    @property
    def is_blind(self) -> bool:
        return bool(self.view.blind_to(self.reads))

    def check(self) -> None:
        if not self.leading:
            raise HeldBackError("this replica does not lead")
        if not self.view.current(self.reads):
            raise HeldBackError("a watch is down")

    async def confirm(self) -> None:
        if self.election:
            await self.election.confirm()

    async def until_open(self) -> None:
        await self.view.until_current(self.reads)
