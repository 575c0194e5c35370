"""A label that only looks like Respread's stays, also while the pod's owner has not been seen."""

import pytest

from respread.failover.marks import mark_edits
from respread.rebalance.progress import mark_writes
from respread.sandbox import samples
from respread.state import kinds
from respread.state.pods import DELETION_COST, LOWEST_COST
from respread.workloads import KINDS
from tests.support.snapshot_builder import NAMESPACE, NOW, World, owned_by

STRANDED = {"respread.io/stranded": "true"}
EXTRA = {"respread.io/surge": "extra", "pod-template-hash": "abc"}
CASES = [
    (KINDS["StatefulSet"], STRANDED),
    (KINDS["ReplicaSet"], STRANDED),
    (KINDS["ReplicaSet"], EXTRA),
    (kinds.VMI, STRANDED),
]


def labelled_pod(world, kind, labels, inherited):
    """Returns the pod and its owner."""
    if kind is kinds.VMI:
        owner = world.put(kind, "web", {"labels": inherited})
    else:
        spec = samples.workload(kind.name, "web", NAMESPACE, 1)["spec"]
        spec["template"]["metadata"]["labels"] |= inherited
        owner = world.put(kind, "web", spec=spec)
    metadata = {"labels": labels, "annotations": {DELETION_COST: LOWEST_COST}}
    return world.pod("web-0", "n1", metadata | owned_by(kind.name, owner, kind.api_version)), owner


def unmarked(world):
    edits = [*mark_edits(world.snapshot, "n1", []), *mark_writes(world.snapshot, NOW)]
    return [edit.subject.name for edit in edits]


@pytest.mark.parametrize(("kind", "labels"), CASES)
def test_a_label_from_the_template_stays(kind, labels):
    world = World(nodes=1)
    _, owner = labelled_pod(world, kind, labels, inherited=labels)
    assert unmarked(world) == []
    world.snapshot.remove(owner)
    assert unmarked(world) == []


@pytest.mark.parametrize(("kind", "labels"), CASES)
def test_our_own_label_goes(kind, labels):
    world = World(nodes=1)
    labelled_pod(world, kind, labels, inherited={})
    assert unmarked(world) == ["web-0"]


def test_our_own_label_goes_from_a_pod_that_is_deleted_with_its_owner():
    world = World(nodes=1)
    pod, owner = labelled_pod(world, KINDS["StatefulSet"], STRANDED, inherited={})
    world.snapshot.remove(owner)
    world.change(pod, deleting=True)
    assert unmarked(world) == ["web-0"]
