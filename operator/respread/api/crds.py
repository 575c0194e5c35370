"""Generates the CustomResourceDefinitions from the Python models."""

from collections.abc import Iterable
from typing import Any

from respread.api.schema import Schema
from respread.api.v1alpha1.nodefailover import FAILOVER, FailoverSpec, FailoverStatus, NodeFailover
from respread.api.v1alpha1.podmove import MOVE, MoveSpec, MoveStatus, PodMove
from respread.api.v1alpha1.policy import POLICY, Policy, PolicySpec
from respread.api.v1alpha1.policy_status import PolicyStatus
from respread.meta import Kind

Document = dict[str, Any]

_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}


def definitions() -> list[Document]:
    conditions = ("Ready", "Available", "Balanced", "Covered")
    policy = [
        _column("Mode", ".spec.mode"),
        *(_column(c, f'.status.conditions[?(@.type=="{c}")].status') for c in conditions),
        _column("Workloads", ".status.spread.workloads", "integer"),
        _column("Unmet", ".status.spread.unmet", "integer"),
        _column("Moving", ".status.spread.moving", "integer"),
        _column("Stranded", ".status.failover.stranded", "integer"),
    ]
    move = [
        _column("Pod", ".spec.pod.name"),
        _column("Method", ".spec.method"),
        _column("Steering", ".status.steering.mode"),
        _column("From", ".spec.source"),
        _column("To", ".status.replacement.node"),
        _column("Phase", ".status.phase"),
        _column("Outcome", ".status.outcome"),
    ]
    failover = [
        _column("Node", ".spec.node.name"),
        _column("Phase", ".status.phase"),
        _column("Waiting-For", ".status.waitingFor"),
        _column("Proof", ".status.proof.kind"),
    ]
    return [
        _definition(POLICY, Policy, (PolicySpec, PolicyStatus), policy),
        _definition(MOVE, PodMove, (MoveSpec, MoveStatus), move),
        _definition(FAILOVER, NodeFailover, (FailoverSpec, FailoverStatus), failover),
    ]


def _column(name: str, path: str, kind: str = "string") -> Document:
    return {"name": name, "type": kind, "jsonPath": path}


def _definition(
    kind: Kind[Any], record: type, models: Iterable[type[Schema]], columns: list[Document]
) -> Document:
    spec, status = (model.model_json_schema(by_alias=True) for model in models)
    schema = {
        "description": record.__doc__,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "spec": _structural(spec, spec.get("$defs", {})),
            "status": _structural(status, status.get("$defs", {})) | {"default": {}},
        },
    }
    version = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [*columns, _AGE],
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind.name, "singular": kind.name.lower(), "plural": kind.plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": names | {"categories": ["respread"]},
            "versions": [version],
        },
    }


def _structural(schema: Document, named: Document) -> Document:
    """Rewrite JSON Schema in the subset that Kubernetes takes: no references, titles or nulls."""
    schema = dict(schema)
    if "$ref" in schema:
        return _structural(named[schema.pop("$ref").rpartition("/")[2]] | schema, named)
    if "anyOf" in schema:
        (present,) = (each for each in schema.pop("anyOf") if each != {"type": "null"})
        return _structural(present | schema, named)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(field, named) for name, field in fields}
    for key in schema.keys() & {"items", "additionalProperties"}:
        schema[key] = _structural(schema[key], named)
    return _without_nulls({k: v for k, v in schema.items() if k not in ("title", "$defs")})


def _without_nulls(document: Document) -> Document:
    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return [clean(each) for each in value]
        return _without_nulls(value) if isinstance(value, dict) else value

    return {key: clean(value) for key, value in document.items() if value is not None}
