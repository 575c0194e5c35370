"""Filters on the pod's volumes."""

from collections.abc import Iterator

from respread.decisions.fit.trial import Filter, Trial
from respread.model.nodes import Node
from respread.model.pods import Pod
from respread.model.snapshot import Snapshot
from respread.model.volumes import TOPOLOGY_LABELS, Disk, Volume


def usable_claims(trial: Trial) -> Filter:
    problems = (_claim_problem(trial, name) for name in trial.pod.claims)
    problem = next(filter(None, problems), None)
    return lambda node: problem


def volume_topology(trial: Trial) -> Filter:
    volumes = list(_volumes(trial.snapshot, trial.pod))

    def check(node: Node) -> str | None:
        for claim, volume in volumes:
            if not _reaches(volume, node):
                return f"volume {volume.name} of claim {claim} is out of reach"
        return None

    return check


def attach_limits(trial: Trial) -> Filter:
    snapshot = trial.snapshot
    wanted = {volume.disk for _, volume in _volumes(snapshot, trial.pod) if volume.disk}

    def check(node: Node) -> str | None:
        limits = snapshot.attach_limits.named(node.name)
        if not wanted or not limits:
            return None
        attached = _attached_disks(trial, node)
        for driver in sorted({disk.driver for disk in wanted - attached} & limits.by_driver.keys()):
            if sum(disk.driver == driver for disk in wanted | attached) > limits.by_driver[driver]:
                return f"attach limit of {driver} is reached"
        return None

    return check


def _claim_problem(trial: Trial, name: str) -> str | None:
    snapshot, pod = trial.snapshot, trial.pod
    claim = snapshot.claims.named(name, pod.namespace)
    if not claim or claim.deleting:
        return f"claim {name} is deleted"
    if not snapshot.volumes.named(claim.volume):
        return f"claim {name} has no volume"
    if "ReadWriteOncePod" in claim.access_modes and any(
        other.uid != pod.uid and other.node and not other.finished
        for other in snapshot.pods_claiming[pod.namespace, name]
    ):
        return f"claim {name} is in use by another pod"
    return None


def _volumes(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Volume]]:
    for name in pod.claims:
        claim = snapshot.claims.named(name, pod.namespace)
        if claim and (volume := snapshot.volumes.named(claim.volume)):
            yield name, volume


def _reaches(volume: Volume, node: Node) -> bool:
    if volume.affinity and not volume.affinity.matches(node.name, node.labels):
        return False
    return node.labels.keys().isdisjoint(TOPOLOGY_LABELS) or all(
        node.labels.get(key, node.labels.get(TOPOLOGY_LABELS[key])) in allowed
        for key, allowed in volume.places.items()
    )


def _attached_disks(trial: Trial, node: Node) -> set[Disk]:
    snapshot = trial.snapshot
    in_use = (volume for pod in trial.others_on(node) for _, volume in _volumes(snapshot, pod))
    lingering = (snapshot.volumes.named(each.volume) for each in snapshot.attachments_on[node.name])
    return {volume.disk for volume in (*in_use, *lingering) if volume and volume.disk}
