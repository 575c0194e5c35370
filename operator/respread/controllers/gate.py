"""The one check that every write but Events and the Lease has to pass."""

from dataclasses import dataclass

from respread.controllers.view import View
from respread.kube.answers import ApiError
from respread.kube.election import Election


@dataclass(frozen=True)
class Gate:
    view: View
    election: Election | None

    @property
    def leading(self) -> bool:
        return self.election is None or self.election.leading

    def check(self) -> None:
        if not self.leading:
            raise ApiError("a write was held back, because this replica does not lead")
        if not self.view.current:
            raise ApiError("a write was held back, because a watch is down")

    async def confirm(self) -> None:
        if self.election:
            await self.election.confirm()

    async def until_open(self) -> None:
        await self.view.until_current()
