"""When a node was last heard from, and what counts as proof that its machine is off."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import NodeFailover
from respread.api.v1alpha1.nodefailover import FencePhase, Proof, ProofKind, SignOfLife
from respread.meta import LONG_AGO
from respread.state import Lease, Node, Taint
from respread.state.nodes import OUT_OF_SERVICE, SHUTDOWN

# A kubelet can renew its Lease and die before it has reported a status. Ready then stays Unknown
# all along, so we have to call it silent ourselves, later than Kubernetes would.
SILENT_AGAIN_AFTER = timedelta(seconds=60)
FRESH_FOR = timedelta(seconds=15)
"""How long a fence device's answer may be acted on, since someone may switch the machine on."""

# By the scheme of the providerID. In the source of each of these cloud controllers,
# InstanceShutdown is true for one state only, which is neither suspended nor still stopping.
TAINT_ONLY_WHEN_OFF = frozenset(
    {"digitalocean", "equinixmetal", "hcloud", "hrobot", "nutanix", "openstack", "upcloud"}
)


def last_sign_of_life(
    node: Node, lease: Lease | None, recorded: SignOfLife | None, now: datetime
) -> SignOfLife:
    """When the node was last heard from.

    The kubelet's clock may be wrong, so a changed Node status is not dated by its own heartbeat
    time. It gets the latest time at which it can have arrived: just before Ready became Unknown, or
    else now.
    """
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
    """From when on the kubelet counts as silent.

    None while it reports, even if it reports Ready=False.
    """
    if not node.unknown_since:
        return None
    return LONG_AGO if life.at < node.unknown_since else life.at + SILENT_AGAIN_AFTER


def valid_proof(
    node: Node,
    record: NodeFailover,
    life: SignOfLife,
    reset_by: datetime | None,
    *,
    trusts_cloud: bool,
) -> Proof | None:
    """The proof that the machine is off or has been reset, or None if there is none.

    The kinds are tried in the order below. A person's confirmation comes first, since it also
    counts while more than maxUnhealthyNodes nodes are down. `reset_by` is a time by which the
    node's watchdog is known to have reset the machine.
    """
    status, fence = record.status, record.status.fence
    has_stirred = life != status.last_sign_of_life

    def given_after(limit: datetime, kind: ProofKind, at: datetime | None) -> Proof | None:
        # A taint's time is lost with a restart of the operator, so the record has to keep it.
        if status.proof and status.proof.kind == kind and status.proof.at > limit:
            return status.proof
        return Proof(kind=kind, at=at, bootID=node.boot_id) if at and at > limit else None

    # 1. A person's confirmation. Its date is that of their last write, which may be a later one.
    if record.spec.confirmed_off:
        at = None if record.confirmer_wrote_more and has_stirred else record.confirmed_at
        maybe_on_at = max(life.at, status.power_on_at or LONG_AGO)
        if proof := given_after(maybe_on_at, ProofKind.CONFIRMED_OFF, at):
            return proof
    # 2. Our own fence. It enters the phase Off only on an answer that counts.
    if fence and fence.phase == FencePhase.OFF and fence.off_at and not has_stirred:
        return Proof(kind=ProofKind.FENCED, at=fence.off_at, bootID=node.boot_id)
    # 3. The node's watchdog.
    if reset_by and (proof := given_after(life.at, ProofKind.WATCHDOG, reset_by)):
        return proof
    # 4. Someone else's taint. Whoever sets one may not have heard of our power-on yet.
    maybe_on_at = max(life.at, (fence and fence.on_at) or LONG_AGO)
    for taint in () if status.power_on_at else node.taints:
        if taint.says_off and not _distrust(node, taint, trusts_cloud):
            kind = ProofKind.CLOUD_SHUTDOWN if taint.key == SHUTDOWN else ProofKind.OUT_OF_SERVICE
            if proof := given_after(maybe_on_at, kind, taint.time_added):
                return proof
    return None


def void_taints(node: Node, *, trusts_cloud: bool) -> Iterator[str]:
    """For a node without proof: why each taint that looks like proof does not count."""
    for taint in (each for each in node.taints if each.says_off):
        too_old = f"{taint.key} may be older than the node's last heartbeat"
        yield _distrust(node, taint, trusts_cloud) or too_old


def has_others_out_of_service(node: Node) -> bool:
    return any(taint.says_off and taint.key == OUT_OF_SERVICE.key for taint in node.taints)


def _distrust(node: Node, taint: Taint, trusts_cloud: bool) -> str | None:
    """Why this shutdown or out-of-service taint is not trusted to mean that the machine is off.

    None if it is trusted. The caller checks the taint's age.
    """
    # Azure's cloud controller adds an out-of-service taint with no value to its shutdown taint.
    if taint.key == SHUTDOWN or (node.provider == "azure" and not taint.value):
        if trusts_cloud or node.provider in TAINT_ONLY_WHEN_OFF:
            return None
        return (
            f"on {node.provider or 'a node with no providerID'}, a suspended or unreachable "
            f"machine may get {taint.key} too; if yours never do, set failover.trustCloudShutdown"
        )
    is_harvesters = node.labels.get("harvesterhci.io/managed") == "true" or any(
        each.key == "kubevirt.io/drain" for each in node.taints
    )
    return f"Harvester sets {taint.key} on a timer, so it is no proof" if is_harvesters else None
