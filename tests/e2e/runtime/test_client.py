"""What becomes of a move that was granted just before a watch ended."""

import asyncio
from types import SimpleNamespace

import pytest

from respread import clock
from respread.api import MOVE, MoveSpec
from respread.controllers.move_records import record_move
from respread.informer.cache import Informer
from respread.informer.sync import SyncState
from respread.kube.api import connect
from respread.kube.errors import HeldBackError
from respread.kube.kubeconfig import Access
from respread.rebalance.candidate import candidate_of
from respread.rebalance.planners import decide
from respread.runtime.client import CachedClient, WritePermit
from respread.sandbox.waiting import wait_for


def grant_for(scene, name):
    uid = scene.get("Deployment", name)["metadata"]["uid"]
    candidate = candidate_of(scene.snapshot(), uid, clock.now())
    return isinstance(spec := decide(candidate), MoveSpec) and (candidate, spec)


async def record(scene, grant, *, is_renewed):
    permit = WritePermit(sync := SyncState((MOVE,), clock), None, (MOVE,))
    async with connect(Access(str(scene.plane.kubeconfig))) as api:
        client = CachedClient(api.checked_by(permit.check), Informer(), permit)
        recording = record_move(client, *grant)
        if is_renewed:
            sync.watches[MOVE.plural].on_stream(SimpleNamespace(closed=False, ended_well=False))
        await recording


def test_a_move_is_recorded_if_the_watch_is_soon_back_and_else_dropped(stage):
    stage.nodes(2)
    stage.deploy("web", [2, 0])
    stage.spread(steering="SoftTaint")
    stage.leave_behind("PodMove")
    grant = wait_for("a grant", lambda: grant_for(stage, "web"))

    with pytest.raises(HeldBackError):
        asyncio.run(record(stage, grant, is_renewed=False))
    assert stage.moves() == []

    asyncio.run(record(stage, grant, is_renewed=True))
    assert [move["spec"]["source"] for move in stage.moves()] == ["n1"]
