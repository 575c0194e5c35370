"""Writes crds/, manifests/steering/, two reference pages, and the copies of manifests."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from respread.api import reasons
from respread.api.crds import Document, definitions
from respread.api.reason import Reason
from respread.api.steering_policy import VERSIONS, steering_documents

ROOT = Path(__file__).parent.parent
NOTICE = "Generated from the source by `make crds`."
_SHARED_WITH_THE_CHART = (
    "rbac.yaml",
    "admission.yaml",
    "monitoring/rules.yaml",
    "monitoring/dashboard.json",
)
# Under a namePrefix, Kustomize would otherwise rename the policy and not what its bindings name.
_NAMES = {
    "nameReference": [
        {
            "kind": "MutatingAdmissionPolicy",
            "fieldSpecs": [{"kind": "MutatingAdmissionPolicyBinding", "path": "spec/policyName"}],
        }
    ]
}

_REASONS: dict[str, tuple[type[Reason], str]] = {
    "Why a workload does not move": (
        reasons.Unmet,
        "In a policy's `status.spread.worst`, and in `plan` and `explain`. Each reason above "
        "`StaleView` is also an Event on the workload, and so is `BrokenAntiAffinity`.",
    ),
    "How a move ended": (reasons.Outcome, "A PodMove's `status.outcome`, with its phase."),
    "Refused evictions": (reasons.Refusal, "The `cause` in `respread_eviction_refusals_total`."),
    "What a stranded workload waits for": (reasons.Hold, "A NodeFailover's `waitingFor`."),
    "What becomes of a workload": (reasons.Fate, "The `fate` of a workload in a NodeFailover."),
    "The state of a drain": (reasons.DrainState, "In a policy's `status.spread.drains`."),
    "Why a pod is Pending": (reasons.Shortage, "In a policy's `status.spread.pending`."),
    "Why a workload is down": (
        reasons.Downtime,
        "In a policy's `status.availability.worst`, and at the top of `explain` and `status`.",
    ),
    "Coverage gaps": (reasons.Gap, "In a policy's `status.coverage.worst`."),
    "Conditions of a policy": (
        reasons.PolicyReason,
        "Status follows kstatus, so `kubectl wait --for=condition=Balanced placementpolicy/NAME` "
        "works.",
    ),
}


def files() -> dict[str, str]:
    crds = {f"{each['spec']['names']['plural']}.yaml": _yaml(each) for each in definitions()}
    pages = {"fields": _reference(), "reasons": _reasons()}
    generated = _folder("crds", crds)
    generated |= {f"docs/reference/{n}.md": "\n".join(lines) + "\n" for n, lines in pages.items()}
    for_chart = {"crds.yaml": "---\n".join(crds.values())}
    for version in VERSIONS:
        policy = "---\n".join(map(_yaml, steering_documents(version)))
        generated |= _folder(f"manifests/steering/{version}", {"policy.yaml": policy}, _NAMES)
        for_chart[f"steering-{version}.yaml"] = policy
    for path in map(Path, _SHARED_WITH_THE_CHART):
        for_chart[path.name] = (ROOT / "manifests" / path).read_text()
    for_chart["watchdog.yaml"] = watchdog = (ROOT / "manifests/watchdog/account.yaml").read_text()
    notice = {".yaml": "# A copy, made by `make crds`.\n", ".json": ""}
    chart = {f"charts/respread/files/{n}": notice[Path(n).suffix] + t for n, t in for_chart.items()}
    texts = ((ROOT / "manifests" / name).read_text() for name in ("rbac.yaml", "admission.yaml"))
    account = {"operator/respread/sandbox/account.yaml": notice[".yaml"] + "---\n".join(texts)}
    account["operator/respread/sandbox/watchdog.yaml"] = notice[".yaml"] + watchdog
    return generated | chart | account


def _folder(path: str, texts: dict[str, str], names: Document | None = None) -> dict[str, str]:
    head = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}
    body = {"resources": sorted(texts)} | ({"configurations": ["names.yaml"]} if names else {})
    texts = texts | {"kustomization.yaml": _yaml(head | body)}
    texts |= {"names.yaml": _yaml(names)} if names else {}
    return {f"{path}/{name}": f"# {NOTICE}\n{text}" for name, text in texts.items()}


def _yaml(document: Document) -> str:
    plain = json.loads(json.dumps(document))  # Or YAML would write shared objects as anchors.
    return yaml.safe_dump(plain, sort_keys=False, width=100)


def _reference() -> Iterator[str]:
    yield f"# Fields\n\n<!-- {NOTICE} -->\n"
    yield "Every field of Respread's resources, as `kubectl explain` shows them. Durations are"
    yield "Go-style, from `1s` to `8760h`. Selectors are Kubernetes label selectors."
    for definition in definitions():
        schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        yield f"\n## {definition['spec']['names']['kind']}\n"
        yield f"{schema['description']} Scope: {definition['spec']['scope']}.\n"
        yield "| Field | Default | Meaning |\n|---|---|---|"
        for part in ("spec", "status"):
            yield from _rows(schema["properties"][part], part)


def _reasons() -> Iterator[str]:
    yield f"# Reasons and conditions\n\n<!-- {NOTICE} -->\n"
    yield "Programs may rely on these words. A reason that needs a person makes `respread status`"
    yield "exit 1."
    for title, (table, where) in _REASONS.items():
        columns = 4 if any(each.needs_a_person for each in table) else 2
        yield f"\n## {title}\n\n{where}\n"
        rows = [["Reason", "Meaning", "Needs a person", "What to do"], ["---"] * 4]
        meanings = _docstrings(table)
        for each in table:
            remedy = each.remedy.format(policy="POLICY", namespace="NAMESPACE", node="NODE")
            remedy = re.sub(r"((kubectl|respread) [a-z].*)", r"`\1`", remedy)
            rows.append([f"`{each}`", meanings[each.name], "yes" * each.needs_a_person, remedy])
        yield from (f"| {' | '.join(row[:columns])} |" for row in rows)


def _docstrings(table: type[Reason]) -> dict[str, str]:
    """By the name of each member, the string that follows it in the source."""
    (definition,) = ast.parse(inspect.getsource(table)).body
    return {
        ast.unparse(member.targets[0]): " ".join(ast.literal_eval(after.value).split())
        for member, after in pairwise(ast.iter_child_nodes(definition))
        if isinstance(member, ast.Assign) and isinstance(after, ast.Expr)
    }


def _rows(schema: Document, path: str) -> Iterator[str]:
    if "items" in schema:
        schema, path = schema["items"], f"{path}[]"
    for name, field in schema.get("properties", {}).items():
        is_required = name in schema.get("required", ()) and path.startswith("spec")
        default = "required" if is_required else _default(field.get("default"))
        yield f"| `{path}.{name}` | {default} | {' '.join(field['description'].split())} |"
        if not name.endswith("Selector"):
            yield from _rows(field, f"{path}.{name}")


def _default(value: Any) -> str:
    if value is None:
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text)
