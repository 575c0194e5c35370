import asyncio
from unittest.mock import Mock

import pytest

from respread import clock
from respread.informer.cache import Informer
from respread.informer.sync import SyncState
from respread.runtime.client import WritePermit
from respread.runtime.controller import Context
from respread.runtime.replica import Replica


@pytest.mark.parametrize("turns", range(1, 6))
def test_a_term_ends_whichever_turn_of_the_event_loop_the_signal_meets(turns):
    async def is_ended():
        permit = WritePermit(SyncState((), clock), None, reads=())
        context = Context(Mock(), Informer(), permit, Mock(), Mock(), Mock(), Mock())
        term = asyncio.create_task(Replica(context, lambda context: (), "").run())
        for _ in range(turns):
            await asyncio.sleep(0)
        term.cancel()
        for _ in range(100):
            await asyncio.sleep(0)
        return term.cancelled()

    assert asyncio.run(is_ended())
