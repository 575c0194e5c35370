"""What the commands that talk to a cluster share."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from respread.kube.api import Api

Command = TypeVar("Command", bound=Callable[..., Any])
Result = TypeVar("Result")


def cluster_options(command: Command) -> Command:
    kubeconfig = click.option(
        "--kubeconfig", metavar="PATH", help="Default: KUBECONFIG, ~/.kube/config, then in-cluster."
    )
    context = click.option("--context", metavar="NAME", help="The kubeconfig context to use.")
    return kubeconfig(context(command))


def with_cluster(
    kubeconfig: str | None, context: str | None, work: Callable[["Api"], Awaitable[Result]]
) -> Result:
    import asyncio
    import sys

    from respread.kube.api import connect
    from respread.kube.kubeconfig import Access

    async def connected() -> Result:
        async with connect(Access(kubeconfig, context)) as api:
            return await work(api)

    if sys.platform == "win32":
        return asyncio.run(connected())
    import uvloop

    return uvloop.run(connected())
