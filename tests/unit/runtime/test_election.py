import pytest

from respread.runtime.election import Tenure
from respread.state import Lease
from tests.support.manual_clock import ManualClock
from tests.support.snapshot_builder import NOW


def lease(holder, version):
    return Lease(uid="1", name="respread", version=version, holder=holder, renewed=NOW)


@pytest.fixture
def tenure():
    return Tenure("us", ManualClock())


@pytest.mark.parametrize("found", [None, lease("", 1), lease("us", 1)], ids=["none", "free", "own"])
def test_a_lease_that_nobody_else_holds_may_be_taken_at_once(tenure, found):
    assert (tenure.may_take(found), tenure.leading) == (True, False)


def test_a_leader_stops_ten_seconds_after_it_asked_however_late_the_answer(tenure):
    tenure.clock.advance(4)
    tenure.renew(lease("us", 1), asked_at=0)
    tenure.clock.advance(5.9)
    assert tenure.leading
    tenure.clock.advance(0.1)
    assert not tenure.leading


@pytest.mark.parametrize("later", [lease("them", 2), None], ids=["unchanged", "deleted"])
def test_anothers_lease_runs_out_fifteen_seconds_after_its_last_change_was_seen(tenure, later):
    assert not tenure.may_take(lease("them", 1))
    tenure.clock.advance(14)
    assert not tenure.may_take(lease("them", 2))
    tenure.clock.advance(14)
    assert not tenure.may_take(later)
    tenure.clock.advance(1)
    assert tenure.may_take(later)


def test_a_leader_that_finds_another_holder_stops_at_once(tenure):
    tenure.renew(lease("us", 1), asked_at=0)
    assert (tenure.may_take(lease("them", 2)), tenure.leading) == (False, False)


@pytest.mark.parametrize(("holder", "wait"), [("", 5), ("us", 20)], ids=["freed", "not freed"])
def test_a_leader_that_has_resigned_gives_the_standby_a_head_start(tenure, holder, wait):
    tenure.renew(lease("us", 1), asked_at=0)
    tenure.end()
    found = lease(holder, 1 if holder else 2)
    assert not tenure.may_take(found)
    tenure.clock.advance(wait - 1)
    assert not tenure.may_take(found)
    tenure.clock.advance(1)
    assert tenure.may_take(found)


def test_it_stands_back_no_longer_once_another_has_led(tenure):
    tenure.end()
    assert (tenure.may_take(lease("them", 1)), tenure.may_take(lease("", 2))) == (False, True)
