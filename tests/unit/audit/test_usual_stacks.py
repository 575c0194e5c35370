"""Healthy installations get no false finding, and survive the loss of any node."""

import json

import pytest

from tests.support.cluster_dumps import as_zip, rancher_bundle
from tests.support.usual_stacks import Stacks

# A default k3s really has one DNS pod and one ingress pod.
TRUE_FINDINGS = {"k3s": [("critical-single-replica", name) for name in ("coredns", "traefik")]}


@pytest.mark.parametrize("stack", ["rook", "longhorn", "cloudnative_pg", "kubevirt", "k3s"])
def test_a_healthy_stack(run, stack):
    getattr(world := Stacks(), stack)()
    for dump in (json.dumps(world.dump()), as_zip(rancher_bundle(world.dump()))):
        report = json.loads(run(dump, "audit", "-f", "dump", "-ojson")[1])
        found = [(f["id"], f["name"]) for f in report["findings"] if f["severity"] != "info"]
        assert (found, report["down"], report["unreadable"]) == (
            TRUE_FINDINGS.get(stack, []),
            [],
            [],
        )
    code, out, _ = run(json.dumps(world.dump()), "plan", "--fail-each=node", "-f", "dump")
    assert code == 0, out


@pytest.mark.parametrize(
    ("stack", "agent", "reason"),
    [("longhorn", "instance-manager", "CannotJudge"), ("rook", "rook-ceph-crashcollector", None)],
)
def test_a_drain_needs_no_place_for_a_storage_agent(run, stack, agent, reason):
    getattr(world := Stacks(), stack)()
    _, out, _ = run(json.dumps(world.dump()), "plan", "--drain=n1", "-f", "dump", "-ojson")
    (found,) = (pod for pod in json.loads(out)["pods"] if pod["name"].startswith(agent))
    assert (found["to"], found["downtime"], found["reason"]) == (None, None, reason)
