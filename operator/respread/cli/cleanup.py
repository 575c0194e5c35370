"""`respread cleanup` removes what Respread left in the cluster.

That is its watchdog agents, labels, annotations, taints, scheduling gates, finished migrations and
ConfigMap of trusted fence devices. It also undoes any surge under way. All are found by name or
label, so no PodMove or NodeFailover is needed. It deletes no CRD, and powers no machine on.
"""

import asyncio
from collections.abc import Iterator

import click

from respread import clock
from respread.api import FAILOVER, NodeFailover
from respread.cli.cluster import with_cluster
from respread.cli.disarm import remove_agents
from respread.decisions import DeleteMigration, Disarm, ForgetDrain, SetTaint, StoreOutages, Write
from respread.failover.marks import is_marked_stranded, stranded_mark
from respread.fencing.trust import trust_path
from respread.kube.api import Api
from respread.kube.errors import ApiError, ignoring_conflicts
from respread.kube.kubeconfig import Access
from respread.kube.writes import apply, armed_moves, gated_pods
from respread.messages import RespreadError
from respread.rebalance.methods import METHODS
from respread.rebalance.methods.surge_marks import may_be_evicted_soon
from respread.rebalance.progress import mark_writes
from respread.state import Snapshot
from respread.state.kinds import MIGRATION, NODE, PDB, POD, TRUST_RECORD, VMI
from respread.state.kubevirt import MOVE_LABEL
from respread.state.nodes import OUT_OF_SERVICE
from respread.state.pods import STRANDED
from respread.workloads import REQUIRED_WORKLOAD_KINDS

_ROUNDS = 60
_AT_ONCE = 32
_STILL_DOWN = "may still be down; see to the machine, and to any pods that are stranded on it"


def report_cleanup(access: Access, watchdog_only: bool) -> None:
    count = with_cluster(access, remove_agents)
    if watchdog_only:
        click.echo("The watchdog agents are removed." if count else "No watchdog agent was found.")
        return
    count += with_cluster(access, _clean_up) + with_cluster(access, _delete_trust)
    with_cluster(access, _name_open_outages)
    click.echo("Nothing of Respread's is left." if count else "Nothing of Respread's was found.")


async def _delete_trust(api: Api) -> int:
    """Deletes the ConfigMap of trusted fence devices.

    It is looked for in all namespaces, since the operator may have run in any.
    """
    listing = api.list("/api/v1/configmaps", {"fieldSelector": f"metadata.name={TRUST_RECORD}"})
    namespaces = [each["metadata"]["namespace"] async for each in listing]
    for namespace in namespaces:
        with ignoring_conflicts():
            await api.request("DELETE", trust_path(namespace))
            click.echo(f"configmap {namespace}/{TRUST_RECORD}: deleted")
    return len(namespaces)


async def _name_open_outages(api: Api) -> None:
    with ignoring_conflicts():  # The CRD may be gone.
        async for record in api.records(FAILOVER):
            if isinstance(record, NodeFailover) and record.is_open:
                is_fenced = record.may_be_off_on_our_command
                state = "fenced, and may still be powered off" if is_fenced else _STILL_DOWN
                click.echo(f"node {record.spec.node.name}: {state}")


async def _clean_up(api: Api) -> int:
    """Removes Respread's labels, taints, gates and finished migrations, and counts the writes.

    It repeats until nothing is found, as an edit can conflict and undoing a surge takes several
    edits. It raises after _ROUNDS rounds, or if every write of a round is refused.
    """
    done, turns = 0, asyncio.Semaphore(_AT_ONCE)
    refusals: list[str] = []

    async def take(write: Write) -> None:
        nonlocal done
        subject = write.subject
        name = f"{type(subject).__name__.lower()} {subject.path}"
        async with turns:
            try:
                with ignoring_conflicts():
                    await apply(api, write)
                    click.echo(f"{name}: {write.done}")
                    done += 1
            except ApiError as error:
                refusals.append(f"{name}: {error}")

    for _ in range(_ROUNDS):
        snapshot = await _marked_objects(api)
        writes: list[Write] = [Disarm(move) for move in await armed_moves(api)]
        writes += _removals(snapshot)
        marked = (m.marked(snapshot, ns) for m in METHODS.values() for ns in snapshot.pods_in)
        if not writes and not any(marked):
            return done
        await asyncio.gather(*map(take, writes))
        if refusals and len(refusals) == len(writes):
            raise RespreadError(refusals[0])
        refusals.clear()
        await asyncio.sleep(0.25)
    for pod in (p for p in snapshot.pods if p.is_detached and may_be_evicted_soon(snapshot, p)):
        raise RespreadError(
            f"the surge of pod {pod.path} cannot be undone safely while {pod.node} may be drained; "
            "finish the drain or uncordon the node, and run this again"
        )
    raise RespreadError("some labels or taints stay or come back; is the operator still running?")


async def _marked_objects(api: Api) -> Snapshot:
    """Reads the pods and nodes to clean, and the workloads too: a label that comes from a pod
    template is the user's, not Respread's."""
    snapshot = Snapshot()
    await api.load(snapshot, NODE)
    with ignoring_conflicts():
        await api.load(snapshot, MIGRATION, labelSelector=MOVE_LABEL)
    for label in filter(None, (STRANDED, *(method.label for method in METHODS.values()))):
        await api.load(snapshot, POD, labelSelector=label)
    for pod in await gated_pods(api):
        snapshot.put(pod)
    for namespace in list(snapshot.pods_in):
        for kind in (POD, PDB, *REQUIRED_WORKLOAD_KINDS):
            await api.load(snapshot, kind, namespace)
        if any(pod.is_launcher for pod in snapshot.pods_in[namespace]):
            with ignoring_conflicts():
                await api.load(snapshot, VMI, namespace)
    return snapshot


def _removals(snapshot: Snapshot) -> Iterator[Write]:
    yield from mark_writes(snapshot, clock.now())
    for migration in snapshot.migrations:
        if migration.move and migration.finished and not migration.deleting:
            yield DeleteMigration(migration)
    for node in snapshot.nodes:
        if node.carries(OUT_OF_SERVICE):
            yield SetTaint(node, OUT_OF_SERVICE, present=False)
        if node.stored_outages:
            yield StoreOutages(node, ())
        if node.drain_requested:
            yield ForgetDrain(node)
    for pod in snapshot.pods:
        if is_marked_stranded(snapshot, pod):
            yield stranded_mark(pod, present=False)
