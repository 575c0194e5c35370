"""`respread confirm-off`: checks that a node is down, asks the administrator whether its machine is
off, and sets `spec.confirmedOff` on its NodeFailover."""

import click

from respread import clock
from respread.api import FAILOVER, POLICY, timestamp
from respread.cli.cluster import with_cluster
from respread.failover import READ_FOR_MEMBERS
from respread.failover.members import members_on
from respread.failover.outage import Facts, Outage
from respread.failover.preview import consequences
from respread.inputs.cluster import read_cluster
from respread.kube.api import MERGE_PATCH, Api
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, harmless
from respread.runtime.preflight import check_crds
from respread.state import Node, Snapshot, kinds
from respread.state.nodes import NODE_LEASES

_MANAGER = {"fieldManager": "respread-confirm-off"}


def ask_and_confirm(access: Access, node: str, yes: bool) -> None:
    outage, unseen = with_cluster(access, lambda api: _outage_with_its_pods(api, node))
    click.echo(f"{node} was last heard from at {timestamp(outage.life.at)}. If you confirm:")
    for pod, consequence in consequences(outage):
        click.echo(harmless(f"  {pod.namespace}/{pod.name}: {consequence}"))
    if unseen:
        click.echo(f"Pods shown as staying may be deleted too, as there is {'; '.join(unseen)}.")
    click.secho(
        "\nSuspended or unreachable is not off. If the machine still runs, or resumes later, "
        "old and new pods will write to the same disks, which can corrupt them.",
        bold=True,
    )
    try:
        agreed = yes or click.confirm(f"Have you seen that {node} is powered off?")
    except click.Abort:
        agreed = False
    if not agreed:
        raise RespreadError("nothing was confirmed")
    with_cluster(access, lambda api: _confirm(api, outage))
    click.echo(f"Confirmed. Follow it with: kubectl get nodefailover {outage.record.name} --watch")


async def _outage_with_its_pods(api: Api, name: str) -> tuple[Outage, list[str]]:
    """Reads the node's open outage and its pods.

    Also returns a message for each kind that could not be read.
    """
    wanted = (kinds.NAMESPACE, *READ_FOR_MEMBERS, kinds.VM, kinds.VMI)
    inventory = await read_cluster(api, None, wanted=wanted)
    await api.load(inventory.snapshot, kinds.POD, fieldSelector=f"spec.nodeName={name}")
    outage = await _confirmable_outage(api, name, inventory.snapshot)
    return outage, list(inventory.missing.values())


async def _confirmable_outage(api: Api, name: str, snapshot: Snapshot) -> Outage:
    node = await api.read(kinds.NODE, name)
    if not node:
        raise RespreadError(f"the cluster has no node {name}")
    if node.ready:
        raise RespreadError(f"{name} is Ready, so it is not off")
    await check_crds(api)
    for kind in (POLICY, FAILOVER):
        await api.load(snapshot, kind)
    if unknown := snapshot.unreadable_about(name):
        raise RespreadError(str(unknown))
    records = [r for r in snapshot.failovers_of(name) if r.is_open and r.spec.node.uid == node.uid]
    if not records:
        raise RespreadError(f"{name} has no open outage: {_why_no_record(snapshot, node)}")
    lease = await api.read(kinds.LEASE, name, NODE_LEASES)
    outage = Outage(Facts(snapshot, node, lease, storm_free={}), records[-1], clock.now())
    if not outage.is_silent:
        raise RespreadError(f"the kubelet of {name} has reported recently, so it may not be off")
    return outage


def _why_no_record(snapshot: Snapshot, node: Node) -> str:
    delays = [member.policy.failover.after for member in members_on(snapshot, node)]
    if not delays:
        return "no policy with failover was found that selects a VM or stateful pod on it"
    if clock.now() < (due := node.since + min(delays)):
        return f"its failover.after ends at {timestamp(due)}; try again then"
    return "Respread has not recorded one, and may not be running; see: respread status"


async def _confirm(api: Api, shown: Outage) -> None:
    """Sets `spec.confirmedOff` on the NodeFailover.

    The prompt may have been on the screen for a long time, so this first checks that the outage is
    the same and that the node has sent no heartbeat since.
    """
    outage, _ = await _outage_with_its_pods(api, shown.facts.node.name)
    if (outage.record.uid, outage.life) != (shown.record.uid, shown.life):
        raise RespreadError(
            "the node sent a heartbeat, or has a new NodeFailover; nothing was confirmed"
        )
    path = FAILOVER.path_of(outage.record)
    # If confirmedOff is still true but no longer counts, unset it first. Only a change of the
    # field gives it a new time in managedFields.
    is_void = outage.record.spec.confirmed_off and not outage.is_confirmed
    for value in (False, True) if is_void else (True,):
        patch = {"metadata": {"uid": outage.record.uid}, "spec": {"confirmedOff": value}}
        await api.request("PATCH", path, patch, query=_MANAGER, content_type=MERGE_PATCH)
