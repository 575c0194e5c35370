import pytest

from lab.build import RELEASED_TAG
from tests.support.installation import NAMESPACE
from tests.support.lab_helpers import until
from tests.support.released_version import check_out

pytestmark = pytest.mark.lab
SECTIONS = ("spread", "failover")


def test_the_release_installs_and_upgrades_in_place(bare, tmp_path):
    bare.install(f"--set=image.tag={RELEASED_TAG}", chart=check_out(tmp_path) / "charts/respread")
    bare.deploy("web", 1)
    bare.policy(spread={}, failover={})
    until("the release's status", lambda: bare.condition("Balanced") == "True")
    stored = bare.client.get("PlacementPolicy", "main")

    bare.install("--reset-values")

    bare.client.patch("PlacementPolicy", "main", {"status": None}, part="status")
    until("today's status", lambda: bare.condition("Balanced") == "True")
    upgraded = bare.client.get("PlacementPolicy", "main")["spec"]
    for key, value in stored["spec"].items():  # The new CRD adds defaults within each section.
        assert value.items() <= upgraded[key].items() if key in SECTIONS else value == upgraded[key]
    states = [pod["status"]["containerStatuses"][0] for pod in bare.replicas()]
    assert [(each["image"], each["restartCount"]) for each in states] == [
        ("docker.io/library/respread:0.1.0", 0)
    ] * 2


def test_the_shipped_pod_has_what_agents_need(site):
    """A temporary folder, and a passwd entry for a user that the image does not know."""
    script = "mktemp && ssh -G bmc > /dev/null && ! touch /written && fence_redfish -o metadata"
    shown = site.kubectl("exec", "-n", NAMESPACE, "deployment/respread", "--", "sh", "-c", script)
    assert shown.startswith("/tmp/")
    assert '<resource-agent name="fence_redfish"' in shown
