"""When a node was last heard from, and proof that it is off, which counts only if it is later."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import NodeFailover
from respread.api.v1alpha1.nodefailover import Proof, ProofKind, SignOfLife
from respread.meta import LONG_AGO
from respread.state import Lease, Node, Taint
from respread.state.nodes import SHUTDOWN

# A kubelet can renew its Lease and die before it has reported a status. Ready then stays Unknown
# all along, so we have to call it silent ourselves, later than Kubernetes would.
SILENT_AGAIN_AFTER = timedelta(seconds=60)
# These set the shutdown taint for any machine that is not powered on.
_TAINT_THE_SUSPENDED = ("vsphere", "vmware-cloud-director")


def last_sign_of_life(
    node: Node, lease: Lease | None, recorded: SignOfLife | None, now: datetime
) -> SignOfLife:
    """The node's own clock may be wrong, so a new status is dated as late as it can have come."""
    latest = node.unknown_since - timedelta(seconds=1) if node.unknown_since else now
    times = [lease.renewed if lease else LONG_AGO]
    if not recorded:
        times.append(min(node.heartbeat or LONG_AGO, latest))
    elif (recorded.boot_id, recorded.heartbeat) == (node.boot_id, node.heartbeat):
        times.append(recorded.at)
    else:
        times += [recorded.at, latest]
    at = max(times).replace(microsecond=0)
    return SignOfLife(at=at, bootID=node.boot_id, heartbeat=node.heartbeat)


def silent_from(node: Node, life: SignOfLife) -> datetime | None:
    """None while the kubelet reports, even if what it reports is Ready=False."""
    if not node.unknown_since:
        return None
    return LONG_AGO if life.at < node.unknown_since else life.at + SILENT_AGAIN_AFTER


def valid_proof(node: Node, record: NodeFailover, life: SignOfLife) -> Proof | None:
    """A person's comes first, since it also counts in a storm."""
    recorded = record.status.proof
    maybe_on_at = max(life.at, record.status.power_on_at or LONG_AGO)
    for kind, at in _offered(node, record, life):
        # A taint's time is lost with a restart of the operator, so the record has to keep it.
        if recorded and recorded.kind == kind != ProofKind.FENCED and recorded.at > maybe_on_at:
            return recorded
        if at and at > maybe_on_at:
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
    # Whoever sets a taint may not have heard of our power-on yet.
    for taint in () if record.status.power_on_at else node.taints:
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
