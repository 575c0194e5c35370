"""The `respread` command. Commands import what they need late, so that --help is instant."""

import sys

import click

from respread.cli.audit import audit
from respread.cli.cleanup import cleanup
from respread.cli.confirm_off import confirm_off
from respread.cli.demo import demo
from respread.cli.fence_check import fence_check
from respread.cli.plan import plan
from respread.cli.run import run
from respread.cli.sandbox import sandbox
from respread.cli.text import harmless
from respread.model.errors import RespreadError

COULD_NOT_RUN = 2
INTERRUPTED = 130


@click.group(
    commands=[run, audit, plan, confirm_off, fence_check, cleanup, demo, sandbox],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="respread")
def respread() -> None:
    """Spread replicas again, and get workloads off dead nodes."""


def main() -> None:
    try:
        sys.exit(respread(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(COULD_NOT_RUN)
    except RespreadError as error:
        click.echo(f"respread: {harmless(str(error))}", err=True)
        sys.exit(COULD_NOT_RUN)
    except click.Abort:
        sys.exit(INTERRUPTED)
