"""Shows whether a workload is up, with its outages and moves: all that a tenant's `explain` has."""

from collections.abc import Sequence

from respread import clock
from respread.api import Downtime, timestamp
from respread.availability import State
from respread.cli.history import downtime_json, downtime_text
from respread.cli.terminal import Terminal, since
from respread.inputs.inventory import Inventory
from respread.kube.events import SeenEvent
from respread.plan.standing import Standing
from respread.plan.subjects import Subject

_STYLES = {State.UP: "green", State.DEGRADED: "yellow", State.DOWN: "bold red", State.STOPPED: ""}


def hidden_by(standing: Standing, inventory: Inventory) -> str:
    """What is missing from the input, if the workload may have pods that it does not show."""
    trouble = standing.availability.trouble
    is_podless = trouble and trouble.reason == Downtime.NO_POD
    return "; ".join(inventory.hiding_pods()) if is_podless else ""


def standing_json(subject: Subject, standing: Standing, inventory: Inventory) -> dict[str, object]:
    found, hidden = standing.availability, hidden_by(standing, inventory)
    trouble = None if hidden else found.trouble
    return {
        "kind": subject.kind,
        "namespace": subject.namespace,
        "name": subject.name,
        "availability": {
            "state": State.UNKNOWN if hidden else found.state,
            "ready": None if hidden else found.ready,
            "wanted": found.wanted,
            "reason": trouble and trouble.reason,
            "message": hidden or (trouble and trouble.message),
            "since": trouble and trouble.since and timestamp(trouble.since),
            "remedy": trouble and standing.remedy,
        },
        "outages": [
            {"failover": record.name, "node": record.spec.node.name}
            | {"since": timestamp(record.spec.since)}
            | downtime_json(each)
            for record, each in standing.outages
        ],
        "moves": [{"name": each.name} | each.status.to_json() for each in standing.moves],
    }


def print_availability(
    out: Terminal, subject: Subject, standing: Standing, inventory: Inventory
) -> None:
    title = f"{subject.kind} {subject.namespace}/{subject.name}"
    if hidden := hidden_by(standing, inventory):
        out.say(f"Whether {title} is up is unknown, with {hidden}", "yellow")
        return
    found, trouble = standing.availability, standing.availability.trouble
    state = found.state.lower()
    if trouble and trouble.since:
        state += f" {since(trouble.since, clock.now())}"
    count = f": {found.ready} of {found.wanted} Ready" if found.wanted else ""
    out.say(f"{title} is {state}{count}", _STYLES[found.state] or "bold")
    if trouble:
        out.field("Cause", f"{trouble.reason}: {trouble.message}")
    if standing.remedy:
        out.field("To mend it", standing.remedy)


def print_records(out: Terminal, standing: Standing, events: Sequence[SeenEvent] = ()) -> None:
    outages = [
        (
            record.spec.node.name,
            timestamp(record.spec.since),
            downtime_text(each),
            f"{each.caught.name}: {each.caught.fate}: {each.caught.message}",
        )
        for record, each in standing.outages
    ]
    moves = [
        (m.name, timestamp(m.ended), m.status.outcome or m.status.phase, m.status.message or "")
        for m in standing.moves
    ]
    heard = [(each.reason, timestamp(each.at), each.message) for each in events]
    for headers, rows in (
        (("OUTAGE OF", "SINCE", "DOWNTIME", "DETAIL"), outages),
        (("RECENT MOVE", "TIME", "RESULT", "DETAIL"), moves),
        (("EVENT", "TIME", "DETAIL"), heard),
    ):
        if rows:
            out.say()
            out.table(headers, rows)
