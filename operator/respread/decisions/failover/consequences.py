"""What a confirmation would do to each pod on the node."""

from collections.abc import Iterator

from respread.decisions.failover.guards import forbidden, vetoed
from respread.decisions.failover.outage import Outage
from respread.model.nodes import OUT_OF_SERVICE
from respread.model.pods import Pod


def consequences(outage: Outage) -> Iterator[tuple[Pod, str]]:
    site = outage.site
    rules = {pod.uid: guest.rule for guest in site.guests for pod in guest.pods}
    taints = outage.lead is not None and not vetoed(outage, outage.lead)
    for pod in sorted(site.snapshot.pods_on[site.node.name], key=lambda p: (p.namespace, p.name)):
        held = forbidden(rules[pod.uid], site.now) if pod.uid in rules else None
        if pod.uid in rules and not held:
            yield pod, "force-deleted"
        elif taints and (pod.terminating or not pod.needs.node_rules.tolerate(OUT_OF_SERVICE)):
            why = held.message if held else "not selected"
            yield pod, f"{why}, but removed by the out-of-service taint"
        else:
            yield pod, f"stays: {held.message}" if held else "stays"
