"""Turns a granted move into a PodMove."""

import hashlib
from collections.abc import Awaitable

from respread import clock
from respread.api import MOVE, MoveSpec, MoveStatus, PodMove
from respread.api.v1alpha1.podmove import GATE
from respread.api.v1alpha1.policy import SteeringName
from respread.rebalance.candidate import Candidate
from respread.runtime.client import CachedClient
from respread.workloads import kind_of


def record_move(client: CachedClient, candidate: Candidate, spec: MoveSpec) -> Awaitable[PodMove]:
    """Creates the PodMove.

    The snapshot holds a placeholder for it at once, so other decisions take it into account unless
    creation fails. Its name ends in the workload's move sequence number, so a retry conflicts
    instead of adding a second move.
    """
    name = f"{_stem(candidate)}-{spec.sequence}"
    workload = next(p.workload for p in candidate.parts if p.workload.uid == spec.workload.uid)
    labels = {GATE: "armed"} if spec.steering == SteeringName.NOMINATE else {}
    identity = {"name": name, "namespace": workload.namespace, "labels": labels}
    owners = [kind.reference(workload)] if (kind := kind_of(workload)) else []
    assumed = PodMove(
        uid=f"for {workload.uid}",
        name=name,
        namespace=workload.namespace,
        created=clock.now(),
        spec=spec,
        status=MoveStatus(),
    )
    return client.create_assuming(MOVE, assumed, identity | {"ownerReferences": owners}, spec)


def _stem(candidate: Candidate) -> str:
    workload = candidate.workload
    if candidate.group:
        return f"group-{hashlib.sha256(workload.uid.encode()).hexdigest()[:10]}"
    return f"{workload.name[:200].rstrip('.-')}-{workload.uid[:5]}"
