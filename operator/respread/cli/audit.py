"""`respread audit`, as a table or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

import yaml
from rich.text import Text

from respread import clock
from respread.audit import affected_by, audit
from respread.audit.finding import Finding, Fix, Risk, Severity
from respread.availability import down_in
from respread.availability.troubles import Trouble
from respread.availability.units import Unit
from respread.cli.cluster import read_inventory
from respread.cli.reading import exit_code, input_json, is_partial, print_input
from respread.cli.terminal import Terminal, dump_json, styled, wrapped_command
from respread.inputs.inventory import Inventory
from respread.kube.kubeconfig import Access
from respread.messages import count_of, some_of

_COLOURS = {Severity.CRITICAL: "bold red", Severity.WARNING: "yellow", Severity.INFO: "blue"}
_Dumper = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper

_Down = Sequence[tuple[Unit, Trouble]]


def report_audit(
    paths: Sequence[str], access: Access, namespace: str | None, output: str, fail_on: str
) -> int:
    inventory = read_inventory(paths, access, namespace)
    findings = audit(inventory.snapshot, inventory.missing, clock.now(), namespace)
    down = list(down_in(inventory.snapshot, clock.now()))
    if inventory.hiding_pods():
        down = [(unit, trouble) for unit, trouble in down if unit.pods]
    if output == "json":
        _print_json(findings, down, inventory)
    else:
        _print_table(findings, down, inventory, with_info=fail_on == "info")
    has_findings = any(each.risk.severity.at_least(Severity(fail_on)) for each in findings)
    return exit_code(inventory, has_findings=has_findings)


def _print_json(findings: Sequence[Finding], down: _Down, inventory: Inventory) -> None:
    dump_json(
        {
            "findings": [
                {
                    "id": each.risk,
                    "severity": each.risk.severity,
                    "kind": each.kind,
                    "namespace": each.subject.namespace,
                    "name": each.subject.name,
                    "evidence": each.evidence,
                    "fix": {
                        "summary": each.fix.summary,
                        "command": each.fix.command,
                        "yaml": _yaml(each.fix),
                        "step": each.fix.step,
                    },
                }
                for each in findings
            ],
            "down": [
                {"kind": unit.kind, "namespace": unit.namespace, "name": unit.name}
                | {"reason": trouble.reason, "message": trouble.message}
                for unit, trouble in down
            ],
            "skipped": [
                {"kind": kind, "reason": why, "checks": risks}
                for kind, why, risks in _skipped(inventory)
            ],
            **input_json(inventory),
        }
    )


def _print_table(
    findings: Sequence[Finding], down: _Down, inventory: Inventory, *, with_info: bool
) -> None:
    out = Terminal()
    shown = [each for each in findings if with_info or each.risk.severity != Severity.INFO]
    if shown:
        out.table(
            ("#", "SEVERITY", "ID", "OBJECT", "EVIDENCE"),
            (_row(n, f) for n, f in enumerate(shown, 1)),
        )
        out.say()
    for numbers, fix in _fixes_in_order(shown):
        _print_fix(out, ", ".join(map(str, numbers)), fix)
    for _, why, risks in _skipped(inventory):
        out.say(f"Skipped these checks, fully or partly ({why}): {', '.join(risks)}", "yellow")
    print_input(out, inventory)
    if down:
        names = (f"{unit.kind} {unit.namespace}/{unit.name} ({why.reason})" for unit, why in down)
        out.say(f"Down now: {some_of(names)}. For the cause: respread explain KIND/NAME", "red")
    out.say(_verdict(findings, inventory), "bold")
    if hidden := Counter(each.risk for each in findings[len(shown) :]):
        counts = ", ".join(f"{count} {risk}" for risk, count in hidden.items())
        out.say(f"Informational: {counts}. Add --fail-on info to see them.", "dim")


def _row(number: int, finding: Finding) -> tuple[str | Text, ...]:
    severity, subject = finding.risk.severity, finding.subject
    where = f"{finding.kind} {subject.path}"
    return str(number), styled(severity, _COLOURS[severity]), finding.risk, where, finding.evidence


def _fixes_in_order(findings: Sequence[Finding]) -> list[tuple[list[int], Fix]]:
    """Each distinct fix once, with the numbers of the findings that it repairs."""
    shared: dict[tuple[str, str], tuple[list[int], Fix]] = {}
    for number, fix in enumerate((each.fix for each in findings), 1):
        shared.setdefault((fix.summary, fix.command), ([], fix))[0].append(number)
    return sorted(shared.values(), key=lambda each: each[1].step)


def _print_fix(out: Terminal, numbers: str, fix: Fix) -> None:
    out.say(f"Fix {numbers}: {fix.summary}", "bold")
    if fix.command:
        out.verbatim(wrapped_command(fix.command, out.width), "cyan", indent=0)
    if manifest := _yaml(fix):
        out.say("or in Git:", indent=2)
        out.verbatim(manifest.splitlines(), "dim", indent=4)
    out.say()


def _verdict(findings: Sequence[Finding], inventory: Inventory) -> str:
    counts = Counter(each.risk.severity for each in findings)
    snapshot = inventory.snapshot
    scope = f"{count_of(inventory.counts['Pod'], 'pod')} on {count_of(len(snapshot.nodes), 'node')}"
    has_gaps = is_partial(inventory) or any(_skipped(inventory))
    found = f"{counts[Severity.CRITICAL]} critical, {count_of(counts[Severity.WARNING], 'warning')}"
    return f"{found} in {scope}" + (", from the checks that could run." if has_gaps else ".")


def _skipped(inventory: Inventory) -> Iterator[tuple[str, str, list[Risk]]]:
    for kind, why in sorted(inventory.missing.items()):
        if risks := affected_by(inventory.snapshot, kind):
            yield kind, why, risks


def _yaml(fix: Fix) -> str | None:
    # YAML would write shared parts as anchors, and cannot hold a lone surrogate.
    plain = json.loads(json.dumps(fix.manifest, ensure_ascii=False).encode(errors="replace"))
    return yaml.dump(plain, Dumper=_Dumper, sort_keys=False) if plain else None
