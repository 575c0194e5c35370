"""Reads the input of `plan` and `explain`, and says what is missing from it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from respread.api import Policy
from respread.cli.cluster import read_inventory, require_placement, with_cluster
from respread.inputs.files import read_policies
from respread.inputs.inventory import Inventory
from respread.kube.errors import ApiError
from respread.kube.kubeconfig import Access
from respread.kube.usage import read_usage
from respread.rebalance.methods import METHODS, MIGRATE, methods_of
from respread.rebalance.planners.load.pools import pools_of, with_readings
from respread.state import Snapshot
from respread.state.kinds import READ_FOR_PVCS, VM
from respread.state.usage import Usage

if TYPE_CHECKING:
    from respread.kube.api import Api

_NO_USAGE = Usage(trouble="load.source: Usage needs a live cluster, as files have no metrics")


def read_with_policies(paths: Sequence[str], access: Access, policy_file: str | None) -> Inventory:
    """Reads the cluster or the files, and adds the policies in `policy_file` to the snapshot, in
    place of any with the same name.

    All namespaces are read even with -n, since their pods take up room on the nodes.
    """
    previewed = read_policies(policy_file) if policy_file else []
    inventory = read_inventory(paths, access)
    add_policies(inventory, previewed, None if paths else access)
    return inventory


def add_policies(inventory: Inventory, previewed: Sequence[Policy], live: Access | None) -> None:
    """Adds the policies, and then the metrics that any policy needs. `live` is None for files."""
    require_placement(inventory)
    snapshot = inventory.snapshot
    for each in previewed:
        if applied := snapshot.policies.named(each.name):
            snapshot.remove(applied)
        # The status says whether exact steering works.
        snapshot.put(structs.replace(each, status=applied.status) if applied else each)
    if any(pool.is_measured for pool in pools_of(snapshot)):
        snapshot.usage = with_cluster(live, partial(_usage, snapshot)) if live else _NO_USAGE


def missing_kinds(inventory: Inventory) -> list[tuple[str, str]]:
    """The kinds of object that could not be read and might have changed the plan, each with the
    reason why it is missing."""
    snapshot = inventory.snapshot
    idle = {"KubeVirt", "HyperConverged", "NodeFailover", "CSIDriver"}
    if not any(True for _ in snapshot.pods_claiming):
        idle |= {kind.name for kind in READ_FOR_PVCS}
    spreads = [p.spec.spread for p in snapshot.policies if p.spec and p.spec.spread]
    used = {kind for spread in spreads for method in methods_of(spread) for kind in method.reads}
    if snapshot.launchers[True] and any(VM.name in spread.workloads for spread in spreads):
        used.update(MIGRATE.reads)
    idle |= {kind.name for each in METHODS.values() for kind in each.reads if kind not in used}
    return [(kind, why) for kind, why in sorted(inventory.missing.items()) if kind not in idle]


async def _usage(snapshot: Snapshot, api: "Api") -> Usage:
    try:
        usage = with_readings(snapshot, await read_usage(api, "nodes"))
        return replace(usage, pods=await read_usage(api, "pods"))
    except ApiError as error:
        return Usage(trouble=str(error))
