"""An administrator's proof: whether it can be given, and giving it."""

from respread.controllers import clock
from respread.decisions.failover.outage import Outage, Site
from respread.kube.api import MERGE_PATCH, Api
from respread.kube.preflight import check_crds
from respread.model import kinds
from respread.model.errors import RespreadError
from respread.model.leases import NODE_LEASES
from respread.model.snapshot import Snapshot

_MANAGER = {"fieldManager": "respread-confirm-off"}


async def confirmable_outage(api: Api, name: str) -> Outage:
    node = await api.read(kinds.NODE, name)
    if not node:
        raise RespreadError(f"the cluster has no node {name}")
    if node.ready:
        raise RespreadError(f"{name} is Ready, so it is not off")
    await check_crds(api)
    snapshot = Snapshot()
    for kind in (kinds.NAMESPACE, kinds.POLICY, kinds.FAILOVER):
        await api.load(snapshot, kind)
    await api.load(snapshot, kinds.POD, fieldSelector=f"spec.nodeName={name}")
    if unknown := snapshot.unreadable_about(name):
        raise RespreadError(f"this version cannot read {unknown.kind} {unknown.name}")
    records = [r for r in snapshot.failovers_of(name) if r.is_open and r.spec.node.uid == node.uid]
    if not records:
        raise RespreadError(
            f"{name} has no open outage: it has not been down for `after` yet, "
            "no policy selects a pod on it, or Respread is not running"
        )
    lease = await api.read(kinds.LEASE, name, NODE_LEASES)
    outage = Outage(Site(snapshot, node, lease, {}, clock.now()), records[-1])
    if not outage.is_silent:
        raise RespreadError(f"the kubelet of {name} is alive, so it is not off")
    return outage


async def confirm(api: Api, shown: Outage) -> None:
    """The question may have been on the screen for long, so everything is checked again."""
    outage = await confirmable_outage(api, shown.site.node.name)
    if (outage.record.uid, outage.life) != (shown.record.uid, shown.life):
        raise RespreadError("the node has shown a sign of life meanwhile; nothing was confirmed")
    path = kinds.FAILOVER.path_of(outage.record)
    # A confirmation that is void but not yet taken back has to be unset to get a new date.
    is_void = outage.record.spec.confirmed_off and not outage.is_confirmed
    for value in (False, True) if is_void else (True,):
        patch = {"metadata": {"uid": outage.record.uid}, "spec": {"confirmedOff": value}}
        await api.request("PATCH", path, patch, query=_MANAGER, content_type=MERGE_PATCH)
