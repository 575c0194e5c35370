"""Shows the simulated effects of node or zone failures, as tables or as JSON.

`plan --fail-node` and `--fail-zone` show one failure. `plan --fail-each` simulates the failure of
each node, or each zone, in turn.
"""

from collections.abc import Iterator, Sequence

from rich.text import Text

from respread import clock
from respread.cli.cluster import require_namespace
from respread.cli.preview import read_with_policies
from respread.cli.reading import exit_code, gaps_json, is_partial, print_gaps
from respread.cli.terminal import Terminal, dump_json, styled
from respread.inputs.inventory import Inventory
from respread.kube.kubeconfig import Access
from respread.messages import RespreadError, count_of, some_of
from respread.meta import ZONE
from respread.state import Pod
from respread.state.kinds import PDB, READ_FOR_PVCS
from respread.survival import Damage, Extent, Failure, damage_of_each
from respread.survival.losses import Loss
from respread.workloads.census import name_of, title_of

_MOST_FAILURES = 10
_MOST_ROWS = 20

_Found = Sequence[tuple[Failure, Damage]]


def report_failures(
    paths: Sequence[str],
    access: Access,
    output: str,
    policy: str | None,
    namespace: str | None,
    extent: str,
) -> int:
    inventory = read_with_policies(paths, access, policy)
    require_namespace(inventory, namespace)
    if not inventory.snapshot.node_index.ready:
        raise RespreadError("no node is Ready, so there is none left to fail")
    if not (found := damage_of_each(inventory.snapshot, Extent(extent), clock.now(), namespace)):
        raise RespreadError(f"no node that is Ready has the label {ZONE}")
    unseen = _unseen(inventory)
    if output == "json":
        partial = is_partial(inventory)
        failures = [{extent: each.name} | damage_json(damage, partial) for each, damage in found]
        dump_json({"failures": failures, **gaps_json(inventory, unseen)})
    else:
        _print_failures(found, inventory, unseen)
    is_fatal = any(damage.is_fatal for _, damage in found)
    is_in_doubt = is_partial(inventory) or any(damage.is_in_doubt for _, damage in found)
    return exit_code(inventory, has_findings=is_fatal, is_in_doubt=is_in_doubt)


def damage_json(damage: Damage, is_unseen: bool) -> dict[str, object]:
    return {
        "nodes": damage.nodes,
        "survived": False if damage.is_fatal else None if damage.is_in_doubt or is_unseen else True,
        "staysDown": [
            _about_pod(pod, why) | {"certain": is_certain} for pod, why, is_certain in damage.harms
        ],
        "loseEveryReplica": list(map(_about_loss, damage.lose_every_replica)),
        "loseQuorum": list(map(_about_loss, damage.lose_quorum)),
        "breakBudget": [
            {"kind": PDB.name, "namespace": pdb.namespace, "name": pdb.name}
            | {"lost": lost, "allowed": pdb.allowed}
            for pdb, lost in damage.break_budget
        ],
        "unplaceable": [
            _about_pod(pod, why) | {"short": short, "certain": is_certain}
            for pod, why, short, is_certain in damage.unplaceable
        ],
        "stranded": [
            _about_pod(pod, why) | {"needsAPerson": needs_a_person}
            for pod, why, needs_a_person in damage.stranded
        ],
    }


def print_damage(out: Terminal, what: str, damage: Damage, most: int | None = None) -> None:
    if rows := list(_rows(damage)):
        out.say(f"If {what} failed: {_verdict(damage)}", "bold red" if damage.is_fatal else "bold")
        out.table(("EFFECT", "WORKLOAD", "DETAIL"), rows[:most])
    else:
        out.say(f"If {what} failed, no workload would go down; all new pods would fit.", "bold")
    if most and len(rows) > most:
        out.say(f"And {len(rows) - most} more.", "dim")
    out.say()


def _print_failures(found: _Found, inventory: Inventory, unseen: list[tuple[str, str]]) -> None:
    out, extent = Terminal(), found[0][0].extent
    harmful = [(failure, damage) for failure, damage in found if any(damage.gravity)]
    for failure, damage in harmful[:_MOST_FAILURES]:
        print_damage(out, f"{extent} {failure.name}", damage, _MOST_ROWS)
    if rest := [failure.name for failure, _ in harmful[_MOST_FAILURES:]]:
        how = f"--fail-{extent} NAME shows one, and -o json shows them all"
        out.say(f"Not shown, and no worse: {some_of(rest)}. {how}.", "dim")
    print_gaps(out, inventory, unseen, "This")
    fatal = sum(damage.is_fatal for _, damage in found)
    unsure = sum(damage.is_in_doubt and not damage.is_fatal for _, damage in found)
    verdict = (
        f"{fatal} of {count_of(len(found), f'{extent} failure')} would leave a workload down "
        "until a person acts"
    )
    out.say(verdict + (f"; for {unsure} more the result is unknown." if unsure else "."), "bold")
    survived = [damage for _, damage in found if not damage.harms]
    for count, effect in (
        (sum(d.interrupts_replicas for d in survived), "take every replica down for a while"),
        (sum(bool(d.unplaceable) for d in survived), "leave a replica with no place"),
    ):
        if count:
            out.say(f"Of those that are survived, {count} would {effect}.", "yellow")


def _verdict(damage: Damage) -> str:
    if not damage.harms:
        return "every workload would keep serving, or come back by itself."
    first = max(damage.harms, key=lambda each: each.is_certain)
    more = f" (and {len(damage.harms) - 1} more)" if damage.harms[1:] else ""
    return f"{'not survived' if first.is_certain else 'unknown'}. {first.message}{more}."


def _unseen(inventory: Inventory) -> list[tuple[str, str]]:
    has_claims = any(True for _ in inventory.snapshot.pods_claiming)
    matter = {PDB.name, "PlacementPolicy", *(kind.name for kind in READ_FOR_PVCS if has_claims)}
    return [(kind, why) for kind, why in sorted(inventory.missing.items()) if kind in matter]


def _rows(damage: Damage) -> Iterator[tuple[Text, str, str]]:
    down = styled("loses every replica", "bold red")
    replicated = [each for each in damage.lose_every_replica if each.replicas > 1]
    for loss in replicated:
        yield down, _workload(loss), f"it has {loss.replicas}"
    for loss in damage.lose_quorum:
        left = f"{loss.left} of {loss.replicas} replicas are left"
        yield styled("loses its majority", "red"), _workload(loss), left
    for pod, why, _, is_certain in damage.unplaceable:
        effect = "cannot be placed" if is_certain else "may not be placed"
        yield styled(effect, "red"), title_of(pod), why
    for pdb, lost in damage.break_budget:
        detail = f"it allows {pdb.allowed} to be disrupted, and loses {count_of(lost, 'pod')}"
        yield styled("is broken", "yellow"), f"{PDB.name} {pdb.path}", detail
    for pod, why, needs_a_person in sorted(damage.stranded, key=lambda s: not s.needs_a_person):
        how = ("is stranded", "red") if needs_a_person else ("is stranded for a while", "yellow")
        yield styled(*how), title_of(pod), why
    for loss in (each for each in damage.lose_every_replica if each.replicas < 2):
        yield styled("loses its one replica", "yellow"), _workload(loss), ""


def _workload(loss: Loss) -> str:
    return f"{loss.owner.kind} {loss.pod.namespace}/{loss.owner.name}"


def _about_loss(loss: Loss) -> dict[str, object]:
    identity = {"kind": loss.owner.kind, "namespace": loss.pod.namespace, "name": loss.owner.name}
    return {**identity, "replicas": loss.replicas, "left": loss.left}


def _about_pod(pod: Pod, message: str) -> dict[str, object]:
    kind, name = name_of(pod)
    identity = {"kind": kind, "namespace": pod.namespace, "name": name}
    return {**identity, "node": pod.node, "message": message}
