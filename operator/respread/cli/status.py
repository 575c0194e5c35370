"""`respread status`: the most urgent items and the policies on one screen, or all as JSON."""

from datetime import datetime
from http import HTTPStatus

from respread import clock
from respread.api import Policy, timestamp
from respread.api.reason import Urgency
from respread.api.v1alpha1.policy_status import AvailabilitySummary
from respread.cli.cluster import with_cluster
from respread.cli.terminal import Terminal, dump_json, since
from respread.inputs.cluster import read_cluster
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of
from respread.plan.overview import (
    Item,
    availability_in,
    is_current,
    leads,
    no_leader,
    overview,
    pause_of,
)
from respread.runtime.election import LEASE_NAME
from respread.runtime.preflight import check_crds
from respread.state import Lease, Snapshot
from respread.state.kinds import LEASE, OURS

_MOST_DOWN = 3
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
    show(availability_in(snapshot), leader, policies, items, now)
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
    up: AvailabilitySummary | None,
    leader: Lease | None,
    policies: list[Policy],
    items: list[Item],
    now: datetime,
) -> None:
    dump_json(
        {
            "availability": up and up.to_json(),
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
    up: AvailabilitySummary | None,
    leader: Lease | None,
    policies: list[Policy],
    items: list[Item],
    now: datetime,
) -> None:
    out, urgent = Terminal(), sum(item.needs_a_person for item in items)
    if up:
        _print_availability(
            out, up, now, is_current=bool(leader) and all(map(is_current, policies))
        )
    is_early = bool(up and any(each.deadline for each in up.worst))
    problems = f"{count_of(urgent, 'problem')} {'needs' if urgent == 1 else 'need'}"
    verdict = f"{problems if urgent else 'Nothing needs'} attention"
    verdict += " yet." if is_early and not urgent else "."
    who = f" Leader: {leader.holder} (namespace {leader.namespace})" if leader else ""
    out.say(verdict + who, "bold red" if urgent else "bold" if up and up.worst else "bold green")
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


def _print_availability(
    out: Terminal, up: AvailabilitySummary, now: datetime, *, is_current: bool
) -> None:
    counts = (
        (up.down, "down"),
        (up.degraded, "short of a replica"),
        (up.workloads - up.down - up.degraded, "up"),
    )
    parts = ", ".join(f"{count} {state}" for count, state in counts if count) or "none is selected"
    style = "bold red" if up.down else "bold yellow" if up.degraded or not is_current else "bold"
    out.say(f"Workloads{'' if is_current else ', as last reported'}: {parts}.", style)
    for each in up.worst[:_MOST_DOWN]:
        state = f"{each.ready} of {each.wanted} Ready" if each.ready else "down"
        text = f"{each.kind} {each.namespace}/{each.name}: {state} {since(each.since, now)}"
        out.field("", f"{text}: {each.message}", "yellow" if each.ready else "red", 2)
    if (more := up.down + up.degraded - _MOST_DOWN) > 0:
        out.say(f"And {more} more; see them with: respread status -o json", indent=2)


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
