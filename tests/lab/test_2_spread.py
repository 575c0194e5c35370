from concurrent.futures import ThreadPoolExecutor

import pytest

from respread.sandbox import samples
from tests.support.lab_helpers import until
from tests.support.stopwatch import Stopwatch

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


def test_kubectl_drains_a_node_with_an_only_replica_and_a_closed_budget(site, measured):
    name = min(site.machines.keys() - {pod["spec"]["nodeName"] for pod in site.replicas()})
    with site.only_on(name):
        site.deploy("web", 1)
    site.client.create(samples.budget("web", site.namespace, "web", minAvailable=1))
    site.policy(spread={"method": "Surge", "drain": "WhenCordoned"})
    until("its status", lambda: site.condition("ExactSteering") == "True")

    def is_drained():
        assert sum(site.placement("web")) >= 1
        return drain.done()

    with ThreadPoolExecutor() as pool:
        drain = pool.submit(site.kubectl, "drain", name, "--timeout=5m")
        measured("the drain", Stopwatch().until("the drain", is_drained, minutes=6))
    site.kubectl("uncordon", name)
    assert f"node/{name} drained" in drain.result()
    assert [(m["spec"]["cause"], m["status"]["outcome"]) for m in site.moves()] == [
        ("Drain", "Improved")
    ]
