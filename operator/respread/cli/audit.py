"""`respread audit`."""

from datetime import UTC, datetime

import click

from respread.cli.sources import read, require_placement, source_options

FINDINGS = 1


@click.command()
@source_options
@click.option("-n", "--namespace", metavar="NS", help="Look at this namespace only.")
@click.option(
    "--fail-on",
    type=click.Choice(["critical", "warning", "info"]),
    default="warning",
    show_default=True,
    help="Exit 1 for a finding at or above this. With info, those are shown in full too.",
)
def audit(
    paths: tuple[str, ...],
    output: str,
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None,
    fail_on: str,
) -> int:
    """Report placement risks with their fixes. Read-only; needs nothing installed."""
    from respread.cli import audit_report
    from respread.decisions.audit import checks
    from respread.decisions.audit.finding import Severity

    inventory = read(paths, kubeconfig, context, namespace)
    findings = checks.audit(inventory.snapshot, inventory.missing, datetime.now(UTC))
    if output == "json":
        audit_report.print_json(findings, inventory)
    else:
        audit_report.print_table(findings, inventory, with_info=fail_on == "info")
    require_placement(inventory)
    return FINDINGS if any(f.risk.severity.at_least(Severity(fail_on)) for f in findings) else 0
