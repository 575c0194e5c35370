"""`respread status`: the most urgent items and the policies on one screen, or all as JSON."""

from datetime import datetime
from http import HTTPStatus

from respread import clock
from respread.api import Policy, timestamp
from respread.api.reason import Urgency
from respread.cli.cluster import with_cluster
from respread.cli.terminal import Terminal, dump_json
from respread.inputs.inventory import read_cluster
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of
from respread.plan.overview import Item, leads, no_leader, overview, pause_of
from respread.runtime.election import LEASE_NAME
from respread.runtime.preflight import check_crds
from respread.state import Lease, Snapshot
from respread.state.kinds import LEASE, OURS

_MOST_ITEMS = 5
_MOST_POLICIES = 6


def report_status(access: Access, output: str) -> int:
    snapshot, lease = with_cluster(access, _read)
    now = clock.now()
    items = overview(snapshot, now)
    leader = lease if leads(lease, now) else None
    if not leader:
        items = sorted([no_leader(lease), *items], key=lambda each: each.urgency)
    policies = sorted(snapshot.policies, key=lambda each: each.rank)
    show = _print_json if output == "json" else _print_text
    show(leader, policies, items, now)
    return int(any(item.needs_a_person for item in items))


async def _read(api: Api) -> tuple[Snapshot, Lease | None]:
    await check_crds(api)
    inventory = await read_cluster(api, None, wanted=OURS)
    try:
        lease = await read_lease(api)
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        lease, inventory.missing[LEASE.name] = None, "no permission to list leases"
    if causes := "; ".join(inventory.missing.values()):
        raise RespreadError(f"cannot read status: {causes}; ask for ClusterRole respread-reader")
    return inventory.snapshot, lease


async def read_lease(api: Api) -> Lease | None:
    """The leader election Lease. It is looked for in all namespaces, as the operator may run in
    any."""
    query = {"fieldSelector": f"metadata.name={LEASE_NAME}"}
    leases = [LEASE.parse(body) async for body in api.list(LEASE.path(), query)]
    return max(leases, key=lambda each: each.renewed, default=None)


def _print_json(
    leader: Lease | None, policies: list[Policy], items: list[Item], now: datetime
) -> None:
    dump_json(
        {
            "needsAPerson": any(item.needs_a_person for item in items),
            "leader": leader
            and {
                "identity": leader.holder,
                "namespace": leader.namespace,
                "renewedAt": timestamp(leader.renewed),
            },
            "policies": [
                {
                    "name": each.name,
                    "mode": each.effective_mode(now),
                    "paused": pause_of(each, now),
                    "status": each.status and each.status.to_json(),
                }
                for each in policies
            ],
            "items": [
                {
                    "subject": item.subject,
                    "message": item.message,
                    "needsAPerson": item.needs_a_person,
                    "command": item.command,
                }
                for item in items
            ],
        }
    )


def _print_text(
    leader: Lease | None, policies: list[Policy], items: list[Item], now: datetime
) -> None:
    out, urgent = Terminal(), sum(item.needs_a_person for item in items)
    problems = f"{count_of(urgent, 'problem')} {'needs' if urgent == 1 else 'need'}"
    verdict = f"{problems if urgent else 'Nothing needs'} attention."
    who = f" Leader: {leader.holder} (namespace {leader.namespace})" if leader else ""
    out.say(verdict + who, "bold red" if urgent else "bold green")
    for item in items[:_MOST_ITEMS]:
        style = "red" if item.urgency <= Urgency.DOWN else "yellow" if item.needs_a_person else ""
        out.field("!" if item.needs_a_person else "-", f"{item.subject}: {item.message}", style, 2)
        out.verbatim([f"$ {item.command}"] if item.command else [], "cyan", 2)
    out.say()
    if policies:
        rows = (_row(policy, now) for policy in policies[:_MOST_POLICIES])
        out.table(("POLICY", "MODE", "SPREAD", "MOVING", "STRANDED", "PAUSED"), rows)
    else:
        out.say("There is no PlacementPolicy, so nothing is spread or failed over.", "yellow")
    if more := len(items[_MOST_ITEMS:]) + len(policies[_MOST_POLICIES:]):
        out.say(f"And {more} more; see them with: respread status -o json")


def _row(policy: Policy, now: datetime) -> tuple[str, ...]:
    spread = policy.status.spread if policy.status else None
    failover = policy.status.failover if policy.status else None
    return (
        policy.name,
        policy.moves_fault[0] if policy.moves_fault else policy.effective_mode(now),
        f"{spread.workloads - spread.unmet}/{spread.workloads}" if spread else "-",
        str(spread.moving) if spread else "-",
        f"{failover.stranded}/{failover.workloads}" if failover else "-",
        pause_of(policy, now) or "",
    )
