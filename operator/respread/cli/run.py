"""`respread run`."""

import click

from respread.cli.cluster import cluster_options, with_cluster


def _address(_: click.Context, __: click.Parameter, value: str) -> tuple[str, int]:
    host, colon, port = value.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter("expected HOST:PORT, such as 127.0.0.1:8080")
    return host.strip("[]"), int(port)


@click.command()
@cluster_options
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:8080",
    show_default=True,
    callback=_address,
    help="Where to serve /metrics, /healthz and /readyz. An empty host means all addresses.",
)
@click.option(
    "--no-leader-elect", is_flag=True, help="Act without a Lease. Only for a lone replica."
)
@click.option(
    "--log-format", type=click.Choice(["json", "console"]), default="json", show_default=True
)
def run(
    kubeconfig: str | None,
    context: str | None,
    listen: tuple[str, int],
    no_leader_elect: bool,
    log_format: str,
) -> None:
    """Run the operator."""
    from respread.controllers import logs
    from respread.controllers.process import operate

    logs.configure(log_format)
    with_cluster(kubeconfig, context, lambda api: operate(api, *listen, elect=not no_leader_elect))
