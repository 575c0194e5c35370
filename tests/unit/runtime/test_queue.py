import asyncio
from datetime import timedelta
from types import SimpleNamespace

from respread.informer.sync import SyncState
from respread.kube.errors import ApiError
from respread.runtime.client import WritePermit
from respread.runtime.queue import WorkQueue
from respread.state import kinds
from tests.support.manual_clock import ManualClock, settle


class Rig:
    def __init__(self):
        self.clock, self.handled, self.behaviours = ManualClock(), [], {}
        self.sync = SyncState((kinds.POD,), self.clock)
        self.watch = self.sync.watches["pods"]
        self.queue = WorkQueue(WritePermit(self.sync, None, (kinds.POD,)), self._handle, self.clock)

    async def _handle(self, key):
        self.handled.append(key)
        return await self.behaviours.pop(key)() if key in self.behaviours else None

    async def watch_again(self):
        self.watch.on_stream(SimpleNamespace(closed=False, ended_well=False))
        return await self.after(1)

    async def after(self, seconds=0):
        """The keys that are handled in that time."""
        await settle()
        self.clock.advance(seconds)
        await settle()
        handled, self.handled = self.handled, []
        return handled


def with_queue(test):
    async def run():
        rig = Rig()
        running = asyncio.create_task(rig.queue.run())
        await rig.watch_again()
        await test(rig)
        assert not running.done()

    return lambda: asyncio.run(run())


@with_queue
async def test_keys_are_handled_once_and_in_order(rig):
    for key in "abab":
        rig.queue.enqueue(key)
    rig.queue.enqueue("c", first=True)
    assert await rig.after() == ["c", "a", "b"]


@with_queue
async def test_a_key_that_hangs_delays_no_other_and_is_never_handled_twice_at_once(rig):
    answer = asyncio.Future()
    rig.behaviours["slow"] = lambda: answer
    rig.queue.enqueue("slow")
    assert await rig.after() == ["slow"]
    for key in ("slow", "other", "slow"):
        rig.queue.enqueue(key)
    assert await rig.after(60) == ["other"]
    answer.set_result(None)
    assert await rig.after() == ["slow"]


@with_queue
async def test_a_handler_gets_its_key_again_when_it_asked(rig):
    rig.behaviours["a"] = lambda: asyncio.sleep(0, rig.clock.now() + timedelta(seconds=30))
    rig.queue.enqueue("a")
    assert await rig.after(29) == ["a"]
    assert await rig.after(2) == ["a"]
    assert await rig.after(3600) == []


@with_queue
async def test_of_several_delays_the_shortest_holds(rig):
    for seconds in (5, 2, 9):
        rig.queue.enqueue_within("a", seconds)
    assert [await rig.after(seconds) for seconds in (1, 1, 60)] == [[], ["a"], []]


@with_queue
async def test_nothing_cuts_a_back_off_short(rig):
    async def throttled():
        raise ApiError("slow down", 429, retry_after=20)

    rig.behaviours["a"] = throttled
    rig.queue.enqueue("a")
    assert await rig.after() == ["a"]
    rig.queue.enqueue("a")
    rig.queue.enqueue_within("a", 1)
    assert [await rig.after(seconds) for seconds in (20, 1)] == [[], ["a"]]


@with_queue
async def test_nothing_begins_while_a_watch_is_down(rig):
    rig.watch.on_failure()
    rig.queue.enqueue("a")
    assert await rig.after(60) == []
    assert await rig.watch_again() == ["a"]


@with_queue
async def test_other_work_gets_its_turns_between_two_slow_handlers(rig):
    turns, seen = [], []

    async def slow():
        seen.append(len(turns))
        rig.clock.advance(1)

    rig.behaviours |= {"a": slow, "b": slow}
    rig.queue.enqueue("a")
    rig.queue.enqueue("b")
    while len(seen) < 2:
        turns.append(await asyncio.sleep(0))
    assert seen[1] - seen[0] > 2
