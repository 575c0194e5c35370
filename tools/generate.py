"""Writes crds/, manifests/steering/, the field reference, and the chart's and sandbox's copies."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from respread.api.crds import Document, definitions
from respread.api.steering_policy import VERSIONS, steering_documents

ROOT = Path(__file__).parent.parent
NOTICE = "Generated from the Python models by `make crds`."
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


def files() -> dict[str, str]:
    crds = {f"{each['spec']['names']['plural']}.yaml": _yaml(each) for each in definitions()}
    generated = _folder("crds", crds) | {"docs/fields.md": "\n".join(_reference()) + "\n"}
    for_chart = {"crds.yaml": "---\n".join(crds.values())}
    for version in VERSIONS:
        policy = "---\n".join(map(_yaml, steering_documents(version)))
        generated |= _folder(f"manifests/steering/{version}", {"policy.yaml": policy}, _NAMES)
        for_chart[f"steering-{version}.yaml"] = policy
    for path in map(Path, _SHARED_WITH_THE_CHART):
        for_chart[path.name] = (ROOT / "manifests" / path).read_text()
    notice = {".yaml": "# A copy, made by `make crds`.\n", ".json": ""}
    chart = {f"charts/respread/files/{n}": notice[Path(n).suffix] + t for n, t in for_chart.items()}
    texts = ((ROOT / "manifests" / name).read_text() for name in ("rbac.yaml", "admission.yaml"))
    account = {"operator/respread/sandbox/account.yaml": notice[".yaml"] + "---\n".join(texts)}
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
