"""`respread explain`, as text or as JSON."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from respread import clock
from respread.api import timestamp
from respread.cli.cluster import read_inventory, with_cluster
from respread.cli.plan import pending_json
from respread.cli.preview import add_policies, missing_kinds
from respread.cli.reading import CANNOT_JUDGE, FINE, exit_code, gaps_json, print_gaps, print_input
from respread.cli.standing import hidden_by, print_availability, print_records, standing_json
from respread.cli.terminal import Terminal, dump_json
from respread.inputs.cluster import read_cluster
from respread.inputs.files import read_policies
from respread.inputs.inventory import Inventory
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.events import SeenEvent, read_events
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, some_of
from respread.plan.explanation import Explanation, explain
from respread.plan.standing import standing_of
from respread.plan.subjects import find_subject, owner_versions
from respread.rebalance.planners.drain.departure import Departure
from respread.state import Snapshot
from respread.workloads import KINDS

_MOST_NODES = 12
_MOST_PODS = 5
_MOST_EVENTS = 8
_TELLING = (
    "Node",
    "PlacementPolicy",
    "NodeFailover",
    "PodMove",
    "Event",
    *KINDS,
    "VirtualMachineInstance",
)
"""The kinds that would add to what a tenant is told."""


def report_explanation(
    reference: str,
    paths: Sequence[str],
    access: Access,
    output: str,
    policy: str | None,
    namespace: str | None,
) -> int:
    previewed = read_policies(policy) if policy else []
    inventory = read_inventory(paths, access)
    if not paths and inventory.missing.keys() & {"Node", "Pod"}:
        return with_cluster(access, partial(_explain_to_a_tenant, reference, namespace, output))
    add_policies(inventory, previewed, None if paths else access)
    snapshot, aliases = inventory.snapshot, dict[str, str]()
    if not paths:
        namespace, aliases = with_cluster(access, partial(_discover, snapshot, namespace))
    subject = find_subject(snapshot, reference, namespace, aliases)
    show = _print_json if output == "json" else _print_text
    show(explain(snapshot, subject, clock.now()), inventory)
    return exit_code(inventory)


async def _explain_to_a_tenant(reference: str, namespace: str | None, output: str, api: Api) -> int:
    """Says what one namespace shows, to a user who may not list the nodes or all pods."""
    inventory = await read_cluster(api, namespace := namespace or api.namespace)
    if why := inventory.missing.get("Pod"):
        raise RespreadError(f"{why} in the namespace {namespace}")
    snapshot, events = inventory.snapshot, list[SeenEvent]()
    subject = find_subject(snapshot, reference, *await _discover(snapshot, namespace, api))
    names = {subject.name, *(each.name for p in subject.pods for each in (p, p.owner) if each)}
    try:
        events = [
            e for e in await read_events(api, namespace, {}) if e.is_news and e.about in names
        ]
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        inventory.missing["Event"] = "no permission to list events"
    standing, events = standing_of(snapshot, subject, clock.now()), events[-_MOST_EVENTS:]
    placement = dict(sorted(Counter(p.node for p in subject.pods if p.live and p.node).items()))
    unseen = [(kind, why) for kind, why in sorted(inventory.missing.items()) if kind in _TELLING]
    if output == "json":
        heard = [
            {"time": timestamp(e.at), "reason": e.reason, "message": e.message} for e in events
        ]
        told = {"placement": placement, "events": heard, **gaps_json(inventory, unseen)}
        dump_json(standing_json(subject, standing, inventory) | told)
    else:
        print_availability(out := Terminal(), subject, standing, inventory)
        _print_placement(out, placement)
        print_records(out, standing, events)
        out.say()
        causes = "".join(f"; {why}" for _, why in unseen)
        out.say(f"Not seen: why it moves or not, and what a failure would do{causes}.", "yellow")
        print_input(out, inventory)
    return CANNOT_JUDGE if inventory.unreadable else FINE


async def _discover(
    snapshot: Snapshot, namespace: str | None, api: Api
) -> tuple[str, dict[str, str]]:
    namespace, aliases = namespace or api.namespace, dict[str, str]()
    for version in sorted(owner_versions(snapshot, namespace) - {"v1", "apps/v1"}):
        with suppress(ApiError):  # Its kinds can still be spelt out.
            for resource in (await api.request("GET", f"/apis/{version}"))["resources"]:
                names = resource["name"], *resource.get("shortNames", ())
                aliases |= dict.fromkeys(names, resource["kind"].lower())
    return namespace, aliases


def _of_drain(departure: Departure) -> str:
    source = departure.pod.node
    if departure.move:
        return f"it is to move from {source} to {departure.destination}, by {departure.method}"
    return f"it is still on {source}: {departure.note or departure.why_it_stays}"


def _print_json(found: Explanation, inventory: Inventory) -> None:
    subject, candidate, move = found.subject, found.candidate, found.move
    dump_json(
        {
            **standing_json(subject, found.standing, inventory),
            "workload": candidate
            and {"kind": candidate.workload.kind, "name": candidate.workload.name},
            "policy": candidate and candidate.policy.name,
            "failoverPolicy": found.failover and found.failover.name,
            "overridden": candidate.overridden if candidate else [],
            "placement": found.placement,
            "reason": found.blocker,
            "message": found.message,
            "remedy": found.remedy,
            "move": move
            and {
                "pod": move.pod.name,
                "from": move.source,
                "to": move.destinations[0],
                "method": move.method,
                "cause": move.cause,
            },
            "pending": list(map(pending_json, found.pending)),
            "drains": [{"pod": d.pod.name, "message": _of_drain(d)} for d in found.departures],
            "optOuts": [{"pods": pods, "message": why} for why, pods in found.opt_outs.items()],
            "betterNodes": [{"nodes": v, "message": k} for k, v in found.better_nodes.items()],
            "ifNodeFailed": [{"node": node, "message": why} for node, why in found.fates.items()],
            **gaps_json(inventory, missing_kinds(inventory)),
        }
    )


def _print_placement(out: Terminal, placement: dict[str, int]) -> None:
    counts = (f"{node}={count}" for node, count in placement.items())
    out.field("Placement", some_of(counts, _MOST_NODES) or "no live pod has a node")


def _print_text(found: Explanation, inventory: Inventory) -> None:
    print_availability(out := Terminal(), found.subject, found.standing, inventory)
    if not hidden_by(found.standing, inventory):
        _print_details(out, found)
    out.say()
    print_gaps(out, inventory, missing_kinds(inventory), "This")


def _print_details(out: Terminal, found: Explanation) -> None:
    subject, candidate = found.subject, found.candidate
    if candidate:
        workload, mode = candidate.workload, candidate.policy.effective_mode(candidate.now)
        if (workload.kind, workload.name) != (subject.kind, subject.name):
            out.field("Part of", f"{workload.kind} {workload.name}")
        losers = f", over {some_of(candidate.overridden)}" if candidate.overridden else ""
        out.field("Policy", f"{candidate.policy.name} ({mode}){losers}")
    if failover := found.failover:
        out.field("Failover", f"{failover.name} ({failover.record.effective_mode(clock.now())})")
    _print_placement(out, found.placement)
    for each in found.pending[:_MOST_PODS]:
        out.field("Pending", f"{each.pod.name}: {each.reason}: {each.message}", "red")
    for departure in found.departures[:_MOST_PODS]:
        out.field("Drain", f"{departure.pod.name}: {_of_drain(departure)}")
    for why, pods in found.opt_outs.items():
        out.field("Opted out", f"{some_of(pods)}: {'each' if len(pods) > 1 else 'it'} {why}")
    if found.blocker:
        out.field("Held", f"{found.blocker}: {found.message}", "yellow")
    else:
        out.field("Moves", found.message)
    if move := found.move:
        way = f"from {move.source} to {move.destinations[0]}, by {move.method}"
        way += f", to make way for {other.name}" if (other := move.for_another_pod) else ""
        out.field("Next move", f"{move.pod.name} {way}", "green")
    if found.remedy:
        out.field("To free it", found.remedy)
    print_records(out, found.standing)
    for headers, rows in (
        (("EMPTIER NODES", "VERDICT"), [(some_of(v), k) for k, v in found.better_nodes.items()]),
        (("IF IT DIED", "THEN"), list(found.fates.items())),
    ):
        if rows:
            out.say()
            out.table(headers, rows)
