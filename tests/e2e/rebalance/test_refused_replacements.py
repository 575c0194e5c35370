"""A rule that was tightened after a pod was created may refuse its replacement."""

import pytest
from msgspec import convert

from respread.sandbox.client import RequestError
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from respread.state.pod_security import ENFORCE, LEVELS, level_met_by
from respread.state.podspec import PodSpec

HARDENED = {
    "allowPrivilegeEscalation": False,
    "runAsNonRoot": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def quota(scene, hard):
    scene.create("ResourceQuota", "tight", spec={"hard": hard})
    wait_for("its usage", lambda: scene.get("ResourceQuota", "tight")["status"].get("used"))


def enforce(scene, level):
    scene.client.patch("Namespace", scene.namespace, {"metadata": {"labels": {ENFORCE: level}}})


@pytest.mark.parametrize(
    ("tighten", "words"),
    [
        (lambda scene: quota(scene, {"pods": "1"}), "is overdrawn in pods"),
        (lambda scene: quota(scene, {"limits.cpu": "9"}), "requires limits.cpu"),
        (lambda scene: enforce(scene, "restricted"), "Pod Security level restricted"),
    ],
    ids=["overdrawn", "no limit set", "pod security"],
)
def test_a_pod_that_might_not_be_replaced_is_not_evicted(cluster, tighten, words):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0])
    tighten(cluster)
    cluster.spread()
    assert words in cluster.until_held("web", "Unmovable")
    assert cluster.evictions() == 0
    assert cluster.respread("plan", "--fail-each", "node").returncode == 2


def test_a_pod_that_meets_the_rules_moves_although_its_quota_is_full(cluster):
    cluster.nodes(2)
    cluster.deploy("web", [2, 0], containers=[container() | {"securityContext": HARDENED}])
    quota(cluster, {"pods": "2"})
    enforce(cluster, "restricted")
    cluster.spread()
    cluster.until_placed("web", [1, 1])


def test_the_levels_agree_with_the_api_server(cluster):
    def is_admitted(body):
        path = f"/api/v1/namespaces/{cluster.namespace}/pods?dryRun=All"
        try:
            return bool(cluster.client.request("POST", path, body))
        except RequestError as error:
            assert "violates PodSecurity" in str(error)  # noqa: PT017
            return False

    contexts = [HARDENED, {"privileged": True}, {"capabilities": {"add": ["NET_ADMIN"]}}]
    contexts += [{k: v for k, v in HARDENED.items() if k != left_out} for left_out in HARDENED]
    specs = [{"containers": [container() | {"securityContext": each}]} for each in contexts]
    host_path = {"volumes": [{"name": "v", "hostPath": {"path": "/run/a.sock"}}]}
    specs += [specs[0] | more for more in (host_path, {"hostPID": True}, {"hostNetwork": True})]
    bodies = [{"metadata": {"name": "p"}, "spec": spec} for spec in specs]
    for place, level in enumerate(LEVELS):
        enforce(cluster, level)
        expected = [LEVELS.index(level_met_by(convert(s, PodSpec))) >= place for s in specs]
        wait_for(level, lambda expected=expected: list(map(is_admitted, bodies)) == expected, 10)
