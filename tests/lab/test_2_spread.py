import pytest

from respread.sandbox import samples
from tests.support.lab_helpers import until

pytestmark = pytest.mark.lab


@pytest.mark.parametrize(("method", "always_serving"), [("Evict", 2), ("Surge", 3)])
def test_a_pile_is_spread_onto_the_nominated_nodes(site, method, always_serving):
    """The pods prefer n1, so the scheduler alone would put each of them back."""
    site.deploy("web", 3, affinity=samples.drawn_to("n1"))
    assert site.placement("web") == [3, 0, 0]
    site.client.create(samples.budget("web", site.namespace, "web", minAvailable=always_serving))
    site.policy(spread={"method": method})

    def is_done():
        assert sum(site.placement("web")) >= always_serving
        return sum("outcome" in move["status"] for move in site.moves() if "status" in move) >= 2

    until("two moves", is_done)
    made = [
        (m["spec"]["method"], m["spec"]["steering"], m["status"]["outcome"]) for m in site.moves()
    ]
    assert (made, site.placement("web")) == ([(method, "Nominate", "Improved")] * 2, [1, 1, 1])
