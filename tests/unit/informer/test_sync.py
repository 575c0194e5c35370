from types import SimpleNamespace

import pytest

from respread.informer.sync import SyncState
from respread.state import kinds
from tests.support.manual_clock import ManualClock
from tests.support.snapshot_builder import NOW

PODS, BOTH = (kinds.POD,), (kinds.POD, kinds.NODE)


def open_stream(sync, plural="pods"):
    sync.watches[plural].on_request()
    sync.watches[plural].on_stream(stream := SimpleNamespace(closed=False, ended_well=False))
    return stream


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def sync(clock):
    return SyncState((*BOTH, kinds.VMI), clock)


def test_a_listing_is_not_enough_and_a_new_watch_has_to_catch_up(sync, clock):
    sync.watches["pods"].on_listing()
    clock.advance(10)
    assert not sync.current(PODS)
    open_stream(sync)
    clock.advance(0.4)
    assert not sync.current(PODS)
    clock.advance(0.1)
    assert sync.current(PODS)
    assert sync.seeing_since(PODS) == NOW


def test_each_kind_stands_for_itself_and_an_optional_one_is_not_missed(sync, clock):
    open_stream(sync)
    clock.advance(1)
    assert (sync.current(PODS), sync.current(BOTH), sync.unsynced()) == (True, False, ["nodes"])


def test_a_watch_that_the_server_ended_is_renewed_without_a_gap(sync, clock):
    stream = open_stream(sync)
    clock.advance(20)
    stream.closed = stream.ended_well = True
    assert (sync.current(PODS), sync.unsynced(PODS)) == (False, [])
    open_stream(sync)
    assert (sync.current(PODS), sync.seeing_since(PODS)) == (True, NOW)


def test_a_broken_watch_stops_writes_at_once_and_is_reported_after_three_seconds(sync, clock):
    stream = open_stream(sync)
    clock.advance(20)
    stream.closed = True
    sync.watches["pods"].on_request()
    sync.watches["pods"].on_failure()
    clock.advance(3)
    assert (sync.current(PODS), sync.unsynced(PODS)) == (False, [])
    clock.advance(1)
    assert (sync.unsynced(PODS), sync.seeing_since(PODS)) == (["pods"], NOW)
    open_stream(sync)
    clock.advance(1)
    assert (sync.unsynced(PODS), sync.seeing_since(PODS)) == ([], NOW)


@pytest.mark.parametrize(
    ("lasted", "gap", "is_lost"),
    [(3, 0, False), (20, 10, False), (20, 11, True), (29, 1, False), (31, 0, True)],
)
def test_sight_is_lost_after_ten_seconds_in_which_the_server_served_nothing(
    sync, clock, lasted, gap, is_lost
):
    """A stream that outlasts its 20 s has been silent since then."""
    open_stream(sync).closed = True
    clock.advance(lasted)
    sync.watches["pods"].on_request()
    sync.watches["pods"].on_failure()
    clock.advance(gap)
    expected = clock.now() if is_lost else NOW
    assert sync.seeing_since(PODS) == expected
    open_stream(sync)
    clock.advance(1)
    assert sync.seeing_since(PODS) == expected
