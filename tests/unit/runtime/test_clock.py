import asyncio
from contextvars import ContextVar

from respread import clock


def test_a_timer_keeps_nothing_of_the_handler_that_set_it():
    event = ContextVar("event", default=None)

    async def handle():
        event.set({"kind": "Pod"})
        seen = asyncio.get_running_loop().create_future()
        clock.call_later(0, lambda: seen.set_result(event.get()))
        return await seen

    assert asyncio.run(handle()) is None
