"""`respread fence-check`."""

import click

from respread.cli.cluster import cluster_options, with_cluster


@click.command("fence-check")
@click.argument("node", required=False)
@click.option(
    "-n",
    "--namespace",
    metavar="NS",
    help="Where the BMC Secrets are. Default: that of your credentials, then respread-system.",
)
@cluster_options
def fence_check(
    node: str | None, namespace: str | None, kubeconfig: str | None, context: str | None
) -> int:
    """Test each node's BMC: reachability, credentials and identity. Power is never changed."""
    from respread.cli.terminal import Terminal, styled
    from respread.controllers.fence_check import check_fences

    verdicts = with_cluster(kubeconfig, context, lambda api: check_fences(api, node, namespace))
    results = {True: styled("ok", "green"), False: styled("failed", "red")}
    Terminal().table(
        ("NODE", "RESULT", "DETAIL"), ((v.node, results[v.passed], v.detail) for v in verdicts)
    )
    return 0 if all(verdict.passed for verdict in verdicts) else 1
