"""Reports which input a command read and which it could not, and chooses the exit code: 1 for
findings, else 2 if the result is in doubt, else 0."""

from collections.abc import Sequence

import click

from respread.cli.terminal import Terminal
from respread.inputs.inventory import Inventory
from respread.messages import count_of, harmless

FINE, FINDINGS, CANNOT_JUDGE = 0, 1, 2
_MOST_UNREADABLE = 10

Unseen = Sequence[tuple[str, str]]
"""Pairs of a kind of object that could not be read and the reason, for the kinds that might have
changed the result."""


def exit_code(
    inventory: Inventory, *, has_findings: bool = False, is_in_doubt: bool = False
) -> int:
    causes = [*inventory.fatal_gaps(), *inventory.unseen_owners()]
    if causes:
        click.echo(f"respread: the result is incomplete: {harmless('; '.join(causes))}", err=True)
    if has_findings:
        return FINDINGS
    return CANNOT_JUDGE if causes or is_in_doubt or inventory.unreadable else FINE


def is_partial(inventory: Inventory) -> bool:
    """Whether the input may be incomplete: an object or file was unreadable, or some pods or their
    owners may be missing."""
    return bool(inventory.unreadable or inventory.caveats or inventory.unseen_owners())


def input_json(inventory: Inventory) -> dict[str, object]:
    files = inventory.files
    return {
        "unreadable": sorted(inventory.unreadable),
        "input": {
            "objects": dict(sorted(inventory.counts.items())),
            "files": files and files.files_read,
            "filesPassedOver": files and files.files_passed_over,
            "objectsPassedOver": files and files.objects_passed_over,
            "caveats": sorted(inventory.caveats),
        },
    }


def gaps_json(inventory: Inventory, unseen: Unseen) -> dict[str, object]:
    skipped = [{"kind": kind, "reason": why} for kind, why in unseen]
    return {"skipped": skipped, **input_json(inventory)}


def print_input(out: Terminal, inventory: Inventory) -> None:
    for problem in sorted(inventory.unreadable)[:_MOST_UNREADABLE]:
        out.say(f"Skipped, as it cannot be read: {problem}", "yellow")
    if (more := len(inventory.unreadable) - _MOST_UNREADABLE) > 0:
        out.say(f"And {more} more that cannot be read; -o json lists all.", "yellow")
    for caveat in sorted(inventory.caveats):
        out.say(f"Mind that {caveat}.", "yellow")
    if files := inventory.files:
        out.say(
            f"Read {count_of(inventory.counts.total(), 'object')} from "
            f"{count_of(files.files_read, 'file')}; passed over "
            f"{count_of(files.files_passed_over, 'file')} and "
            f"{count_of(files.objects_passed_over, 'other object')}.",
            "dim",
        )


def print_gaps(out: Terminal, inventory: Inventory, unseen: Unseen, result: str) -> None:
    if unseen:
        out.say(f"{result} may be wrong, with {'; '.join(why for _, why in unseen)}.", "yellow")
    print_input(out, inventory)
