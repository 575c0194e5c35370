"""`respread history`: a timeline for each outage, then the moves, as text or as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial

from respread import clock
from respread.api import FAILOVER, MOVE, PodMove, timestamp
from respread.cli.cluster import with_cluster
from respread.cli.reading import CANNOT_JUDGE, FINE, Unseen, gaps_json, print_input
from respread.cli.terminal import Terminal, dump_json, span
from respread.failover.history import Ending, OutageHistory, WorkloadDowntime
from respread.failover.retention import KEPT_FOR
from respread.inputs.cluster import read_cluster
from respread.inputs.files import read_records
from respread.inputs.inventory import Inventory
from respread.kube.api import Api
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of
from respread.meta import LONG_AGO
from respread.plan.history import History, history_of, latest_time_in
from respread.runtime.preflight import check_crds

_MOST_WORKLOADS = 20
_LABELS = 22
_FIGURES = 20
_NOTES = {
    Ending.STILL_DOWN: ", still down",
    Ending.UNKNOWN: " or more",
    Ending.NOT_WANTED: ", then stopped",
}


def report_history(
    paths: Sequence[str],
    access: Access,
    output: str,
    namespace: str | None,
    since: timedelta | None,
) -> int:
    now = clock.now()
    if paths:
        inventory, start = read_records(paths), now - since if since else LONG_AGO
        now = min(now, latest_time_in(inventory.snapshot))
    else:
        inventory, namespace = with_cluster(access, partial(_read, namespace))
        start = now - (since or KEPT_FOR)
    history = history_of(inventory.snapshot, start, now, namespace)
    unseen = sorted(inventory.missing.items())
    if output == "json":
        dump_json(_as_json(history, namespace) | gaps_json(inventory, unseen))
    else:
        _print(out := Terminal(), history, namespace, start, unseen)
        if paths and any(each.ending == Ending.STILL_DOWN for each in history.workloads):
            out.say(f"What was still down counts until {timestamp(now)}, the input's latest time.")
        print_input(out, inventory)
    return CANNOT_JUDGE if inventory.unreadable else FINE


async def _read(namespace: str | None, api: Api) -> tuple[Inventory, str | None]:
    """Reads the records. A user who may not list all PodMoves gets those of their own namespace."""
    await check_crds(api)
    read = partial(read_cluster, api, wanted=(FAILOVER, MOVE))
    inventory = await read(namespace)
    if MOVE.name in inventory.missing and not namespace:
        inventory = await read(namespace := api.namespace)
    if inventory.missing.keys() == {FAILOVER.name, MOVE.name}:
        causes = "; ".join(inventory.missing.values())
        raise RespreadError(f"cannot read the history of the namespace {namespace}: {causes}")
    return inventory, namespace


def downtime_json(found: WorkloadDowntime) -> dict[str, object]:
    caught = found.caught
    return {
        "kind": caught.kind,
        "namespace": caught.namespace,
        "name": caught.name,
        "fate": caught.fate,
        "message": caught.message,
        "releasedAt": _time(caught.released_at),
        "runningAt": _time(caught.running_at),
        "downtimeSeconds": found.downtime.total_seconds(),
        "ending": found.ending,
    }


def downtime_text(found: WorkloadDowntime) -> str:
    return span(found.downtime) + _NOTES.get(found.ending, "")


def _as_json(history: History, namespace: str | None) -> dict[str, object]:
    longest = max((each.longest for each in history.outages), default=timedelta())
    return {
        "namespace": namespace,
        "outages": [_outage_json(each) for each in history.outages],
        "totals": {
            "outages": len(history.outages),
            "workloads": history.distinct_workloads,
            "downtimeSeconds": history.downtime.total_seconds(),
            "longestSeconds": longest.total_seconds(),
            "complete": history.is_complete,
        },
        "moveCounts": [
            {"cause": cause, "outcome": outcome, "moves": count}
            for cause, outcome, count in history.move_counts
        ],
        "moves": [_move_json(each) for each in history.moves],
    }


def _outage_json(outage: OutageHistory) -> dict[str, object]:
    record, status = outage.record, outage.record.status
    return {
        "name": record.name,
        "node": record.spec.node.name,
        "phase": status.phase,
        "silentSince": _time(status.silent_since),
        "notReadyAt": timestamp(record.spec.since),
        "proof": status.proof and {"kind": status.proof.kind, "at": timestamp(status.proof.at)},
        "falseProof": status.false_proof,
        "nodeBackAt": _time(status.recovered_at),
        "nodeDeletedAt": _time(status.node_deleted_at),
        "downtimeSeconds": outage.downtime.total_seconds(),
        "workloads": [downtime_json(each) for each in outage.workloads],
    }


def _move_json(move: PodMove) -> dict[str, object]:
    spec, status = move.spec, move.status
    return {
        "namespace": move.namespace,
        "name": move.name,
        "workload": {"kind": spec.workload.kind, "name": spec.workload.name},
        "pod": spec.pod.name,
        "from": spec.source,
        "to": status.replacement.node if status.replacement else spec.destinations[0],
        "cause": spec.cause,
        "method": spec.method,
        "phase": status.phase,
        "outcome": status.outcome,
        "startedAt": timestamp(move.created),
        "finishedAt": _time(status.finished_at),
    }


def _time(moment: datetime | None) -> str | None:
    return timestamp(moment) if moment else None


def _print(
    out: Terminal, history: History, namespace: str | None, start: datetime, unseen: Unseen
) -> None:
    missing = dict(unseen)
    scope = f" in the namespace {namespace}" * bool(namespace)
    scope += f" since {timestamp(start)}" * (start > LONG_AGO)
    for outage in history.outages:
        _print_outage(out, outage)
    if workloads := history.workloads:
        worst = max(workloads, key=lambda each: each.downtime)
        out.say(
            f"{count_of(len(history.outages), 'outage')}{scope} took down "
            f"{count_of(history.distinct_workloads, 'workload')}, for {span(history.downtime)}"
            f"{'' if history.is_complete else ' or more'} in all. "
            f"The longest: {_title(worst)}, {downtime_text(worst)}.",
            "bold",
        )
    elif history.outages:
        out.say(f"{count_of(len(history.outages), 'outage')}{scope} took nothing down.", "bold")
    elif why := missing.get(FAILOVER.name):
        out.say(f"Outages are not shown: {why}.", "yellow")
    else:
        out.say(f"No failover is on record{scope}.", "bold")
    out.say()
    if history.moves:
        rows = ((cause, outcome, str(count)) for cause, outcome, count in history.move_counts)
        out.table(("CAUSE", "OUTCOME", "MOVES"), rows)
        out.say(f"{count_of(len(history.moves), 'move')}{scope}.", "bold")
    elif why := missing.get(MOVE.name):
        out.say(f"Moves are not shown: {why}.", "yellow")
    else:
        out.say(f"No move is on record{scope}.", "bold")


def _print_outage(out: Terminal, outage: OutageHistory) -> None:
    record, began = outage.record, outage.record.spec.since
    silent = record.status.silent_since
    silence = (
        f", after {span(began - silent)} of silence" if silent and LONG_AGO < silent < began else ""
    )
    state = f" Still open: {record.status.message}" if record.is_open else ""
    out.say(f"{record.spec.node.name}: not Ready at {timestamp(began)}{silence}.{state}", "bold")
    if record.status.false_proof:
        out.say("The proof was false, so its workloads may have run twice.", "bold red")
    out.verbatim(_timeline(outage, out.width), "", indent=2)
    out.say()


def _timeline(outage: OutageHistory, width: int) -> Iterator[str]:
    """A row for each milestone and each workload, all on one scale."""
    began, end = outage.record.spec.since, outage.last_time()
    ordered = sorted(outage.workloads, key=lambda each: each.downtime, reverse=True)
    shown = ordered[:_MOST_WORKLOADS]
    labels = max((_LABELS, *(len(_title(each)) for each in shown)))
    columns = max(width - labels - _FIGURES - 6, 10)

    def column(at: datetime) -> int:
        share = (at - began) / (end - began) if end > began else 0
        return round(max(share, 0) * (columns - 1))

    def row(label: str, drawing: str, figure: str) -> str:
        return f"{label:<{labels}} {drawing:<{columns}} {figure}".rstrip()

    for name, at in sorted(outage.milestones(), key=lambda each: max(each[1], began)):
        yield row(name, "." * column(at) + "|", f"+{span(at - began)}")
    for each in shown:
        tip = "#" if each.ending in (Ending.RUNNING, Ending.NOT_WANTED) else ">"
        yield row(_title(each), "#" * column(each.until) + tip, downtime_text(each))
    if more := len(ordered) - len(shown):
        yield f"And {more} more, none longer; see them with -o json."


def _title(found: WorkloadDowntime) -> str:
    caught = found.caught
    return f"{'VM' if caught.kind == 'VirtualMachine' else 'pod'} {caught.namespace}/{caught.name}"
