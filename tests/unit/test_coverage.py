from datetime import timedelta

import pytest

from respread.audit import audit
from respread.coverage import coverage_of
from respread.state import kinds
from tests.support.snapshot_builder import NOW, World, owned_by, ready


def taint(key, effect="NoSchedule"):
    return {"taints": [{"key": key, "effect": effect}]}


@pytest.mark.parametrize(
    ("node", "pod", "gap"),
    [
        ({}, "ready", None),
        ({}, "unready", "NoReadyPod"),
        ({}, None, "NoReadyPod"),
        (taint("gpu"), "ready", "WouldNotReturn"),
        (taint("node.kubernetes.io/role"), "ready", "WouldNotReturn"),
        (taint("gpu"), None, "KeptOff"),
        (taint("gpu", "PreferNoSchedule"), "ready", None),
        (taint("node-role.kubernetes.io/control-plane"), None, None),
        (taint("ToBeDeletedByClusterAutoscaler"), "ready", None),
        (taint("node.kubernetes.io/out-of-service", "NoExecute"), None, None),
        (taint("node.kubernetes.io/unschedulable"), None, "NoReadyPod"),
        ({"status": ready("Unknown")}, "unready", None),
        ({"status": ready(since=NOW - timedelta(minutes=1))}, "unready", None),
        ({"labels": {"pool": "other"}}, None, None),
    ],
    ids=str,
)
def test_coverage(node, pod, gap):
    world = World()
    world.node("n1", **node)
    agent = world.put(kinds.DAEMON_SET, "agent")
    if pod:
        world.pod("agent-1", "n1", owned_by("DaemonSet", agent), ready(str(pod == "ready")))
    risks = [finding.risk for finding in audit(world.snapshot, (), NOW)]
    assert risks == {"WouldNotReturn": ["agent-would-not-return"]}.get(gap, []) + (
        [] if world.snapshot.node_index.ready else ["no-ready-node"]
    )
    unpooled = {"matchExpressions": [{"key": "pool", "operator": "DoesNotExist"}]}
    world.policy(coverage={"nodeSelector": unpooled})
    assert coverage_of(world.snapshot, agent, NOW).reason == gap
