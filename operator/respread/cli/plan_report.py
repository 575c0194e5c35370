"""Shows a plan as tables or as JSON."""

from collections.abc import Iterator

from respread.cli.terminal import Terminal, dump_json, styled
from respread.decisions.plan.failure import Damage
from respread.decisions.plan.moves import Placement, Plan
from respread.decisions.wording import count_of, some_of
from respread.inputs.inventory import Inventory
from respread.model.kinds import READ_FOR_CLAIMS, READ_FOR_SURGE
from respread.model.objects import Record
from respread.model.pods import Pod
from respread.model.policy_spec import Method

_LONGEST_BAR = 10


def print_json(plan: Plan, damage: Damage | None, inventory: Inventory) -> None:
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


def print_table(plan: Plan, damage: Damage | None, inventory: Inventory) -> None:
    out = Terminal()
    if damage:
        _print_damage(out, damage)
    if plan.moves:
        _print_moves(out, plan)
    if plan.unmet:
        rows = ((_name(f.kind, f), styled(str(f.reason), "yellow"), f.message) for f in plan.unmet)
        out.table(("LEFT AS IT IS", "REASON", "WHY"), rows)
        out.say()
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
            m.spec.method + ("" if m.enforced else " (not enforced)"),
        )
        for number, m in enumerate(plan.moves, 1)
    )
    out.table(("#", "POD", "FROM", "TO", "METHOD"), rows)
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
    rows = [
        *(
            (styled("loses every replica", "bold red"), _name(*w), "")
            for w in damage.lose_every_replica
        ),
        *(
            (styled("cannot be placed", "red"), _name(*_subject(pod)), why)
            for pod, why in damage.unplaceable
        ),
        *(
            (styled("is stranded", "yellow"), _name(*_subject(pod)), why)
            for pod, why in damage.stranded
        ),
    ]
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
        idle |= {kind.name for kind in READ_FOR_CLAIMS}
    spreads = (policy.spec.spread for policy in snapshot.policies if policy.spec)
    if all(not spread or spread.method == Method.EVICT for spread in spreads):
        idle |= {kind.name for kind in READ_FOR_SURGE}
    return ((kind, why) for kind, why in sorted(inventory.missing.items()) if kind not in idle)


def _bar(placement: Placement, node: str) -> str:
    count = placement.get(node, 0)
    return f"{count} {'#' * min(count, _LONGEST_BAR)}"


def _subject(pod: Pod) -> tuple[str, Record]:
    if pod.is_launcher and pod.stands_for:
        kind, name = pod.stands_for
        return kind, Record(uid="", name=name, namespace=pod.namespace)
    return "Pod", pod


def _about_pod(pod: Pod, message: str) -> dict[str, object]:
    return _identity(*_subject(pod)) | {"node": pod.node, "message": message}


def _identity(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "namespace": record.namespace, "name": record.name}


def _name(kind: str, record: Record) -> str:
    return f"{kind} {record.namespace}/{record.name}"
