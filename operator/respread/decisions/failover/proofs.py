"""Proof that a machine is off. It counts only if it came after the last sign of life."""

from collections.abc import Iterator
from datetime import datetime

from respread.model.nodefailover import NodeFailover, Proof, ProofKind, SignOfLife
from respread.model.nodes import SHUTDOWN, Node, Taint

# These set the shutdown taint for any machine that is not powered on.
_TAINT_THE_SUSPENDED = ("vsphere", "vmware-cloud-director")


def valid_proof(node: Node, record: NodeFailover, life: SignOfLife) -> Proof | None:
    """A person's comes first, since it also counts in a storm."""
    recorded = record.status.proof
    for kind, at in _offered(node, record, life):
        # A taint's time is lost with a restart of the operator, so the record has to keep it.
        if recorded and recorded.kind == kind != ProofKind.FENCED and recorded.at > life.at:
            return recorded
        if at and at > life.at:
            return Proof(kind=kind, at=at, bootID=node.boot_id)
    return None


def _offered(
    node: Node, record: NodeFailover, life: SignOfLife
) -> Iterator[tuple[ProofKind, datetime | None]]:
    if record.spec.confirmed_off:
        in_doubt = record.confirmer_wrote_more and life != record.status.last_sign_of_life
        yield ProofKind.CONFIRMED_OFF, None if in_doubt else record.confirmed_at
    if record.status.fence and life == record.status.last_sign_of_life:
        yield ProofKind.FENCED, record.status.fence.off_at
    for taint in node.taints:
        if taint.says_off and not _may_mean_suspended(node, taint):
            kind = ProofKind.CLOUD_SHUTDOWN if taint.key == SHUTDOWN else ProofKind.OUT_OF_SERVICE
            yield kind, taint.time_added


def void_taints(node: Node) -> Iterator[str]:
    """For a node without proof, why each taint that looks like one is none."""
    for taint in node.taints:
        if _may_mean_suspended(node, taint):
            yield f"on {node.provider}, a suspended machine gets {taint.key} too"
        elif taint.says_off:
            yield f"{taint.key} may be older than its last sign of life"


def _may_mean_suspended(node: Node, taint: Taint) -> bool:
    return taint.key == SHUTDOWN and node.provider in _TAINT_THE_SUSPENDED
