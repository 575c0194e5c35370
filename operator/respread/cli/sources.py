"""What `audit` and `plan` share: where they read, and how they answer."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from respread.cli.cluster import Command, cluster_options, with_cluster
from respread.model.errors import RespreadError

if TYPE_CHECKING:
    from respread.inputs.inventory import Inventory


def source_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        cluster_options,
        click.option(
            "-o",
            "--output",
            type=click.Choice(["table", "json"]),
            default="table",
            show_default=True,
        ),
        click.option(
            "-f",
            "--filename",
            "paths",
            metavar="PATH",
            multiple=True,
            help="Read this file or directory instead of a cluster; - is stdin. May be repeated.",
        ),
    ]
    for option in options:
        command = option(command)
    return command


def read(
    paths: Sequence[str], kubeconfig: str | None, context: str | None, namespace: str | None = None
) -> "Inventory":
    import gc

    gc.disable()  # Nearly all that is allocated is kept until the command ends.
    if paths:
        from respread.inputs.files import read_files

        inventory = read_files(paths, namespace)
    else:
        from respread.inputs.live import read_cluster

        inventory = with_cluster(kubeconfig, context, lambda api: read_cluster(api, namespace))
    if namespace and not inventory.snapshot.namespaces.named(namespace):
        raise RespreadError(f"found no namespace {namespace}, and nothing in it")
    return inventory


def require_placement(inventory: "Inventory") -> None:
    if causes := list(inventory.blindness()):
        raise RespreadError(f"cannot tell where replicas lie: {'; '.join(causes)}")
