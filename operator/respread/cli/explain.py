"""`respread explain`, as text or as JSON."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from respread import clock
from respread.api import timestamp
from respread.cli.cluster import with_cluster
from respread.cli.plan import pending_json
from respread.cli.preview import missing_kinds, read_with_policies
from respread.cli.reading import exit_code, gaps_json, print_gaps
from respread.cli.terminal import Terminal, dump_json
from respread.inputs.inventory import Inventory
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.messages import some_of
from respread.plan.explanation import Explanation, explain
from respread.plan.subjects import find_subject, owner_versions
from respread.rebalance.planners.drain.departure import Departure
from respread.state import Snapshot

_MOST_NODES = 12
_MOST_PODS = 5


def report_explanation(
    reference: str,
    paths: Sequence[str],
    access: Access,
    output: str,
    policy: str | None,
    namespace: str | None,
) -> int:
    inventory = read_with_policies(paths, access, policy)
    snapshot, aliases = inventory.snapshot, dict[str, str]()
    if not paths:
        namespace, aliases = with_cluster(access, partial(_discover, snapshot, namespace))
    subject = find_subject(snapshot, reference, namespace, aliases)
    show = _print_json if output == "json" else _print_text
    show(explain(snapshot, subject, clock.now()), inventory)
    return exit_code(inventory)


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
            "kind": subject.kind,
            "namespace": subject.namespace,
            "name": subject.name,
            "workload": candidate
            and {"kind": candidate.workload.kind, "name": candidate.workload.name},
            "policy": candidate and candidate.policy.name,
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
            "moves": [{"name": each.name} | each.status.to_json() for each in found.moves],
            "ifNodeFailed": [{"node": node, "message": why} for node, why in found.fates.items()],
            **gaps_json(inventory, missing_kinds(inventory)),
        }
    )


def _print_text(found: Explanation, inventory: Inventory) -> None:
    out, subject, candidate = Terminal(), found.subject, found.candidate
    out.say(f"{subject.kind} {subject.namespace}/{subject.name}", "bold")
    if candidate:
        workload, mode = candidate.workload, candidate.policy.effective_mode(candidate.now)
        if (workload.kind, workload.name) != (subject.kind, subject.name):
            out.field("Part of", f"{workload.kind} {workload.name}")
        losers = f", over {some_of(candidate.overridden)}" if candidate.overridden else ""
        out.field("Policy", f"{candidate.policy.name} ({mode}){losers}")
    counts = (f"{node}={count}" for node, count in found.placement.items())
    out.field("Placement", some_of(counts, _MOST_NODES) or "no pod has a node")
    for each in found.pending[:_MOST_PODS]:
        out.field("Pending", f"{each.pod.name}: {each.reason}: {each.message}", "red")
    for departure in found.departures[:_MOST_PODS]:
        out.field("Drain", f"{departure.pod.name}: {_of_drain(departure)}")
    for why, pods in found.opt_outs.items():
        out.field("Opted out", f"{some_of(pods)}: {'each' if len(pods) > 1 else 'it'} {why}")
    if found.blocker:
        out.field("Held", f"{found.blocker}: {found.message}", "yellow")
    else:
        out.field("State", found.message)
    if move := found.move:
        way = f"from {move.source} to {move.destinations[0]}, by {move.method}"
        way += f", to make way for {other.name}" if (other := move.for_another_pod) else ""
        out.field("Next move", f"{move.pod.name} {way}", "green")
    if found.remedy:
        out.field("To free it", found.remedy)
    history = [
        (
            each.name,
            timestamp(each.ended),
            each.status.outcome or each.status.phase,
            each.status.message or "",
        )
        for each in found.moves
    ]
    for headers, rows in (
        (("EMPTIER NODES", "VERDICT"), [(some_of(v), k) for k, v in found.better_nodes.items()]),
        (("RECENT MOVE", "TIME", "RESULT", "DETAIL"), history),
        (("IF IT DIED", "THEN"), list(found.fates.items())),
    ):
        if rows:
            out.say()
            out.table(headers, rows)
    out.say()
    print_gaps(out, inventory, missing_kinds(inventory), "This")
