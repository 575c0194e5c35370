"""Previews what `respread confirm-off` would do to a node's pods, by the operator's guards."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec import structs

from respread.failover import guards
from respread.failover.outage import Outage
from respread.state import Pod
from respread.state.nodes import OUT_OF_SERVICE


def consequences(outage: Outage) -> Iterator[tuple[Pod, str]]:
    """What would happen to each pod on the node, if a person confirmed now that the machine is
    off."""
    facts, record = outage.facts, outage.record
    # The API server will date it, and its clock may be ahead of ours.
    at = max(outage.now, outage.life.at, outage.status.power_on_at or outage.now)
    confirmed = structs.replace(
        record,
        spec=record.spec.replace(confirmed_off=True),
        confirmed_at=at + timedelta(seconds=1),
        confirmer_wrote_more=False,
    )
    outage = Outage(facts, confirmed, outage.now)
    bars = list(guards.bars_on_deletes(outage, outage.members, guards.SHOWN))
    by_pod = {pod.uid: bar for member, bar in bars for pod in member.pods}
    others = (taint for taint in facts.node.taints if taint.key == OUT_OF_SERVICE.key)
    ours = (
        OUT_OF_SERVICE
        if outage.stranded and not guards.bar_on_taint(outage, guards.SHOWN)
        else None
    )
    taint = next(others, ours)
    for pod in sorted(facts.snapshot.pods_on[facts.node.name], key=lambda pod: pod.path):
        bar = by_pod.get(pod.uid)
        if pod.uid in by_pod and not bar:
            yield pod, "force-deleted"
        elif taint and (pod.deleting or not pod.needs.node_rules.tolerate(taint)):
            why = bar.message if bar else "not selected for failover"
            for_good = "" if pod.owner else "; it has no controller, so nothing replaces it"
            yield pod, f"{why}, but removed by the out-of-service taint{for_good}"
        elif bar and bar.until:
            yield pod, f"force-deleted later: {bar.message}"
        else:
            yield pod, f"stays: {bar.message}" if bar else "stays"
