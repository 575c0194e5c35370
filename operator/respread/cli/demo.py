"""`respread demo`."""

import click

from respread.cli.throw_away import throw_away_cluster


@click.command()
def demo() -> None:
    """Watch Respread at work on a throw-away real control plane."""
    click.echo("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler...")
    with throw_away_cluster() as sandbox:
        from respread.sandbox.story import Story

        Story(sandbox).tell()
