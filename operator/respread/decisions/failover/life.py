"""When a node was last heard from."""

from datetime import datetime, timedelta

from respread.model.leases import Lease
from respread.model.nodefailover import SignOfLife
from respread.model.nodes import Node
from respread.model.objects import LONG_AGO

# A kubelet can renew its Lease and die before it has reported a status. Ready then stays Unknown
# all along, so we have to call it silent ourselves, later than Kubernetes would.
SILENT_AGAIN_AFTER = timedelta(seconds=60)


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
