"""The commands and their flags.

Each command imports its implementation only when it runs, so that --help is instant.
"""

import gc
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from respread.messages import RespreadError, harmless

if TYPE_CHECKING:
    from io import TextIOWrapper

    from respread.kube.kubeconfig import Access
    from respread.sandbox.cluster import Sandbox

COULD_NOT_RUN = 2
INTERRUPTED = 130


Command = Callable[..., object]
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def cluster_options(command: Command) -> Command:
    @click.option(
        "--kubeconfig", metavar="PATH", help="Default: KUBECONFIG, ~/.kube/config, then in-cluster."
    )
    @click.option("--context", metavar="NAME", help="The kubeconfig context to use.")
    @wraps(command)
    def with_access(kubeconfig: str | None, context: str | None, **options: object) -> object:
        from respread.kube.kubeconfig import Access

        return command(access=Access(kubeconfig, context), **options)

    return with_access


output_option = click.option(
    "-o", "--output", type=click.Choice(["table", "json"]), default="table", show_default=True
)
policy_option = click.option(
    "--policy", metavar="FILE", help="Decide as if the policies in this file were applied."
)


def source_options(command: Command) -> Command:
    how = "Read this file, folder or archive instead of a cluster; - is stdin. May be repeated."
    paths = click.option("-f", "--filename", "paths", metavar="PATH", multiple=True, help=how)
    return paths(output_option(cluster_options(command)))


def _address(_: click.Context, __: click.Parameter, value: str) -> tuple[str, int]:
    host, colon, port = value.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter("expected HOST:PORT, such as 127.0.0.1:8080")
    return host.strip("[]"), int(port)


def _duration(_: click.Context, __: click.Parameter, value: str | None) -> timedelta | None:
    from respread.api.schema import parse_duration

    if value is None:
        return None
    in_hours = re.sub(r"^([0-9]{1,4})d", lambda days: f"{int(days[1]) * 24}h", value)
    try:
        return parse_duration(in_hours)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="respread")
def respread() -> None:
    """Spread replicas again, and get workloads off dead nodes."""


@respread.command()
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
def run(access: "Access", listen: tuple[str, int], no_leader_elect: bool, log_format: str) -> None:
    """Run the operator."""
    from respread.cli.cluster import with_cluster
    from respread.controllers import build_controllers
    from respread.runtime import logs
    from respread.runtime.process import operate

    logs.configure(log_format)
    elect = not no_leader_elect
    with_cluster(access, lambda api: operate(api, build_controllers, *listen, elect=elect))


@respread.command()
@source_options
@click.option("-n", "--namespace", metavar="NS", help="Look at this namespace only.")
@click.option(
    "--fail-on",
    type=click.Choice(["critical", "warning", "info"]),
    default="warning",
    show_default=True,
    help="Exit 1 for a finding of this severity or worse. `info` also lists the info findings.",
)
def audit(**options: Any) -> int:
    """Report placement risks with their fixes. Read-only; needs no operator in the cluster."""
    gc.disable()  # Importing, too, only allocates what is kept.
    from respread.cli.audit import report_audit

    return report_audit(**options)


@respread.command()
@source_options
@policy_option
@click.option("-n", "--namespace", metavar="NS", help="Plan for this namespace's workloads only.")
@click.option("--fail-node", metavar="NODE", multiple=True, help="What if this node failed?")
@click.option("--fail-zone", metavar="ZONE", multiple=True, help="What if this zone failed?")
@click.option(
    "--fail-each",
    type=click.Choice(["node", "zone"]),
    help="Only simulate losing each node or zone in turn. Exits 1 if one would not be survived.",
)
@click.option(
    "--drain",
    metavar="NODE",
    multiple=True,
    help="Only preview this node's drain. Exits 1 if a pod would block it. May be repeated.",
)
def plan(
    fail_each: str | None,
    fail_node: list[str],
    fail_zone: list[str],
    drain: list[str],
    **options: Any,
) -> int:
    """Show the moves that Respread would make, and why not the others. Read-only."""
    from respread.cli.failures import report_failures
    from respread.cli.plan import report_plan
    from respread.cli.plan_drain import report_drain

    if drain and (options.pop("namespace") or fail_each or fail_node or fail_zone):
        raise click.UsageError("--drain cannot be combined with --namespace or a --fail option")
    if fail_each and (fail_node or fail_zone):
        raise click.UsageError("--fail-each cannot be combined with --fail-node or --fail-zone")
    if drain:
        return report_drain(nodes=[name.removeprefix("node/") for name in drain], **options)
    if fail_each:
        return report_failures(extent=fail_each, **options)
    return report_plan(fail_node=fail_node, fail_zone=fail_zone, **options)


@respread.command()
@click.argument("name", metavar="NODE")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--timeout",
    metavar="DURATION",
    default="30m",
    show_default=True,
    callback=_duration,
    help="How long to follow the drain. The drain itself goes on.",
)
@cluster_options
def drain(name: str, **options: Any) -> int:
    """Cordon a node and have the operator empty it. Exits 1 if pods are left."""
    from respread.cli.drain import drain_node

    return drain_node(name=name.removeprefix("node/"), **options)


@respread.command()
@output_option
@cluster_options
def status(**options: Any) -> int:
    """Show what is down, and what is going on. Exits 1 if a person is needed. Read-only."""
    from respread.cli.status import report_status

    return report_status(**options)


@respread.command()
@click.argument("reference", metavar="KIND/NAME")
@click.option(
    "-n", "--namespace", metavar="NS", help="Default: your context's namespace; with -f, all."
)
@source_options
@policy_option
def explain(**options: Any) -> int:
    """Say whether a workload is up, why it moves or not, and what a failure would do. Read-only."""
    from respread.cli.explain import report_explanation

    return report_explanation(**options)


@respread.command()
@click.option(
    "--since",
    metavar="DURATION",
    callback=_duration,
    help="How far back to look, such as 12h or 7d. Default: 7d; with -f, all.",
)
@click.option("-n", "--namespace", metavar="NS", help="Show this namespace only.")
@source_options
def history(**options: Any) -> int:
    """Show past outages with each workload's downtime, and past moves. Read-only."""
    from respread.cli.history import report_history

    return report_history(**options)


@respread.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a completion script. In bash: source <(respread completion bash)"""
    from click.shell_completion import shell_complete

    shell_complete(respread, {}, "respread", "_RESPREAD_COMPLETE", f"{shell}_source")


@respread.command("confirm-off")
@click.argument("node")
@click.option("--yes", is_flag=True, help="Do not ask.")
@cluster_options
def confirm_off(**options: Any) -> None:
    """Vouch that a failed node's machine is powered off, so that its pods can be force-deleted."""
    from respread.cli.confirm_off import ask_and_confirm

    ask_and_confirm(**options)


@respread.command("fence-check")
@click.argument("node", required=False)
@click.option(
    "-n",
    "--namespace",
    metavar="NS",
    help="The namespace of the fence Secrets. Default: your context's, then respread-system.",
)
@cluster_options
def fence_check(**options: Any) -> int:
    """Check each node's BMC, fence agents and watchdog by reading only. Power is never changed."""
    from respread.cli.fence_check import report_fences

    return report_fences(**options)


@respread.command()
@click.option("--node", envvar="NODE_NAME", required=True, help="Default: NODE_NAME.")
@click.option(
    "--listen",
    "address",
    metavar="HOST:PORT",
    required=True,
    callback=_address,
    help="The UDP address at which the other agents reach this one.",
)
@click.option(
    "--server", metavar="HOST:PORT", required=True, callback=_address, help="The API server."
)
@click.option(
    "--account",
    type=_FOLDER,
    default="/var/run/secrets/kubernetes.io/serviceaccount",
    help="The folder with the files token and ca.crt. Default: that of the pod's service account.",
)
@click.option(
    "--state",
    type=_FOLDER,
    default="/run/respread",
    show_default=True,
    help="The folder for the agent's state. It must outlast a restart of the agent.",
)
@click.option("--device", type=Path, default="/dev/watchdog", show_default=True)
@click.option(
    "--timeout",
    type=click.IntRange(5, 600),
    default=30,
    show_default=True,
    help="The timeout to request, in seconds. A watchdog not fed for so long resets the machine.",
)
def watchdog(**options: Any) -> None:
    """Run the watchdog agent of one node. Once armed, it lets a cut-off machine reset itself."""
    from respread.cli.watchdog import run_agent

    run_agent(**options)


@respread.command()
@click.option("--watchdog-only", is_flag=True, help="Only disarm and remove the watchdog agents.")
@cluster_options
def cleanup(**options: Any) -> None:
    """After an uninstall, remove Respread's watchdog agents, labels, taints and gates."""
    from respread.cli.cleanup import report_cleanup

    report_cleanup(**options)


@respread.command()
def demo() -> None:
    """Watch Respread at work on a throw-away real control plane."""
    click.echo("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler...")
    with _throw_away_cluster() as cluster:
        from respread.sandbox.story import Story

        Story(cluster).tell()


@respread.command()
@click.option("--nodes", type=click.IntRange(1, 50), default=3, show_default=True)
@click.option("--no-operator", is_flag=True, help="Leave it to you to start `respread run`.")
def sandbox(nodes: int, no_operator: bool) -> None:
    """Keep a throw-away real control plane running, to play with."""
    with _throw_away_cluster() as cluster:
        from respread.cli.sandbox import play

        play(cluster, nodes, with_operator=not no_operator)


@contextmanager
def _throw_away_cluster() -> Iterator["Sandbox"]:
    if sys.platform == "win32":
        raise RespreadError("the sandbox cannot run on Windows itself; use WSL")
    if not all(map(find_spec, ("cryptography", "platformdirs", "rattler"))):
        raise RespreadError(
            "the sandbox needs its extra; in a clone, run: pip install '.[sandbox]'"
        )
    from respread.sandbox.cluster import running_sandbox

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with running_sandbox() as sandbox:
        yield sandbox


def main() -> None:
    cast("TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")
    try:
        sys.exit(respread(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(COULD_NOT_RUN)
    except RespreadError as error:
        click.echo(f"respread: {harmless(str(error))}", err=True)
        sys.exit(COULD_NOT_RUN)
    except MemoryError:
        click.echo("respread: there is not enough memory for this input", err=True)
        sys.exit(COULD_NOT_RUN)
    except click.Abort:
        sys.exit(INTERRUPTED)
