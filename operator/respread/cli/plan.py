"""`respread plan`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from respread.cli.sources import read, require_placement, source_options
from respread.model.errors import RespreadError

if TYPE_CHECKING:
    from respread.model.nodes import Node
    from respread.model.snapshot import Snapshot


@click.command()
@source_options
@click.option("--policy", metavar="FILE", help="Plan as if the policies in this file were applied.")
@click.option("--fail-node", metavar="NODE", multiple=True, help="What if this node failed?")
@click.option("--fail-zone", metavar="ZONE", multiple=True, help="What if this zone failed?")
def plan(
    paths: tuple[str, ...],
    output: str,
    kubeconfig: str | None,
    context: str | None,
    policy: str | None,
    fail_node: tuple[str, ...],
    fail_zone: tuple[str, ...],
) -> None:
    """Show the moves that Respread would make, and why not the others. Read-only."""
    from respread.cli import plan_report
    from respread.decisions.plan.failure import fail
    from respread.decisions.plan.moves import play_out
    from respread.inputs.files import read_policies

    previewed = read_policies(policy) if policy else []
    inventory = read(paths, kubeconfig, context)
    require_placement(inventory)
    snapshot, now = inventory.snapshot, datetime.now(UTC)
    for each in previewed:
        if applied := snapshot.policies.named(each.name):
            snapshot.remove(applied)
        snapshot.put(each)
    failing = _failing(snapshot, fail_node, fail_zone)
    damage = fail(snapshot, failing, now) if failing else None
    show = plan_report.print_json if output == "json" else plan_report.print_table
    show(play_out(snapshot, now), damage, inventory)


def _failing(snapshot: "Snapshot", names: Sequence[str], zones: Sequence[str]) -> list["Node"]:
    from respread.model.nodes import ZONE

    nodes = [n for n in snapshot.nodes if n.name in names or n.labels.get(ZONE) in zones]
    if unknown := set(names) - {node.name for node in nodes}:
        raise RespreadError(f"there is no node {min(unknown)}")
    if unknown := set(zones) - {node.labels.get(ZONE, "") for node in nodes}:
        raise RespreadError(f"no node is in the zone {min(unknown)}")
    return nodes
