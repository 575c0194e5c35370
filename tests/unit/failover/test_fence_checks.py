from datetime import timedelta

import pytest

from respread.failover.devices import Power, Trust
from tests.support.snapshot_builder import NOW


@pytest.mark.parametrize(
    ("before", "after", "is_distrusted"),
    [
        (Power.OFF, Power.OFF, True),
        (Power.PARTLY_OFF, Power.OFF, True),
        (Power.OFF, Power.ON, False),
        (Power.ON, Power.OFF, False),
    ],
)
def test_a_node_shows_life_between_two_checks(before, after, is_distrusted):
    minute = timedelta(minutes=1)
    trust = Trust().after(before, NOW - minute).after(after, NOW + minute)
    assert trust.was_off_before(NOW) == is_distrusted
