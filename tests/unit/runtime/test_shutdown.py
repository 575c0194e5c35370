import asyncio
from contextlib import suppress

from respread.runtime.process import cancel_until_done


def test_a_task_that_swallows_a_cancellation_is_still_stopped():
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def stop_it():
        task = asyncio.create_task(stubborn())
        await asyncio.sleep(0)
        await cancel_until_done([task], patience=0.01)
        return task.cancelled()

    assert asyncio.run(stop_it())
