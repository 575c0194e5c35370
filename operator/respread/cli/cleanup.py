"""`respread cleanup`."""

import click

from respread.cli.cluster import cluster_options, with_cluster


@click.command()
@cluster_options
def cleanup(kubeconfig: str | None, context: str | None) -> None:
    """After an uninstall, remove whatever Respread left on pods and nodes."""
    from respread.controllers.cleanup import clean_up

    count = with_cluster(kubeconfig, context, lambda api: clean_up(api, click.echo))
    click.echo("Nothing of Respread's is left." if count else "Nothing of Respread's was found.")
