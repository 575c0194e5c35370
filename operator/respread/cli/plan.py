"""`respread plan`, as tables or as JSON."""

from collections.abc import Sequence

from respread import clock
from respread.cli.cluster import require_namespace
from respread.cli.failures import damage_json, print_damage
from respread.cli.plan_load import pool_json, print_pool
from respread.cli.preview import missing_kinds, read_with_policies
from respread.cli.reading import exit_code, gaps_json, is_partial, print_gaps
from respread.cli.terminal import Terminal, dump_json, styled
from respread.inputs.inventory import Inventory
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of, some_of
from respread.meta import ZONE, Record
from respread.plan.failure import fail
from respread.plan.moves import Placement, Plan, play_out
from respread.rebalance.planners.room.outlook import Outlook
from respread.state import Node, Snapshot
from respread.survival import Damage
from respread.workloads.census import name_of, title_of
from respread.workloads.selected_pods import advice, unhandled

_LONGEST_BAR = 10


def report_plan(
    paths: Sequence[str],
    access: Access,
    output: str,
    policy: str | None,
    namespace: str | None,
    fail_node: Sequence[str],
    fail_zone: Sequence[str],
) -> int:
    inventory = read_with_policies(paths, access, policy)
    require_namespace(inventory, namespace)
    snapshot, now = inventory.snapshot, clock.now()
    failing = _failing(snapshot, fail_node, fail_zone)
    damage, snapshot = fail(snapshot, failing, now, namespace) if failing else (None, snapshot)
    show = _print_json if output == "json" else _print_table
    show(play_out(snapshot, now, namespace), damage, inventory)
    return exit_code(inventory)


def _failing(snapshot: Snapshot, names: Sequence[str], zones: Sequence[str]) -> list[Node]:
    nodes = [n for n in snapshot.nodes if n.name in names or n.labels.get(ZONE) in zones]
    if unknown := set(names) - {node.name for node in nodes}:
        raise RespreadError(f"there is no node {min(unknown)}")
    if unknown := set(zones) - {node.labels.get(ZONE, "") for node in nodes}:
        raise RespreadError(f"no node is in the zone {min(unknown)}")
    return nodes


def _print_json(plan: Plan, damage: Damage | None, inventory: Inventory) -> None:
    dump_json(
        {
            "workloads": plan.workloads,
            "moves": [
                _identity(move.workload.kind, move.workload)
                | {
                    "pod": move.spec.pod.name,
                    "from": move.spec.source,
                    "to": move.spec.destinations[0],
                    "policy": move.spec.policy,
                    "method": move.spec.method,
                    "steering": move.spec.steering,
                    "cause": move.spec.cause,
                    "makesWayFor": (way := move.spec.for_another_pod)
                    and f"{way.namespace}/{way.name}",
                    "enforced": move.enforced,
                }
                for move in plan.moves
            ],
            "placements": [
                _identity(workload.kind, workload) | {"before": before, "after": after}
                for workload, before, after in plan.pictures.values()
            ],
            "unmet": [
                _identity(each.kind, each)
                | {"policy": each.policy, "reason": each.reason, "message": each.message}
                for each in plan.unmet
            ],
            "pending": list(map(pending_json, plan.pending)),
            "load": [pool_json(*each) for each in plan.pools],
            "unhandled": [
                {"policy": policy, "section": section} | each.to_json()
                for policy, reach in plan.reach.items()
                for section, pods in (
                    ("spread", reach.spread),
                    ("failover", reach.failover + reach.left_out),
                )
                for each in unhandled(pods)
            ],
            "selectNothing": [{"policy": name, "message": why} for name, why in plan.idle.items()],
            "failure": damage and damage_json(damage, is_partial(inventory)),
            **gaps_json(inventory, missing_kinds(inventory)),
        }
    )


def pending_json(found: Outlook) -> dict[str, object]:
    kind, name = name_of(found.pod)
    return {
        "kind": kind,
        "namespace": found.pod.namespace,
        "name": name,
        "policy": found.policy.record.name,
        "reason": found.reason,
        "message": found.message,
        "node": found.node,
        "moves": [
            {"namespace": pod.namespace, "pod": pod.name, "to": move.destinations[0]}
            for pod, move in found.steps
        ],
    }


def _print_table(plan: Plan, damage: Damage | None, inventory: Inventory) -> None:
    out = Terminal()
    if damage:
        print_damage(out, some_of(damage.nodes), damage)
    if plan.moves:
        _print_moves(out, plan)
    for before, after in plan.pools:
        print_pool(out, before, after)
    if plan.pending:
        pending = ((title_of(p.pod), styled(p.reason, "yellow"), p.message) for p in plan.pending)
        out.table(("PENDING", "REASON", "WHY"), pending)
        out.say()
    if plan.unmet:
        rows = ((_name(f.kind, f), styled(str(f.reason), "yellow"), f.message) for f in plan.unmet)
        out.table(("LEFT AS IT IS", "REASON", "WHY"), rows)
        out.say()
    for policy, reach in plan.reach.items():
        for note in filter(None, (plan.idle.get(policy), *advice(reach))):
            out.say(f"Policy {policy}: {note}.", "yellow")
    print_gaps(out, inventory, missing_kinds(inventory), "The plan")
    if plan.workloads:
        moves, workloads = count_of(len(plan.moves), "move"), count_of(plan.workloads, "workload")
        out.say(f"{moves}; {len(plan.unmet)} of {workloads} would stay unmet.", "bold")
    else:
        out.say("No policy spreads any workload. Preview one with --policy FILE.", "bold")


def _print_moves(out: Terminal, plan: Plan) -> None:
    rows = (
        (
            str(number),
            f"{m.workload.namespace}/{m.spec.pod.name}",
            m.spec.source,
            m.spec.destinations[0],
            m.spec.cause + (f", for {way.name}" if (way := m.spec.for_another_pod) else ""),
            str(m.spec.steering),
            m.spec.method + ("" if m.enforced else " (not enforced)"),
        )
        for number, m in enumerate(plan.moves, 1)
    )
    out.table(("#", "POD", "FROM", "TO", "CAUSE", "STEERING", "METHOD"), rows)
    out.say()
    pictures = (
        (
            "" if place else _name(workload.kind, workload),
            node,
            _bar(before, node),
            _bar(after, node),
        )
        for workload, before, after in plan.pictures.values()
        for place, node in enumerate(sorted(before | after))
    )
    out.table(("WORKLOAD", "NODE", "BEFORE", "AFTER"), pictures)
    out.say()


def _bar(placement: Placement, node: str) -> str:
    count = placement.get(node, 0)
    return f"{count} {'#' * min(count, _LONGEST_BAR)}"


def _identity(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "namespace": record.namespace, "name": record.name}


def _name(kind: str, record: Record) -> str:
    return f"{kind} {record.namespace}/{record.name}"
