"""When a fence device is called, and when it is left alone."""

import asyncio

from respread.controllers.failover_devices import DeviceCalls
from tests.support.outage_snapshot_builder import fencing


class Rig(DeviceCalls):
    """Its own queue, with the device of a node that is being fenced."""

    def __init__(self):
        super().__init__(client=None, queue=self)
        self.world = fencing()
        self.world.cut_off(seconds=50 + 120)
        self.node, self.question = self.world.snapshot.nodes.named("n1"), self.world.settle().device
        self.calls, self.reads, self.turns = 0, 0, asyncio.Queue()

    def spawn(self, work):
        self.calls += 1
        return asyncio.create_task(work)

    def enqueue(self, name, first):
        self.turns.put_nowait(name)

    async def _read(self, node, ask):
        self.reads += 1
        return self.world.ask(ask), None

    async def ask(self):
        self.start(self.node, self.question)
        await self.turns.get()


def test_a_poll_that_still_waits_is_dropped_when_the_fence_ends():
    async def run():
        rig = Rig()
        await rig.ask()
        rig.drop_news("n1")
        rig.start(rig.node, rig.question)
        await asyncio.sleep(0)

        rig.hang_up("n1")

        await rig.turns.get()
        assert (rig.reads, rig.news_of("n1")) == (1, None)
        await rig.ask()
        assert (rig.reads, rig.news_of("n1").ask) == (2, rig.question)

    asyncio.run(run())


def test_an_answer_that_comes_during_a_reconcile_is_not_asked_for_again():
    async def run():
        rig = Rig()
        await rig.ask()
        answer = rig.news_of("n1")

        rig.start(rig.node, rig.question)

        assert (answer.ask, rig.news_of("n1")) == (rig.question, answer)
        assert rig.calls == 1

    asyncio.run(run())
