from datetime import timedelta

import pytest

from respread.failover.fence_checks import level_check, was_off_while_up
from respread.failover.fencing import Power, Trouble
from tests.unit.world import NOW


@pytest.mark.parametrize(
    ("reports", "devices", "is_distrusted"),
    [
        ([Power.OFF, Power.OFF], "1", True),
        ([Power.PARTLY_OFF, Trouble("silent", may_pass=True)], "1", True),
        ([Power.OFF, Power.OFF], "2", False),
        ([Power.OFF, Power.ON], "1", False),
        ([Power.ON, Power.OFF], "1", False),
    ],
)
def test_a_node_shows_life_between_two_checks(reports, devices, is_distrusted):
    checks, minute = [], timedelta(minutes=1)
    for report, at in zip(reports, (NOW - minute, NOW + minute), strict=True):
        checks = [level_check(checks, ("level 1", "agents", "1"), report, at)]
    assert was_off_while_up(checks, devices, NOW) == is_distrusted
