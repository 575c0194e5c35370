"""`respread plan`, as tables or as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from respread import clock
from respread.cli.cluster import read_inventory, require_placement, with_cluster
from respread.cli.plan_load import pool_json, print_pool
from respread.cli.terminal import Terminal, dump_json, styled
from respread.inputs.files import read_policies
from respread.inputs.inventory import Inventory
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.kube.usage import read_usage
from respread.messages import RespreadError, count_of, some_of
from respread.meta import ZONE, Record
from respread.plan.failure import Damage, fail
from respread.plan.moves import Placement, Plan, play_out
from respread.rebalance.methods import METHODS, MIGRATE, methods_of
from respread.rebalance.pools import pools_of, with_readings
from respread.state import Node, Pod, Snapshot
from respread.state.kinds import READ_FOR_PVCS, VM
from respread.state.usage import Usage
from respread.workloads.reach import advice, unhandled

_LONGEST_BAR = 10
_NO_USAGE = Usage(trouble="usage is read only from a cluster")


def report_plan(
    paths: Sequence[str],
    access: Access,
    output: str,
    policy: str | None,
    fail_node: Sequence[str],
    fail_zone: Sequence[str],
) -> None:
    previewed = read_policies(policy) if policy else []
    inventory = read_inventory(paths, access)
    require_placement(inventory)
    snapshot, now = inventory.snapshot, clock.now()
    for each in previewed:
        if applied := snapshot.policies.named(each.name):
            snapshot.remove(applied)
        snapshot.put(each)
    if any(pool.is_measured for pool in pools_of(snapshot)):
        snapshot.usage = _NO_USAGE if paths else with_cluster(access, partial(_usage, snapshot))
    failing = _failing(snapshot, fail_node, fail_zone)
    damage = fail(snapshot, failing, now) if failing else None
    show = _print_json if output == "json" else _print_table
    show(play_out(snapshot, now), damage, inventory)


async def _usage(snapshot: Snapshot, api: Api) -> Usage:
    try:
        usage = with_readings(snapshot, await read_usage(api, "nodes"))
        return replace(usage, pods=await read_usage(api, "pods"))
    except ApiError as error:
        return Usage(trouble=str(error))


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
            "load": [pool_json(*each) for each in plan.pools],
            "unhandled": [
                {"policy": policy, "section": section} | each.to_json()
                for policy, reach in plan.reach.items()
                for section, pods in (("spread", reach.spread), ("failover", reach.failover))
                for each in unhandled(pods)
            ],
            "selectNothing": [{"policy": name, "message": why} for name, why in plan.idle.items()],
            "failure": damage
            and {
                "nodes": damage.nodes,
                "loseEveryReplica": [_identity(*w) for w in damage.lose_every_replica],
                "unplaceable": [_about_pod(*each) for each in damage.unplaceable],
                "stranded": [_about_pod(*each) for each in damage.stranded],
            },
            "skipped": [{"kind": kind, "reason": why} for kind, why in _blind_spots(inventory)],
            "unreadable": sorted(inventory.unreadable),
        }
    )


def _print_table(plan: Plan, damage: Damage | None, inventory: Inventory) -> None:
    out = Terminal()
    if damage:
        _print_damage(out, damage)
    if plan.moves:
        _print_moves(out, plan)
    for before, after in plan.pools:
        print_pool(out, before, after)
    if plan.unmet:
        rows = ((_name(f.kind, f), styled(str(f.reason), "yellow"), f.message) for f in plan.unmet)
        out.table(("LEFT AS IT IS", "REASON", "WHY"), rows)
        out.say()
    for policy, reach in plan.reach.items():
        for note in filter(None, (plan.idle.get(policy), *advice(reach))):
            out.say(f"Policy {policy}: {note}.", "yellow")
    if gaps := [why for _, why in _blind_spots(inventory)] + sorted(inventory.unreadable):
        out.say(f"The plan may be wrong, with {'; '.join(gaps)}.", "yellow")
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
            str(m.spec.steering),
            m.spec.method + ("" if m.enforced else " (not enforced)"),
        )
        for number, m in enumerate(plan.moves, 1)
    )
    out.table(("#", "POD", "FROM", "TO", "STEERING", "METHOD"), rows)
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


def _print_damage(out: Terminal, damage: Damage) -> None:
    wiped_out = styled("loses every replica", "bold red")
    rows = [(wiped_out, _name(*each), "") for each in damage.lose_every_replica]
    for effect, pods in (
        (styled("cannot be placed", "red"), damage.unplaceable),
        (styled("is stranded", "yellow"), damage.stranded),
    ):
        rows += [(effect, _name(*_subject(pod)), why) for pod, why in pods]
    failure = f"If {some_of(damage.nodes)} failed"
    out.say(
        f"{failure}:" if rows else f"{failure}, all would keep a replica and be placed again.",
        "bold",
    )
    if rows:
        out.table(("EFFECT", "WORKLOAD", "DETAIL"), rows)
    out.say()


def _blind_spots(inventory: Inventory) -> Iterator[tuple[str, str]]:
    """The missing kinds that could have changed the plan."""
    snapshot = inventory.snapshot
    idle = {"KubeVirt", "HyperConverged", "NodeFailover", "CSIDriver"}
    if not any(True for _ in snapshot.pods_claiming):
        idle |= {kind.name for kind in READ_FOR_PVCS}
    spreads = [p.spec.spread for p in snapshot.policies if p.spec and p.spec.spread]
    used = {kind for spread in spreads for method in methods_of(spread) for kind in method.reads}
    if snapshot.launchers[True] and any(VM.name in spread.workloads for spread in spreads):
        used.update(MIGRATE.reads)
    idle |= {kind.name for each in METHODS.values() for kind in each.reads if kind not in used}
    return ((kind, why) for kind, why in sorted(inventory.missing.items()) if kind not in idle)


def _bar(placement: Placement, node: str) -> str:
    count = placement.get(node, 0)
    return f"{count} {'#' * min(count, _LONGEST_BAR)}"


def _subject(pod: Pod) -> tuple[str, Record]:
    if pod.is_launcher and pod.owner:
        return VM.name, Record(uid="", name=pod.owner.name, namespace=pod.namespace)
    return "Pod", pod


def _about_pod(pod: Pod, message: str) -> dict[str, object]:
    return _identity(*_subject(pod)) | {"node": pod.node, "message": message}


def _identity(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "namespace": record.namespace, "name": record.name}


def _name(kind: str, record: Record) -> str:
    return f"{kind} {record.namespace}/{record.name}"
