"""The one check that every write to the cluster has to pass."""

from respread.controllers.view import View
from respread.kube.api import ApiError


class Gate:
    def __init__(self, view: View) -> None:
        self.view = view

    def check(self) -> None:
        if not self.view.current:
            raise ApiError("a write was held back, because a watch is down")

    async def until_open(self) -> None:
        await self.view.until_current()
