"""`respread plan --drain`, as tables or as JSON."""

from collections.abc import Sequence

from respread import clock
from respread.cli.preview import missing_kinds, read_with_policies
from respread.cli.reading import exit_code, gaps_json, is_partial, print_gaps
from respread.cli.terminal import Terminal, dump_json, styled
from respread.inputs.inventory import Inventory
from respread.kube.kubeconfig import Access
from respread.messages import count_of, some_of
from respread.plan.drain import DrainPreview, preview_drain
from respread.rebalance.planners.drain.departure import Departure, Mover
from respread.state.kinds import PDB
from respread.workloads.census import name_of, title_of


def report_drain(
    paths: Sequence[str], access: Access, output: str, policy: str | None, nodes: Sequence[str]
) -> int:
    inventory = read_with_policies(paths, access, policy)
    found = preview_drain(inventory.snapshot, nodes, clock.now())
    if output == "json":
        pods = [_as_json(found, each) for each in found.departures]
        dump_json(
            {"nodes": found.nodes, "pods": pods, **gaps_json(inventory, missing_kinds(inventory))}
        )
    else:
        print_preview(Terminal(), found, inventory)
    is_forbidden = not paths and PDB.name in inventory.missing
    is_in_doubt = found.is_in_doubt or is_partial(inventory) or is_forbidden
    return exit_code(inventory, has_findings=bool(found.blocked), is_in_doubt=is_in_doubt)


def print_preview(out: Terminal, found: DrainPreview, inventory: Inventory) -> None:
    departures, nodes = found.departures, some_of(found.nodes)
    if departures:
        rows = (
            (title_of(d.pod), d.pod.node, d.destination or "-", d.method or "-", _who(d))
            for d in departures
        )
        out.table(("POD", "FROM", "TO", "METHOD", "BY"), rows)
        out.say()
    blockers = ((each, found.blocker(each)) for each in departures)
    effects = [
        *((styled(why.reason, "red"), title_of(d.pod), why.message) for d, why in blockers if why),
        *(
            (styled("Downtime", "yellow"), title_of(d.pod), d.downtime)
            for d in departures
            if d.downtime
        ),
    ]
    if effects:
        out.table(("PROBLEM", "POD", "DETAIL"), effects)
        out.say()
    print_left(out, found)
    print_gaps(out, inventory, missing_kinds(inventory), "The plan")
    if not departures:
        out.say(f"No pod has to leave {nodes}.", "bold")
        return
    pods, ours = count_of(len(departures), "pod"), sum(d.by == Mover.RESPREAD for d in departures)
    lossy = sum(bool(each.downtime) for each in departures)
    out.say(
        f"{pods} to leave {nodes}: Respread moves {ours}, {lossy} would have downtime, and "
        f"{len(found.blocked)} would block the drain or have no place.",
        "bold",
    )


def print_left(out: Terminal, found: DrainPreview) -> None:
    """Says why Respread leaves pods to kubectl, with those of one cause in one row."""
    causes: dict[str, list[str]] = {}
    for each in found.left:
        causes.setdefault(each.note or each.why_it_stays, []).append(title_of(each.pod))
    if causes:
        out.table(
            ("LEFT TO KUBECTL", "WHY"), ((some_of(pods), why) for why, pods in causes.items())
        )
        out.say()


def _who(departure: Departure) -> str:
    return departure.note or "" if departure.by == Mover.UNDER_WAY else departure.by


def _as_json(found: DrainPreview, departure: Departure) -> dict[str, object]:
    pod, blocker = departure.pod, found.blocker(departure)
    kind, name = name_of(pod)
    return {
        "kind": kind,
        "namespace": pod.namespace,
        "name": name,
        "from": pod.node,
        "to": departure.destination,
        "method": departure.method,
        "by": departure.by,
        "note": departure.note,
        "downtime": departure.downtime,
        "reason": blocker and blocker.reason,
        "message": blocker and blocker.message,
    }
