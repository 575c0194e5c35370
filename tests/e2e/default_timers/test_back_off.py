from datetime import datetime, timedelta

import pytest

from tests.support.preferred_affinity import ALWAYS_RETURNS
from tests.support.stopwatch import Stopwatch

pytestmark = pytest.mark.default_timers


def test_a_move_that_did_not_help_is_tried_again_after_ten_minutes(cluster, measured):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], **ALWAYS_RETURNS)
    cluster.policy(spread={"steering": "SoftTaint"})
    Stopwatch().until("the first try", lambda: cluster.outcomes() == ["LandedNoBetter"])
    cluster.until_held("web", "BackingOff")
    Stopwatch().until("the second", lambda: len(cluster.moves()) == 2, minutes=13)

    first, second = cluster.moves()
    times = second["metadata"]["creationTimestamp"], first["status"]["finishedAt"]
    pause = datetime.fromisoformat(times[0]) - datetime.fromisoformat(times[1])
    measured("the second try", pause.total_seconds())
    assert pause >= timedelta(minutes=10)
