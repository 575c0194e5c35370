"""`respread confirm-off`."""

import click

from respread.cli.cluster import cluster_options, with_cluster
from respread.cli.text import harmless
from respread.model.errors import RespreadError


@click.command("confirm-off")
@click.argument("node")
@click.option("--yes", is_flag=True, help="Do not ask.")
@cluster_options
def confirm_off(node: str, yes: bool, kubeconfig: str | None, context: str | None) -> None:
    """Confirm that a failed node's machine is powered off, so that its pods are released."""
    from respread.controllers.confirmation import confirm, confirmable_outage
    from respread.decisions.failover.consequences import consequences
    from respread.model.schema import timestamp

    outage = with_cluster(kubeconfig, context, lambda api: confirmable_outage(api, node))
    click.echo(f"{node} was last heard from at {timestamp(outage.life.at)}. If you confirm:")
    for pod, consequence in consequences(outage):
        click.echo(harmless(f"  {pod.namespace}/{pod.name}: {consequence}"))
    click.secho(
        "\nSuspended or unreachable is not off. If the machine still runs, or resumes later, "
        "its disks get two writers.",
        bold=True,
    )
    try:
        agreed = yes or click.confirm(f"Have you seen that {node} is powered off?")
    except click.Abort:
        agreed = False
    if not agreed:
        raise RespreadError("nothing was confirmed")
    with_cluster(kubeconfig, context, lambda api: confirm(api, outage))
    click.echo(f"Confirmed. Follow it with: kubectl get nodefailover {outage.record.name} --watch")
