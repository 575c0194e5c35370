"""The Ready nodes that a policy moves no pod to: those on probation after repeated outages, and
those with one of its avoidNodeConditions."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from respread.api import Unmet, timestamp
from respread.api.v1alpha1.policy import Spread
from respread.decisions import Blocker
from respread.messages import count_of, some_of
from respread.state import Node, Snapshot

_DAY = timedelta(days=1)


def avoided_nodes(
    snapshot: Snapshot, spread: Spread, now: datetime
) -> Iterator[tuple[str, Blocker[Unmet]]]:
    """The name of each such node, with the reason."""
    by_outages = snapshot.nodes_by_outages
    suspects = by_outages.under_any(count for count in by_outages if count > 1)
    suspects += snapshot.nodes_with_condition.under_any(spread.avoid_node_conditions)
    for name, node in {node.name: node for node in suspects if node.ready}.items():
        if blocker := why_avoided(node, spread, now):
            yield name, blocker


def why_avoided(node: Node, spread: Spread, now: datetime) -> Blocker[Unmet] | None:
    if conditions := node.conditions.intersection(spread.avoid_node_conditions):
        message = f"node {node.name} has the condition {some_of(conditions)}, so it gets no pods"
        return Blocker(Unmet.DOES_NOT_FIT, message)
    if len(outages := outages_that_count(node, now)) < 2:
        return None
    until = outages[-1] + min(min(spread.stable_for, _DAY) * 10 ** (len(outages) - 1), _DAY)
    message = (
        f"node {node.name} is on probation until {timestamp(until)}, after "
        f"{count_of(len(outages), 'unplanned outage')} within a day"
    )
    return Blocker(Unmet.ON_PROBATION, message, until) if now < until else None


def outages_that_count(node: Node, now: datetime) -> tuple[datetime, ...]:
    """The node's returns from unplanned outages, in the day up to the latest of them.

    Empty once that one is a day old, as no probation lasts longer.
    """
    outages = node.outages
    is_recent = outages and now < outages[-1] + _DAY
    return tuple(each for each in outages if outages[-1] < each + _DAY) if is_recent else ()


def forgotten_at(node: Node) -> datetime | None:
    """When `outages_that_count` becomes empty."""
    return node.outages[-1] + _DAY if node.outages else None


def outages_in_last_day(node: Node, now: datetime) -> int:
    return sum(now < each + _DAY for each in node.outages) + node.has_failed
