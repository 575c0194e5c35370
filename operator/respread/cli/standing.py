"""Shows whether a workload is up, with its outages and moves: all that a tenant's `explain` has."""

from collections.abc import Sequence
from datetime import datetime

from respread.api import timestamp
from respread.availability import State
from respread.cli.history import downtime_json, downtime_text
from respread.cli.terminal import Terminal, since
from respread.kube.events import SeenEvent
from respread.plan.standing import Standing
from respread.plan.subjects import Subject

_STYLES = {State.UP: "green", State.DEGRADED: "yellow", State.DOWN: "bold red", State.STOPPED: ""}


def standing_json(subject: Subject, standing: Standing) -> dict[str, object]:
    found, trouble = standing.availability, standing.availability.trouble
    return {
        "kind": subject.kind,
        "namespace": subject.namespace,
        "name": subject.name,
        "availability": {
            "state": found.state,
            "ready": found.ready,
            "wanted": found.wanted,
            "reason": trouble and trouble.reason,
            "message": trouble and trouble.message,
            "since": trouble and trouble.since and timestamp(trouble.since),
            "remedy": standing.remedy,
        },
        "outages": [
            {"failover": record.name, "node": record.spec.node.name}
            | {"since": timestamp(record.spec.since)}
            | downtime_json(each)
            for record, each in standing.outages
        ],
        "moves": [{"name": each.name} | each.status.to_json() for each in standing.moves],
    }


def print_availability(out: Terminal, subject: Subject, standing: Standing, now: datetime) -> None:
    found, trouble = standing.availability, standing.availability.trouble
    state = found.state.lower()
    if trouble and trouble.since:
        state += f" {since(trouble.since, now)}"
    count = f": {found.ready} of {found.wanted} Ready" if found.wanted else ""
    title = f"{subject.kind} {subject.namespace}/{subject.name}"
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
